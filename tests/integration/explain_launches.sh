#!/bin/sh
# What ptxopt explain says of launches, and that following it removes the finding. The mock driver
# gives the GPU's size, and files written here give the times and the counts.
# shellcheck source=tests/runtime/common.sh
. "$(dirname "$0")/../runtime/common.sh"
requires nvcc jq
uses_mock_driver

cat >kernels.cu <<'CUDA'
extern "C" __global__ void copy(const uint4 *in, uint4 *out, unsigned n) {
    for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        out[i] = in[i];
}

extern "C" __global__ void sides(const unsigned *in, unsigned *out, unsigned bit) {
    unsigned x = in[threadIdx.x];
    if (x & bit)
        for (int k = 0; k < 32; k++)
            x = x * x + k;
    else
        for (int k = 0; k < 32; k++)
            x = x * x ^ k;
    out[threadIdx.x] = x;
}
CUDA
nvcc -arch=sm_90 -lineinfo -ptx kernels.cu

# KERNEL GRID BLOCK BYTES-OF-EACH-BUFFER ARGUMENT MICROSECONDS, as from ten launches of a program.
write_launch() {
    jq -n --arg kernel "$1" --argjson n "[$2, $3, $4, $5, $6]" '{
        format: "ptxopt-launch", version: 2,
        kernels: [{$kernel, launches: 10, microseconds: (10 * $n[4])}],
        launches: [{$kernel, grid: $n[0], block: $n[1], microseconds: (10 * $n[4]),
            buffers: [{name: "in", type: "u32", count: ($n[2] / 4), fill: "iota"},
                      {name: "out", type: "u32", count: ($n[2] / 4)}],
            arguments: [{buffer: "in"}, {buffer: "out"}, {u32: $n[3]}]}]}' >launch.json
}

# Leaves the text in `text`, and the kernel's report in `out`.
explain() {
    set -- kernels.ptx --kernel "$kernel" --launch launch.json "$PTXAS" "$@"
    exits 0 ptxopt explain "$@" -o text
    exits 0 ptxopt explain "$@" --json -o all.json
    jq '.kernels[0].report.functions[0]' all.json >out
}

launch() {
    kernel=$1
    write_launch "$@"
    explain
}

# Each warp of the launch's kernel runs each block once, and so many of 100 part at each branch.
write_profile() {
    exits 0 ptxopt tune kernels.ptx --kernel "$kernel" --launch launch.json "$PTXAS" --json \
        --budget 0.001 -o unused.tune
    jq --argjson parted "$1" '{format: "ptxopt-profile", version: 1, kernels: [.kernels[0] |
        {name, code, launches: 1, blocks: [{site: 0, warps: 100}], patterns: [],
         branches: [range(200) | {site: ., skipped: (100 - $parted), entered: 0, diverged: $parted}]}]
    }' out >once.profile
}

# The mock driver could not run these. With a profile and a time, it need not.
launch_large() {
    kernel=copy
    write_launch copy "$@"
    explain --profile once.profile
}

finds() {
    json_is "[.costs[] | select(.cost == \"$1\") | .share >= $2 and .advice != null]" '[true]'
    has text "\\[$1\\]"
}

does_not_find() {
    json_is "[.costs[] | select(.cost == \"$1\")]" '[]'
}

launch sides 1 64 256 1 100
has err 'explained without a profile'
json_is '.costs[] | select(.cost == "divergence").basis' '"guessed"'
write_profile 100
explain --profile once.profile
finds divergence 0.1
json_is '.costs[] | select(.cost == "divergence") | [.basis, .overlaps, .lines[0].line]' '["counted",true,8]'
has text 'estimated from counted branches'
write_profile 0
explain --profile once.profile
does_not_find divergence

launch copy 1 8 4096 256 100
finds partial-warps 0.7
has text '8 of 32 lanes have a thread'
launch copy 1 32 4096 256 100
does_not_find partial-warps

launch copy 1 32 512 32 1.5
finds short-launch 0.6
has text 'Launch 0: grid 1, block 32; 1\.5 us measured in the program; [0-9.]+ us estimated'
launch copy 1 32 16384 1024 12
does_not_find short-launch

# The mock GPU has one multiprocessor.
launch copy 1 32 32768 2048 100
finds small-grid 0.5
has text 'it has 1 of the 32 blocks that fit'
has text 'The estimate is far from the measured time'
launch copy 32 32 32768 2048 100
does_not_find small-grid

# Of several launches it takes the heaviest, and times that.
write_launch copy 1 32 512 4 100
jq 'del(.kernels) | .launches += [.launches[0] | .microseconds *= 3 | .arguments[2].u32 = 8]' \
    launch.json >two.json
mv two.json launch.json
explain
json_is '.launch | [.index, .share, .timed_in, .microseconds > 0]' '[1,0.75,"replay",true]'
has text 'Launch 1, for 75% of its time'

write_launch copy 1 32 512 32 1
write_profile 0

# Once tune has measured them, no rewrites are left to it.
left_to_tune='[.functions[].findings[].advice // empty | select(test("ptxopt tune"))] != []'
succeeds_silently ptxopt explain count.ptx --json
json_is "$left_to_tune" true
exits 0 ptxopt tune count.ptx --launch count.json "$PTXAS" --budget 600 -o count.tune
succeeds_silently ptxopt explain count.ptx --json --tuning count.tune
json_is "$left_to_tune" false

export MOCK_LARGE_GPU=1

launch_large 65536 256 268435456 16777216 180
finds dram 0.85
json_is '[.outlook, .costs[0].cost, .costs[0].basis]' '["at-floor","dram","timed"]'
has text 'about 536\.9 MB at 2983 GB/s, of a peak of 3352'
has text 'Nothing is left to gain'
json_is '[.costs[] | select(.overlaps | not).share] | add | . > 0.95 and . < 1.0001' true
launch_large 16384 256 67108864 4194304 180
does_not_find dram
lacks text 'othing is left to gain'
# Blocks that all read the same small buffer move it once.
launch_large 65536 256 1048576 16777216 180
does_not_find dram

launch_large 262144 32 134217728 8388608 170
finds block-rate 0.9
has text 'one every 0\.65 ns'
launch_large 32768 256 134217728 8388608 90
does_not_find block-rate
