#!/bin/sh
# Builds the examples in several forms, runs them interleaved and prints the speed-ups.
# Fails if any form's output differs from plain nvcc's. Needs nvcc, make, awk and a GPU.
#
#   PROGRAMS      names or sets from programs.txt (all); with make bench, say ONLY=...
#   FORMS         any of these (hand default hinted); plain is always run
#                   hand     every source rewrite; hand1, hand2, ... for one of them
#                   default  ptxopt with no options
#                   hinted   the same, with PTXOPT_UNLIKELY in the source
#                   tuned    with OUT/PROGRAM.tune, which ptxopt tune makes if it is missing
#                   force    ptxopt --force
#                   NAME     ptxopt with the options in the variable OPTIONS_NAME
#   ROUNDS        runs of each build; the table gives their median (3)
#   PTXOPT        the program (ptxopt); PTXOPT_FLAGS and TUNE_FLAGS are passed to it
#   ARCH          (the first GPU's)
#   JOBS          parallel builds (one a core)
#   RUN_JOBS      programs that make their inputs at once; each is timed alone (half the cores)
#   OUT           gets the builds, results.txt, table.md and chart.svg (bench-out)
set -eu

here=$(cd "$(dirname "$0")" && pwd)
: "${PROGRAMS:=core apps harm}" "${FORMS:=hand default hinted}" "${ROUNDS:=3}" "${OUT:=bench-out}"
: "${PTXOPT:=ptxopt}" "${NVCC:=nvcc}" "${TUNE_FLAGS:=}" "${JOBS:=$(nproc)}"
: "${RUN_JOBS:=$((JOBS > 16 ? 8 : (JOBS + 1) / 2))}"

skip() {
    echo "bench: skipped: $1"
    exit 0
}
command -v "${NVCC%% *}" >/dev/null || skip "there is no nvcc on PATH"
gpu=$(nvidia-smi --query-gpu=name,compute_cap --format=csv,noheader 2>/dev/null) ||
    skip "there is no NVIDIA GPU"
gpu=$(echo "$gpu" | head -n 1)
: "${ARCH:=sm_$(echo "${gpu##*, }" | tr -d .)}"
export ARCH NVCC OUT PTXOPT

# PROGRAM.FORM for everything that is wanted, a program's forms together.
builds=$(awk -v programs="$PROGRAMS" -v forms="$FORMS" '
    BEGIN { split(programs, list); for (i in list) wanted[list[i]] = 0; count = split(forms, form) }
    /^#/ || !($1 in wanted || $2 in wanted) { next }
    {
        known[$1] = known[$2] = 1
        print $1 ".plain"
        for (i = 1; i <= count; i++) {
            for (n = 1; n <= $3; n++)
                if (form[i] == "hand" || form[i] == "hand" n) print $1 ".hand" n
            if (form[i] !~ /^(plain|hand[0-9]*)$/ && (form[i] != "hinted" || $4 == "yes"))
                print $1 "." form[i]
        }
    }
    END {
        for (name in wanted)
            if (!(name in known)) { print "bench: no program is named " name > "/dev/stderr"; exit 2 }
    }' "$here/programs.txt")
tuned=$(echo "$builds" | sed -n 's/\.tuned$//p')

# The last program takes longest to compile, so it goes first.
build() {
    tac | sed "s|^|$OUT/|" | xargs -r env MAKEFLAGS= make -s -j"$JOBS" -f "$here/Makefile"
}

echo "bench: building for $ARCH" >&2
echo "$builds" | sed 's/\.tuned$/.ptx/' | build
for program in $tuned; do
    [ -f "$OUT/$program.tune" ] && continue
    echo "bench: tuning $program" >&2
    # shellcheck disable=SC2086 # several flags
    "$PTXOPT" tune "$OUT/$program.ptx" -o "$OUT/$program.tune" $TUNE_FLAGS -- "$OUT/$program.plain" >&2
done
echo "$builds" | sed -n '/\.tuned$/p' | build

echo "bench: running on ${gpu%, *}" >&2
runs=$(for round in $(seq "$ROUNDS"); do echo "$builds" | sed "s/\$/.$round/"; done)
rm -rf "$OUT/runs"
mkdir "$OUT/runs"
: >"$OUT/lock"
status=0
# shellcheck disable=SC2016 # the inner shell expands these
echo "$runs" | BENCH_LOCK=$OUT/lock xargs -n 1 -P "$RUN_JOBS" sh -c \
    'timeout 120 "$OUT/${0%.*}" >"$OUT/runs/$0" || { echo "bench: ${0%.*} failed" >&2; exit 1; }' ||
    status=1

# SET PROGRAM FORM CASE MICROSECONDS HASH
for run in $runs; do
    build=${run%.*}
    set=$(awk -v program="${build%.*}" '$1 == program { print $2 }' "$here/programs.txt")
    sed "s/^/$set ${build%.*} ${build#*.} /" "$OUT/runs/$run"
done >"$OUT/results.txt"

title="Speed-up over plain nvcc on ${gpu%, *}"
echo "$title"
echo
awk -v title="$title" -v chart="$OUT/chart.svg" -f "$here/table.awk" -f "$here/chart.awk" \
    "$OUT/results.txt" >"$OUT/table.md" || status=1
cat "$OUT/table.md"
exit "$status"
