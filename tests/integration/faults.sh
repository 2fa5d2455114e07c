#!/bin/sh
# What the programs of examples/faults need, as far as PTX, register counts and machine code show it.
# shellcheck source=tests/integration/common.sh
. "$(dirname "$0")/common.sh"
requires nvcc readelf
gpus=$(nvcc --list-gpu-code | sed 's/sm_//' | sort -n)

# Leaves plain.ptx and out.ptx.
rewrite() {
    source=$top/examples/faults/$1.cu
    shift
    nvcc -O3 "$@" -ptx "$source" -o plain.ptx
    succeeds_silently ptxopt plain.ptx -o out.ptx
}

# One count for each kernel of a file, on a GPU.
registers() {
    ptxas -v -arch="sm_$2" "$1" -o /dev/null 2>&1 | sed -n 's/.*Used \([0-9]*\) registers.*/\1/p'
}

# How many machine instructions of a kernel start with these bytes, in hexadecimal.
count_code() {
    ptxas -arch="sm_$2" "$1" -o code.cubin
    readelf -x ".text.$3" code.cubin 2>/dev/null | grep -Ec "^ *0x[0-9a-f]+ $4" || true
}

# Runs a test on each kernel's registers, as $before and $after, for each GPU from $1 on.
on_every_gpu() {
    for gpu in $gpus; do
        [ "$gpu" -ge "$1" ] || continue
        registers plain.ptx "$gpu" >plain.counts
        registers out.ptx "$gpu" | paste plain.counts - >counts
        [ -s counts ] || fail "no kernel for sm_$gpu"
        while read -r before after; do
            "$2" || fail "$source: $before registers become $after on sm_$gpu"
        done <counts
    done
}

warps() {
    case $gpu in 80 | 90 | 100 | 103) most=64 ;; 75 | 107) most=32 ;; *) most=48 ;; esac
    fitting=$((64 / (($1 + 7) / 8)))
    echo $((4 * fitting < most ? 4 * fitting : most))
}

keeps_occupancy() {
    [ "$(warps "$before")" = "$(warps "$after")" ]
}

keeps_largest_block() {
    [ "$before" -gt 64 ] || [ "$after" -le 64 ]
}

rewrite mutex_window -arch=sm_90
lacks out.ptx 'vote|shfl'
succeeds_silently ptxopt --force plain.ptx -o out.ptx
differ out.ptx plain.ptx
lacks out.ptx 'vote|shfl|bra\.uni.*%p|%p.*bra\.uni'

# Each copy of the loop has a special-function instruction (MUFU.LG2, 0x308) of its own.
rewrite default_decay -arch=sm_90
kernel=$(sed -n 's/.*\.entry \(.*Lb0ELi70[^(]*\)(.*/\1/p' plain.ptx)
copies=$(sed -n "/entry $kernel/,/^}/p" out.ptx | grep -c lg2.approx)
[ "$copies" -gt 1 ] || fail "the loop is no longer copied"
extra=$(($(count_code plain.ptx 90 "$kernel" '08.[3579bd]') - 1))
[ "$(count_code out.ptx 90 "$kernel" '08.[3579bd]')" -ge $((copies + extra)) ] ||
    fail "ptxas folds a logarithm"
succeeds_silently ptxopt --no-ptxas plain.ptx -o out.ptx
same out.ptx plain.ptx

rewrite half_peak -arch=sm_90
differ out.ptx plain.ptx
lacks out.ptx '(mul|add)\.f16x2'
succeeds_silently ptxopt --no-ptxas plain.ptx -o out.ptx
[ "$(grep -c 'mul\.f16x2' out.ptx)" = 1 ] || fail "an unpinned product is copied"

if echo "$gpus" | grep -qx 100; then
    rewrite packed_axpy -arch=sm_100
    for mode in --verify-each --force --no-ptxas; do
        succeeds_silently ptxopt "$mode" plain.ptx -o out.ptx
        # FMUL2 (0x4a) and FADD2 (0x4b), once for each in the PTX.
        [ "$(count_code out.ptx 100 packed_axpy '4[ab].[2468ace]')" -ge \
            "$(grep -Ec '(mul|add)\.rn\.f32x2' out.ptx)" ] || fail "packed floats are fused"
    done
fi

for program in cooperative_gather occupancy_sum; do
    rewrite $program -arch=sm_90
    on_every_gpu 90 keeps_occupancy
    succeeds_silently ptxopt --force --passes hoist-loads,unswitch plain.ptx -o out.ptx
    differ out.ptx plain.ptx
    on_every_gpu 90 keeps_occupancy
    succeeds_silently ptxopt --no-ptxas plain.ptx -o out.ptx
    on_every_gpu 90 keeps_occupancy
done

# Here only the host code shows that the grid follows from occupancy.
sed -Ez 's/int n\) \{/int n, int stride) {/; s/i \+= gridDim.x \* THREADS/i += stride/
         s/(counts.data,\s*n)\)/\1, blocks * THREADS)/' "$source" >asking.cu
flags="-O3 -arch=sm_90 -I$top/examples/faults -ptx"
# shellcheck disable=SC2086
{
    nvcc $flags asking.cu -o plain.ptx
    lacks plain.ptx nctaid
    succeeds_silently ptxopt nvcc $flags asking.cu -o out.ptx
    on_every_gpu 90 keeps_occupancy
    echo '#include "asking.cu"' >including.cu
    succeeds_silently ptxopt nvcc $flags including.cu -o out.ptx
    on_every_gpu 90 keeps_occupancy
    succeeds_silently ptxopt --asks-occupancy plain.ptx -o out.ptx
    on_every_gpu 90 keeps_occupancy
    sed -Ez 's/CHECK\(\s*cudaOccupancy[^;]*;/blocks_per_sm = 8;/' asking.cu >silent.cu
    succeeds_silently ptxopt nvcc $flags silent.cu -o out.ptx
    [ "$(registers out.ptx 90 | sort -n | tail -n 1)" -gt 32 ] || fail "the kernel has no freedom"
}

rewrite jit_stir -arch=sm_75
differ out.ptx plain.ptx
on_every_gpu 75 keeps_largest_block
succeeds_silently ptxopt nvcc -O3 -arch=sm_75 -c --keep "$source"
cp jit_stir.ptx out.ptx
on_every_gpu 75 keeps_largest_block
# PTX that no driver will see is vetted for its own GPU alone.
make_spy
succeeds_silently ptxopt --ptxas ./spy nvcc -O3 -arch=sm_75 -cubin "$source"
succeeds_silently ptxopt --ptxas ./spy --no-jit plain.ptx -o out.ptx
has asked sm_75
lacks asked 'sm_(8|9|1)'
