#!/bin/sh
# The launch file and the capture of 0.1.0 still replay, on the mock driver.
# shellcheck source=tests/runtime/common.sh
. "$(dirname "$0")/common.sh"
requires jq
uses_mock_driver
cp -R "$top/tests/released/0.1.0/." .

# The hash is the one that 0.1.0 gives, so a seed still fills a buffer with the same data.
succeeds_silently ptxopt check tiny.ptx tiny.ptx --launch tiny.launch.json "$PTXAS" --json
json_is '.launches | map([.result, .hashes])' '[["equal",{"out":"4e47303fd84fa7cb"}]]'

# The hash is that of what tiny.cu computes.
succeeds_silently ptxopt check tiny.ptx tiny.ptx --capture capture "$PTXAS" --json
json_is '.launches | map([.result, .hashes])' '[["equal",{"argument 1":"5b3c6e838cb26e5d"}]]'

# The captured input first exceeds 0 at element 101, where it is 1; the bias is 3.
sed 's/add\.s32/sub.s32/' tiny.ptx >wrong.ptx
exits 1 ptxopt check tiny.ptx wrong.ptx --capture capture "$PTXAS"
has out 'buffer argument 1, offset 404: .*; 149 elements differ'
leaves_no_litter
