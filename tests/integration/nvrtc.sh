#!/bin/sh
# The NVRTC example, built against the installed library through pkg-config.
# shellcheck source=tests/integration/common.sh
. "$(dirname "$0")/common.sh"
requires nvcc
cuda=$(dirname "$(command -v nvcc)")/..
if [ ! -f "$cuda/include/nvrtc.h" ]; then
    echo "skipped: the toolkit has no NVRTC"
    exit 77
fi
install_and_move "$build"

PKG_CONFIG_PATH=$(dirname "$(find "$PWD/prefix" -name ptxopt.pc)")
export PKG_CONFIG_PATH
# shellcheck disable=SC2046 # several flags
succeeds_silently cc -Wall -Wextra nvrtc/compile.c -o compile $(pkg-config --cflags --libs ptxopt) \
    -isystem "$cuda/include" -L"$cuda/lib64" -lnvrtc
libdir=$(pkg-config --variable=libdir ptxopt)
succeeds_silently env LD_LIBRARY_PATH="$libdir:$cuda/lib64" ./compile
is_rewritten out

nm -D --defined-only "$libdir/libptxopt.so" | awk '$3 !~ /^ptxopt_/' >leaked
[ ! -s leaked ] || fail "the library exports $(cat leaked)"
