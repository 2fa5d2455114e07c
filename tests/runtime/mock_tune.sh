#!/bin/sh
# tune, on the mock driver, where the plan with the fewest instructions is the fastest.
# shellcheck source=tests/runtime/common.sh
. "$(dirname "$0")/common.sh"
requires jq
uses_mock_driver

exits 0 ptxopt tune count.ptx -o count.tune --launch count.json "$PTXAS" --budget 600 --json
json_is '.kernels[0] | [.kernel, .speedup > 1.05]' '["count",true]'
cp count.tune out
json_is '.kernels[0] | [.name, .arch, .device, (.plan | map(.pass) | index("selp-to-guard") != null)]' \
    '["count","sm_90","Mock GPU",true]'
succeeds_silently ptxopt --tuning count.tune count.ptx -o tuned.ptx
is_rewritten tuned.ptx
exits 0 ptxopt check count.ptx tuned.ptx --launch count.json "$PTXAS"
has out ': faster$'

# Nothing improves on that, and the file keeps its entry for the other kernel.
sed 's/entry count/entry again/' tuned.ptx >again.ptx
sed 's/"count",/"again",/' count.json >again.json
exits 0 ptxopt tune again.ptx -o count.tune --launch again.json "$PTXAS" --budget 600
has err '^again: 1.00x .*: the original$'
cp count.tune out
json_is '.kernels | map([.name, .plan == []])' '[["again",true],["count",false]]'

# This ptxas breaks every rewrite: each is reported, and the original is recorded.
for fault in 'add.s32 %r12, %r12, 1;=results differ' 'st.global.u32 [%rd3], %r1;=kernel faulted' \
    'spin: bra spin;=kernel hangs'; do
    cat >breaking-ptxas <<END
#!/bin/sh
for input; do :; done
if grep -q '@%p' "\$input"; then
    text=\$(sed 's|st.global.*%rd5|${fault%=*} &|' "\$input")
    echo "\$text" >"\$input"
fi
exec "$here/mock-ptxas" "\$@"
END
    chmod +x breaking-ptxas
    exits 0 ptxopt tune count.ptx -o broken.tune --launch count.json --ptxas ./breaking-ptxas \
        --timeout 0.05 --budget 600
    has err "warning: count: dropped the plan .*selp-to-guard.*: the ${fault#*=}"
    has err ': the original$'
done

# Ctrl-C, sent a few other texts after a gain: the first may be from before the search.
cat >interrupting-ptxas <<END
#!/bin/sh
for input; do :; done
if [ ! -e gain.ptx ]; then
    ! grep -q '@%p[0-9] add' "\$input" || cp "\$input" gain.ptx
elif ! cmp -s "\$input" gain.ptx && echo >>others && [ \$(wc -l <others) -eq 3 ]; then
    sleep 1
    kill -INT \$PPID
fi
exec "$here/mock-ptxas" "\$@"
END
chmod +x interrupting-ptxas
exits 0 ptxopt tune count.ptx -o early.tune --launch count.json --ptxas ./interrupting-ptxas \
    --jobs 1 --budget 600 --json
json_is '[.interrupted, .kernels[0].speedup > 1.05]' '[true,true]'
has early.tune selp-to-guard

sed 's/entry count/entry racy/' count.ptx >racy.ptx
sed 's/"count",/"racy",/' count.json >racy.json
exits 1 ptxopt tune racy.ptx -o racy.tune --launch racy.json "$PTXAS"
has err 'racy: not tuned: it is not deterministic'
[ ! -e racy.tune ] || fail "it wrote a file"

cp count.ptx precious
exits 1 ptxopt tune count.ptx -o precious --launch count.json "$PTXAS"
has err '^precious:1:1: error: not a valid tuning file'
same count.ptx precious
exits 1 ptxopt tune count.ptx -o absent/count.tune --launch count.json "$PTXAS"
has err 'cannot write absent/count.tune'
exits 2 ptxopt tune count.ptx --launch count.json
exits 2 ptxopt tune count.ptx -o count.tune --launch count.json --budget 0
