# shellcheck shell=sh
# Sourced by each test, which starts in the build tree and goes on in a scratch folder.
set -eu

top=$(cd "$(dirname "$0")/../.." && pwd)
build=$PWD
PATH=$build:$PATH
unset PTXOPT_OPTIONS NVCC_PREPEND_FLAGS NVCC_APPEND_FLAGS MAKEFLAGS MAKELEVEL
scratch=$(mktemp -d)
trap 'chmod -R u+w "$scratch"; rm -rf "$scratch"' EXIT
cd "$scratch"
cp -R "$top/examples/builds/." "$top/examples/count.ptx" .
chmod -R u+w .
mv count.ptx in.ptx

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

requires() {
    for program; do
        if ! command -v "$program" >/dev/null; then
            echo "skipped: there is no $program on PATH"
            exit 77
        fi
    done
}

# Runs a command that must end with this status, leaving what it printed in `out` and `err`.
exits() {
    wanted=$1
    shift
    echo "+ $*"
    got=0
    "$@" >out 2>err || got=$?
    [ "$got" = "$wanted" ] || fail "status $got, not $wanted: $(cat err)"
}

succeeds_silently() {
    exits 0 "$@"
    [ ! -s err ] || fail "it said: $(cat err)"
}

has() {
    grep -aEq -e "$2" "$1" || fail "$1 lacks /$2/: $(head -c 2000 "$1")"
}

lacks() {
    [ -f "$1" ] || fail "there is no $1"
    ! grep -aEq -e "$2" "$1" || fail "$1 has /$2/"
}

same() {
    cmp "$1" "$2" || fail "$1 and $2 differ"
}

differ() {
    [ -s "$1" ] || fail "$1 is missing or empty"
    ! cmp -s "$1" "$2" || fail "$1 and $2 are the same"
}

# These look at the PTX of the counting kernel, alone or embedded without compression.
is_rewritten() {
    has "$1" '@%[[:alnum:]_]+[[:space:]]+add\.'
    lacks "$1" 'selp\.[ub]32'
}

is_original() {
    has "$1" 'selp\.[ub]32'
}

# Writes ./spy, a ptxas that adds its arguments to ./asked.
make_spy() {
    printf '#!/bin/sh\necho "$*" >>"%s/asked"\nexec "%s" "$@"\n' "$PWD" "$(command -v ptxas)" >spy
    chmod +x spy
}

was_vetted_with() {
    grep -e --verbose asked >vetting
    for option; do
        has vetting "(^| )$option "
    done
    rm asked
}

json_is() {
    [ "$(jq -c "$1" out)" = "$2" ] || fail "$1 is $(jq -c "$1" out), not $2"
}

# Installs a build tree under ./prefix, by way of another place.
install_and_move() {
    make -s -C "$1" install DESTDIR="$scratch/staged" >/dev/null
    mv "$(dirname "$(dirname "$(find staged -type f -path '*/bin/ptxopt')")")" prefix
    PATH=$scratch/prefix/bin:$PATH
}
