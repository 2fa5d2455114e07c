#!/bin/sh
# tune and explain on a whole program, with no PTX file, on the mock driver.
# shellcheck source=tests/runtime/common.sh
. "$(dirname "$0")/common.sh"
requires jq
uses_mock_driver
program=$build/tests/runtime/mock_program

exits 0 ptxopt tune -o app.tune "$PTXAS" --budget 600 -- "$program" count.ptx count
has err '^ share  speed-up  kernel +result$'
has err '^100\.0% +1\.[0-9]{2}x  count +.*selp-to-guard'
has err '^Tuned 100\.0% of the GPU time; predicted speed-up of all of it: 1\.[0-9]{2}x$'
succeeds_silently ptxopt --tuning app.tune count.ptx -o tuned.ptx
exits 0 ptxopt check count.ptx tuned.ptx "$PTXAS" -- "$program" count.ptx count
has out 'launch 11: same results.*: faster$'

# A launch stands for the time of those like it, and knows which arguments varied.
exits 0 ptxopt capture -o kept --json -- "$program" count.ptx count
json_is '.launches | map(.microseconds) | map(. / 10 | . * 10) | [.[0] / .[1], .[2] / .[1]]' '[10,1]'
json_is '[.kernels[0].launches, .launches[0].varying[2]]' '[12,"37000000"]'
exits 0 ptxopt explain --capture kept "$PTXAS"
has out '^100\.0% of the GPU time: count: '
exits 0 ptxopt explain --json "$PTXAS" -- "$program" count.ptx count
json_is '.kernels[0] | [.kernel, .share, .report.functions[0].name]' '["count",1,"count"]'
exits 1 ptxopt tune -o none.tune --launch count.json "$PTXAS"
has err 'name the PTX file'
exits 1 ptxopt tune -o none.tune "$PTXAS" -- true
has err 'the program launches no kernel'

# Kernels of one name are told apart, ranked by their time and matched to a file by their code.
variant namesake 'add.s32 %r12, %r12, 1;'
exits 0 ptxopt capture -o twins -- "$program" count.ptx count namesakes namesake.ptx
exits 0 ptxopt tune -o twins.tune --capture twins "$PTXAS" --budget 600 --json
json_is '[(.kernels | map(.code) | unique | length), .kernels[0].share > 0.75, .predicted_speedup > 1.05]' \
    '[2,true,true]'
exits 0 ptxopt check namesake.ptx namesake.ptx --capture twins "$PTXAS" --json
json_is '[.launches[].index]' '[1]'

# Running out of time is no error, and records nothing that was not measured.
exits 0 ptxopt tune -o hurried.tune --capture twins "$PTXAS" --total-budget 0.001
has err '% +- +count \[[0-9a-f]{8}\] +not tuned: --total-budget is spent$'
cp hurried.tune out
json_is .kernels '[]'

# A kernel with no PTX is named, with its share.
jq '.kernels[0] |= (del(.ptx) + {no_ptx: "it has no PTX"})' twins/capture.json >twins/lacking.json
exits 0 ptxopt tune -o half.tune --launch twins/lacking.json "$PTXAS" --budget 600
has err '^ 2[0-9]\.[0-9]% +- +count +not tuned: it has no PTX$'
has err '^Tuned 7[0-9]\.[0-9]% '

# Each node of a graph is captured with what the nodes before it wrote, and its latest arguments.
"$program" count.ptx count graph >alone
exits 0 ptxopt capture -o graph -- "$program" count.ptx count graph
same alone out
exits 0 ptxopt check count.ptx count.ptx --capture graph "$PTXAS" --json
json_is '[.launches[].index]' '[0,1,3]'
json_is '[.launches[1:][].hashes["argument 1"]]' "$(tail -n 2 alone | jq -Rnc '[inputs]')"

# Of an allocation that is shared out, a window is enough.
"$program" count.ptx count arena >alone
exits 0 ptxopt capture -o arena --capture-limit 16 --json -- "$program" count.ptx count arena
json_is '.launches[0].buffers[0] | [.window, .count <= 6 * 1048576]' '[true,true]'
exits 0 ptxopt check count.ptx count.ptx --capture arena "$PTXAS" --json
json_is '.launches[0].hashes["argument 1"]' "\"$(cat alone)\""

sed 's/entry count/entry shuffling/' count.ptx >shuffling.ptx
exits 0 ptxopt tune -o shuffling.tune "$PTXAS" --budget 600 --json -- "$program" shuffling.ptx shuffling
json_is '.kernels[0] | [.proof, .speedup > 1.05]' '["any-order",true]'
leaves_no_litter
