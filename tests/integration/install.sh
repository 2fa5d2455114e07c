#!/bin/sh
# An installed tree works after it has been moved, and its manual is complete.
# shellcheck source=tests/integration/common.sh
. "$(dirname "$0")/common.sh"
requires groff
install_and_move "$build"

succeeds_silently ptxopt in.ptx
is_rewritten out
if command -v nvcc >/dev/null; then
    succeeds_silently ptxopt nvcc -arch=sm_90 -ptx count.cu
    is_rewritten count.ptx
    succeeds_silently ptxopt-ptxas in.ptx
fi
for file in include/ptxopt.h include/ptxopt_hints.cuh share/doc/ptxopt/CHANGELOG.md; do
    [ -s "prefix/$file" ] || fail "$file is not installed"
done

succeeds_silently groff -man -ww -z prefix/share/man/man1/ptxopt.1
sed 's/\\-/-/g' prefix/share/man/man1/ptxopt.1 >manual
for command in '' $(ptxopt --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p'); do
    # shellcheck disable=SC2086 # the rewriting command has no name
    for option in $(ptxopt $command --help | sed -n 's/^  \(-., \)\{0,1\}\(--[a-z0-9-]*\).*/\2/p'); do
        has manual "$option"
        cat "$top/docs/command-line.md" "$top/docs/tuning.md" | has - "$option"
    done
done

completes() {
    expected=$1
    shift
    # shellcheck disable=SC2016 # for bash to expand
    exits 0 bash -c '. prefix/share/bash-completion/completions/ptxopt
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        _ptxopt ptxopt "${*: -1}" "${*: -2:1}"
        echo "${COMPREPLY[*]}"' - ptxopt "$@"
    [ "$(cat out)" = "$expected" ] || fail "completed to '$(cat out)', not '$expected'"
}
completes explain ex
completes --remarks --rem
completes --profile explain --prof
completes if-convert,selp-to-guard --passes = if-convert,selp
completes '' nvcc --rem
