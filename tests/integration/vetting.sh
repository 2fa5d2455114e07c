#!/bin/sh
# What ptxas could not vet is left as it was, with a message; and no output is too new for its file.
# shellcheck source=tests/integration/common.sh
. "$(dirname "$0")/common.sh"
requires nvcc jq
nvcc -O3 -arch=sm_90 -ptx "$top/tests/integration/many_sums.cu" -o sums.ptx

# Writes a ptxas that runs a script first.
wrapper() {
    printf '#!/bin/sh\n%s\nexec ptxas "$@"\n' "$1" >wrapped
    chmod +x wrapped
}

left_alone() {
    cause=$1 input=$2
    shift 2
    exits 0 "$@" "$input" -o out.ptx
    has err "warning: .*$cause"
    same out.ptx "$input"
}

cat >rewording <<'END'
#!/bin/sh
ptxas "$@" 2>&1 | sed 's/Used /Used 12 uniform registers, used /' >&2
END
chmod +x rewording
left_alone "cannot read ptxas's report" sums.ptx ptxopt --ptxas ./rewording

# It is killed at each of its runs in turn.
wrapper 'echo >>runs'
succeeds_silently ptxopt --ptxas ./wrapped in.ptx -o out.ptx
is_rewritten out.ptx
for fatal in $(seq "$(wc -l <runs)"); do
    rm -rf turn.*
    wrapper "n=1; until mkdir turn.\$n 2>/dev/null; do n=\$((n + 1)); done
[ \$n != $fatal ] || kill -KILL \$\$"
    left_alone 'killed by a signal' in.ptx ptxopt --ptxas ./wrapped
done

wrapper 'case "$*" in *sm_90*) echo "ptxas fatal   : Out of ideas" >&2; exit 255 ;; esac'
left_alone 'Out of ideas' sums.ptx ptxopt --ptxas ./wrapped

# Scaling this one back gives the rejected code again, about which ptxas is not asked twice.
nvcc -O3 -arch=sm_90 -ptx "$top/examples/other/block_gemm.cu" -o gemm.ptx
# shellcheck disable=SC2016 # for the wrapper to expand
wrapper 'for input; do :; done; [ ! -f "$input" ] || cksum <"$input" >>inputs'
succeeds_silently ptxopt --no-jit --ptxas ./wrapped gemm.ptx -o out.ptx
sort inputs >asked
sort -u inputs >distinct
same asked distinct

# A target that ptxas has dropped is vetted for the GPUs that it knows.
sed 's/^\.target .*/.target sm_35/' in.ptx >retired.ptx
exits 0 ptxopt --json retired.ptx -o out.ptx
json_is '[.warnings, (.functions[0] | .changed, .after.registers > 0)]' '[[],true,true]'

for mode in --verify-each --force; do
    succeeds_silently ptxopt "$mode" "$top/tests/integration/old_version.ptx" -o out.ptx
    differ out.ptx "$top/tests/integration/old_version.ptx"
    succeeds_silently ptxas -arch=sm_90 out.ptx -o out.cubin
done

exits 0 ptxopt --force --passes=clone-flags,if-convert --remarks \
    "$top/tests/integration/constant_in_copies.ptx" -o out.ptx
has err 'unknown-fusion'
same out.ptx "$top/tests/integration/constant_in_copies.ptx"
