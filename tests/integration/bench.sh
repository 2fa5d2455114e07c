#!/bin/sh
# The benchmark's arithmetic and its verdict on hashes, with a pretend compiler and GPU.
# shellcheck source=tests/integration/common.sh
. "$(dirname "$0")/common.sh"

mkdir mock
printf '#!/bin/sh\necho "Pretend GPU, 9.0"\n' >mock/nvidia-smi
cat >mock/launcher <<'MOCK'
#!/bin/sh
case $1 in
capture) mkdir "$3" && echo "${6:-all}" >"$3/case" ;;
tune) [ "$7" = --budget=1 ] && cp "$6/case" "$4" ;;
--tuning) form=$(cat "$2") && shift 2 && FORM=tuned-$form exec "$@" ;;
*) FORM=rewritten exec "$@" ;;
esac
MOCK
# Each "program" has two cases: rewritten, they are 1 and 4 times as fast.
cat >mock/nvcc <<'MOCK'
#!/bin/sh
echo "$*" >>compiled
first=100 second=80 hash=1e5
case "${FORM:-} $*" in
rewritten*) second=20 hash=${REWRITTEN_HASH:-1e5} ;;
tuned-one*) first=10 ;;
tuned-2.0*) second=10 ;;
tuned-all*) first=20 second=16 ;;
*BY_HAND=1) first=50 second=320 ;;
*BY_HAND=2) first=80 second=64 ;;
esac
while [ "$1" != -o ]; do shift; done
printf '#!/bin/sh\n(echo one %s 0; echo 2.0 %s %s) | grep "^$1"\n' $first $second "$hash" >"$2"
chmod +x "$2"
MOCK
chmod +x mock/*
export PATH="$PWD/mock:$PATH" PTXOPT=launcher PROGRAMS='exp_sum counters' JOBS=1

exits 0 env OUT=good sh "$top/examples/bench.sh"
tr -d ' *' <out >table
has table '^\|Case\|nvcc,us\|hand\|default\|hand1\|hand2\|$'
has table '^\|exp_sum2\.0\|80\.0\|1\.25\|4\.00\|0\.25\|1\.25\|$'
has table '^\|exp_summean\|\|1\.58\|2\.00\|0\.71\|1\.25\|$'
has table '^\|coremeanof2\|\|1\.06\|2\.00\|0\.71\|\|$'
has table '^\|coreworstof20usormore\|\|0\.25\|1\.00\|0\.25\|1\.25\|$'
has good/chart.svg '>counters \(core\)<'
[ "$(wc -l <good/results.txt)" = 42 ] || fail "not 3 rounds of 7 builds with 2 cases"

exits 0 env OUT=good FORMS='tuned tuned-all' TUNE_FLAGS=--budget=1 sh "$top/examples/bench.sh"
tr -d ' *' <out >table
has table '^\|countersone\|100\.0\|10\.00\|5\.00\|$'
has table '^\|counters2\.0\|80\.0\|8\.00\|5\.00\|$'
exits 1 env OUT=failing FORMS=tuned sh "$top/examples/bench.sh"

# As numbers, these two hashes are equal.
exits 1 env OUT=bad REWRITTEN_HASH=10e4 sh "$top/examples/bench.sh"
has err "counters 2.0: the default build's output differs"
exits 2 env PROGRAMS=nothing sh "$top/examples/bench.sh"

# A source's own flags replace -arch, and a program for a later GPU is left out.
exits 0 env OUT=sets PROGRAMS='faults reports' ROUNDS=1 sh "$top/examples/bench.sh"
has err 'left out packed_axpy: it needs sm_100, and the GPU is sm_90'
has out 'faults mean\*\* of 7'
has out 'reports mean\*\* of 6'
has compiled '-arch=sm_90 .*half_peak'
has compiled 'jit_stir'
lacks compiled '-arch.*jit_stir|packed_axpy'
exits 0 env PROGRAMS=packed_axpy sh "$top/examples/bench.sh"
has out 'skipped: this GPU can run none'
printf '#!/bin/sh\necho "Later GPU, 12.0"\n' >mock/nvidia-smi
exits 0 env OUT=later PROGRAMS=packed_axpy sh "$top/examples/bench.sh"
has compiled '-arch=sm_100 .*packed_axpy'
lacks compiled sm_120

# A case under 20 us is never the worst.
printf 'set p %s 0\n' 'plain brief 19.9' 'default brief 199' 'plain edge 20' 'default edge 25' \
    'plain long 90' 'default long 100' >timings
exits 0 awk -f "$top/examples/table.awk" -f "$top/examples/chart.awk" timings
has out 'set worst.* 0\.80 \|$'

printf '#!/bin/sh\nexit 9\n' >mock/nvidia-smi
exits 0 make -C "$build" bench ONLY=counters
has out 'skipped: there is no NVIDIA GPU'
