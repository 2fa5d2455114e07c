#!/bin/sh
# ccache keeps rewritten objects apart from plain ones, and apart by ptxopt's options.
# shellcheck source=tests/integration/common.sh
. "$(dirname "$0")/common.sh"
requires nvcc ccache
export CCACHE_DIR="$scratch/cache"

compile() {
    rm -f count.o
    succeeds_silently "$@" nvcc -arch=sm_90 -Xfatbin=-compress=false -c count.cu -o count.o
}

hits_are() {
    hits=$(ccache --print-stats | awk '/^(direct|preprocessed)_cache_hit/ { n += $2 } END { print n }')
    [ "$hits" = "$1" ] || fail "$hits hits, not $1"
}

compile ccache
is_original count.o
compile ptxopt ccache
is_rewritten count.o
compile ptxopt -O0 ccache
is_original count.o
hits_are 0
compile ptxopt ccache
is_rewritten count.o
compile ccache
is_original count.o
hits_are 2

# ccache under nvcc's name.
mkdir links
ln -s "$(command -v ccache)" links/nvcc
PATH=$PWD/links:$PATH
compile ptxopt
is_rewritten count.o
compile env
is_original count.o
