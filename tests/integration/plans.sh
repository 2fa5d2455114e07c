#!/bin/sh
# The default plan of each example kernel is the one in plans.txt, so that a change of price shows
# in review. "make update-plans" runs this with --update, which rewrites that file.
# shellcheck source=tests/integration/common.sh
. "$(dirname "$0")/common.sh"
requires nvcc ptxas jq
pinned=$top/tests/integration/plans.txt
mode=${1:-}

release=$(nvcc --version | sed -n 's/.*release .*, V\([0-9.]*\).*/\1/p')
pinned_release=$(sed -n 's/^# nvcc //p' "$pinned")
if [ "$mode" != --update ]; then
    [ -n "$pinned_release" ] || fail "$pinned names no release of nvcc"
    if [ "$release" != "$pinned_release" ]; then
        echo "skipped: the plans are those for nvcc $pinned_release, and this is $release"
        exit 77
    fi
fi

# CUB's kernels change with the toolkit.
awk '!/^#/ && $1 != "cub_calls" { print $1, $2 }' "$top/examples/programs.txt" >programs
# A program whose "// FLAGS:" line names a GPU cannot be built for sm_90.
# shellcheck disable=SC2016 # the inner shell expands these
xargs -n 2 -P "$(nproc)" sh -c 'source=$0/examples/$2/$1.cu
    arch=$(sed -n "s|^// FLAGS:.*-arch=\([^ ]*\).*|\1|p" "$source")
    nvcc -O3 -arch="${arch:-sm_90}" -ptx "$source" -o "$1.ptx" &&
        ptxopt --no-jit --json "$1.ptx" >"$1.json"' "$top" <programs || fail "an example does not build"

{
    echo "# The default plan of each example kernel, as PASS@SITE(ARGUMENTS). To rewrite this file:"
    echo "#   make -C build update-plans"
    echo "# nvcc $release"
    while read -r program _; do
        jq -r --arg program "$program" -f "$top/tests/integration/plans.jq" "$program.json"
    done <programs
} >plans.txt

if [ "$mode" = --update ]; then
    cp plans.txt "$pinned"
else
    diff -U0 "$pinned" plans.txt || fail "plans have changed; if that is meant, run make update-plans"
fi
