#!/bin/sh
# Tuning files lose nothing when they are added to, and say what they cannot use.
# shellcheck source=tests/runtime/common.sh
. "$(dirname "$0")/common.sh"
requires jq
uses_mock_driver
variant namesake 'add.s32 %r12, %r12, 1;'
sed 's/entry count/entry other/' count.ptx >other.ptx

# Another run writes the file while this one searches.
exits 0 ptxopt tune count.ptx -o first.tune --launch count.json "$PTXAS" --budget 600
jq '.owner = "me"' first.tune >meanwhile.tune
printf '#!/bin/sh\ncp -n meanwhile.tune both.tune\nexec "%s" "$@"\n' "$here/mock-ptxas" >meddling-ptxas
chmod +x meddling-ptxas
exits 0 ptxopt tune namesake.ptx -o both.tune --launch count.json --ptxas ./meddling-ptxas --budget 600
exits 0 ptxopt tune count.ptx -o both.tune --launch count.json "$PTXAS" --budget 600
has err '^both\.tune: warning: unknown key "owner"$'
cp both.tune out
json_is '[.owner, [.kernels[].name], ([.kernels[].code] | unique | length)]' '["me",["count","count"],2]'

# Each namesake gets its own plan, from whichever file.
jq 'del(.owner) | .kernels[].plan = []' both.tune >plain.tune
succeeds_silently ptxopt --tuning plain.tune --tuning first.tune namesake.ptx
same out namesake.ptx
succeeds_silently ptxopt --tuning plain.tune --tuning first.tune count.ptx
differ out count.ptx

exits 0 ptxopt --remarks --tuning plain.tune --tuning first.tune count.ptx
lacks err 'matches no kernel'
exits 0 ptxopt --remarks --tuning plain.tune --tuning first.tune namesake.ptx
has err '^namesake\.ptx: note: the tuning file first\.tune matches no kernel$'
lacks err 'plain\.tune'
succeeds_silently ptxopt --arch=sm_90 --tuning first.tune other.ptx

jq '.kernels[0] += {sped: 1, plan: [{pass: "registers", limit: 64, sit: 0}, {pass: "tile"}]}' \
    first.tune >misspelt.tune
exits 0 ptxopt --tuning misspelt.tune other.ptx
has err '^misspelt\.tune: warning: kernels\[0\] \(count\): unknown key "sped"$'
has err '^misspelt\.tune: warning: kernels\[0\] \(count\): plan\[0\]: unknown key "sit"$'
has err '^misspelt\.tune: warning: kernels\[0\] \(count\): plan\[1\]: unknown pass "tile"$'
