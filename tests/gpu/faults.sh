#!/bin/sh
# The programs of examples/faults give nvcc's hashes, by default and with every rewrite forced.
# shellcheck source=tests/runtime/common.sh
. "$(dirname "$0")/../runtime/common.sh"
requires nvcc
requires_gpu
gpu=$(nvidia-smi --query-gpu=compute_cap --format=csv,noheader | head -n 1 | tr -d .)

compare() {
    flags=$(sed -n 's,^// FLAGS: ,,p' "$1")
    name=$(basename "$1" .cu)
    case $flags in *-arch=sm_*)
        if [ "${flags##*sm_}" -gt "$gpu" ]; then
            echo "$name needs a later GPU"
            return
        fi
        ;;
    esac
    for form in plain default force; do
        case $form in plain) launcher= ;; default) launcher=ptxopt ;; force) launcher='ptxopt --force' ;; esac
        # shellcheck disable=SC2086 # several words
        $launcher nvcc ${flags:--O3 -arch=sm_$gpu} "$1" -o "$name.$form"
        timeout 120 "./$name.$form" >"$name.times"
        cut -d ' ' -f 1,3 "$name.times" >"$name.$form.hashes"
    done
    has "$name.plain.hashes" ' [0-9a-f]{16}$'
    same "$name.plain.hashes" "$name.default.hashes"
    same "$name.plain.hashes" "$name.force.hashes"
    echo "$name: equal hashes"
}

jobs=
for source in "$top"/examples/faults/*.cu; do
    compare "$source" &
    jobs="$jobs $!"
done
for job in $jobs; do
    wait "$job" || fail "a program gives other hashes, or none"
done
