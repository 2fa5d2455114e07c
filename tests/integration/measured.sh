#!/bin/sh
# Tuning files reach the launcher and the stand-in, and profiles reach explain. On the mock driver.
# shellcheck source=tests/runtime/common.sh
. "$(dirname "$0")/../runtime/common.sh"
requires nvcc jq
uses_mock_driver

cat >launch.json <<'JSON'
{"format": "ptxopt-launch", "version": 1, "launches": [{
    "kernel": "_ZN7example5countEPjjj", "grid": [1], "block": [64],
    "buffers": [{"name": "out", "type": "u32", "count": 64}],
    "arguments": [{"buffer": "out"}, {"u32": 6}, {"u32": 10}]}]}
JSON
nvcc -arch=sm_90 -lineinfo -ptx count.cu -o plain.ptx

exits 0 ptxopt tune plain.ptx --launch launch.json "$PTXAS" --budget 600 -o best.tune

# The same counts at every site.
jq '{format: "ptxopt-profile", version: 1, kernels: [.kernels[0] | {name, code, launches: 1,
    blocks: [{site: 0, warps: 20}], patterns: [],
    branches: [range(99) | {site: ., skipped: 2, entered: 17, diverged: 1}]}]}' best.tune >count.profile
succeeds_silently ptxopt explain plain.ptx --profile count.profile
has out 'warps ran it 20 times'
has out 'Warps skip 10\.0%, enter whole 85\.0%, diverge 5\.0%'
succeeds_silently ptxopt explain in.ptx --profile count.profile
has out 'The profile has no counts for this code'

# A plan with no steps stands for the original, so it shows whether the file is obeyed.
jq '.kernels[0].plan = []' best.tune >"no steps.tune"
set -- nvcc -arch=sm_90 -Xfatbin=-compress=false -c count.cu
succeeds_silently ptxopt --tuning best.tune "$@"
is_rewritten count.o
succeeds_silently ptxopt --tuning 'no steps.tune' "$@"
is_original count.o

sed -i 's/n + 1/n + 3/' count.cu
exits 0 ptxopt --tuning 'no steps.tune' "$@"
has err '^count\.compute_90\.ptx: note: the tuning of .*using the default plan'

# Caches must see a change inside the file.
export PTXOPT_OPTIONS=--tuning=best.tune
ptxopt-ptxas --version >before
cp 'no steps.tune' best.tune
ptxopt-ptxas --version >after
differ before after
