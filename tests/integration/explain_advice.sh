#!/bin/sh
# Following each piece of ptxopt explain's advice on code removes the finding, and advice that
# cannot be followed is not given.
# shellcheck source=tests/integration/common.sh
. "$(dirname "$0")/common.sh"
requires nvcc ptxas jq
cp "$top/tests/integration/explain_advice.cu" kernels.cu

# Leaves NAME.ptx and NAME.json.
build() {
    name=$1
    shift
    nvcc -std=c++17 -arch=sm_90 -lineinfo -I"$top/include" "$@" -ptx kernels.cu -o "$name.ptx"
    succeeds_silently ptxopt explain --json "$name.ptx" -o "$name.json"
}
build faulty
build mended -DFOLLOWED
build approximate -prec-div=false -prec-sqrt=false

# Leaves one function's report in `out`.
report() {
    jq -e --arg name "$2(" '.functions[] | select(.demangled | startswith($name))' "$1.json" >out
}

# The kernel is named after its cost. Afterwards a thread does so many times the work.
goes_away() {
    cost=$1 after=${2:-mended} work=${3:-1}
    kernel=$(echo "$cost" | tr - _)
    report faulty "$kernel"
    json_is "[.costs[] | select(.cost == \"$cost\") | .share > 0.2 and .advice != null]" '[true]'
    cycles=$(jq .cycles out)
    report "$after" "$kernel"
    json_is "[.costs[] | select(.cost == \"$cost\" and .share > 0.03)]" '[]'
    json_is ".cycles / $work < 0.85 * $cycles" true
}

for cost in load-after-store rolled-loop uncoalesced run-time-stride bank-conflicts local-memory \
    spills division-by-argument promoted-to-double divergence register-occupancy shared-occupancy; do
    goes_away $cost
done
goes_away narrow-loads mended 4
goes_away warp-start mended 64
goes_away float-division approximate

# A cost is named first, with its line.
line=$(grep -n 'EITHER(divisor' kernels.cu | cut -d: -f1)
succeeds_silently ptxopt explain faulty.ptx --kernel division_by_argument
grep -A2 'time goes' out >first
has first '%  integer division by an argument.*\[division-by-argument\]$'
has first "^ +at kernels\\.cu:$line\$"
has out 'What would help: make the divisor a constant'
lacks out 'Refused|othing is left'

succeeds_silently ptxopt explain faulty.ptx --kernel only_work
has out 'nothing is left to gain'
report faulty only_work
json_is '[.outlook, .costs[0].cost, .costs[0].basis]' '["only-work","float","guessed"]'

advises() {
    jq --arg name "$2" '.functions | map(select(.demangled | split("(")[0] == $name))' "$3.json" >out
    json_is "[.[].findings[] | select(.reason == \"$1\" and .advice != null)] != []" "$4"
}

refusal_goes_away() {
    advises "$1" "$2" "$3" true
    advises "$1" "$2" "$4" false
}
refusal_goes_away not-a-kernel square faulty mended
refusal_goes_away needs-hint needs_hint faulty mended
refusal_goes_away ptxas-fault ptxas_fault faulty mended
refusal_goes_away divergent divergent faulty mended
build unfused -fmad=false
refusal_goes_away contraction contraction faulty unfused
build debug -G -w
refusal_goes_away debug-build sine debug faulty

# These are rare in what nvcc writes, so the passes' own cases serve.
forced() {
    name=$1
    shift
    succeeds_silently ptxopt explain --json --force "$@" -o "$name.json"
}
cases=$top/tests/passes
kernel=factor_chosen_by_a_flag
forced unasked --kernel $kernel "$cases/clone_flags.ptx" --no-ptxas
forced asked --kernel $kernel "$cases/clone_flags.ptx"
refusal_goes_away needs-ptxas $kernel unasked asked

kernel=product_times_one_in_some_trips
sed 's/mul\.f32/mul.rn.f32/g' "$cases/if_convert.ptx" >rounded.ptx
forced fusable --kernel $kernel "$cases/if_convert.ptx"
forced rounded --kernel $kernel rounded.ptx
refusal_goes_away unknown-fusion $kernel fusable rounded

# A ptxas by which the rewrite, which has no selp, needs a register too many for 1024 threads.
cat >greedy <<'SH'
#!/bin/sh
for input; do :; done
registers=65
! grep -q selp "$input" || registers=64
ptxas "$@" 2>&1 | sed "s/Used [0-9]* registers/Used $registers registers/" >&2
SH
chmod +x greedy
sed '/^{/i .maxntid 256' in.ptx >bounded.ptx
forced unbounded --ptxas ./greedy in.ptx
forced bounded --ptxas ./greedy bounded.ptx
refusal_goes_away narrows-launch count unbounded bounded

never_says() {
    succeeds_silently ptxopt explain --all faulty.ptx --kernel "$1"
    lacks out "$2"
}
for kernel in integer_addresses fields one_array; do
    never_says $kernel restrict
    has out '\[memory-wait\]'
done
never_says remainder_loop 'would help.*unroll'
has out 'marked nounroll'
never_says unrolled_by_pragma 'would help.*unroll'
never_says wide_division 'atomic|clock|\[divergence\]'
has out 'it depends on a 64-bit or IEEE division'
has out '\[division-by-argument\]'
never_says plain_call 'barrier|atomic'
has out 'a call or an instruction unknown'
never_says sine 'local-memory|promoted'
never_says tail_loop uncoalesced
