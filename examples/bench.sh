#!/bin/sh
# Builds the examples in several forms, runs them interleaved and prints the speed-ups.
# Fails if any form's output differs from plain nvcc's. Needs nvcc, make, awk and a GPU.
#
#   PROGRAMS      names or sets from programs.txt (all); with make bench, say ONLY=...
#   FORMS         any of these (hand default hinted); plain is always run
#                   hand     every source rewrite; hand1, hand2, ... for one of them
#                   default  ptxopt with no options
#                   hinted   the same, with PTXOPT_UNLIKELY in the source
#                   tuned    a build for each case, tuned on that case: OUT/PROGRAM@CASE.tune
#                   tuned-all  one build, tuned on all cases: OUT/PROGRAM.tune
#                            (a tuning file that is there already is used as it is)
#                   force    ptxopt --force
#                   NAME     ptxopt with the options in the variable OPTIONS_NAME
#   ROUNDS        runs of each build; the table gives their median (3)
#   PTXOPT        the program (ptxopt); PTXOPT_FLAGS and TUNE_FLAGS are passed to it
#   ARCH          (the first GPU's); a source's "// FLAGS:" line overrides it, and a program
#                 whose line names a later GPU than the first one is left out
#   JOBS          parallel builds (one a core)
#   RUN_JOBS      programs that make their inputs at once; each is timed alone (half the cores)
#   OUT           gets the builds, results.txt, table.md and chart.svg (bench-out)
set -eu

here=$(cd "$(dirname "$0")" && pwd)
: "${PROGRAMS:=core apps other harm faults reports fresh launch}" "${FORMS:=hand default hinted}"
: "${ROUNDS:=3}" "${OUT:=bench-out}"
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
capability=$(echo "${gpu##*, }" | tr -d .)
: "${ARCH:=sm_$capability}"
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

for program in $(echo "$builds" | sed -n 's/\.plain$//p'); do
    needed=$(sed -n 's|^// FLAGS:.*-arch=sm_\([0-9]*\).*|\1|p' "$here"/*/"$program.cu")
    if [ "${needed:-0}" -gt "$capability" ]; then
        echo "bench: left out $program: it needs sm_$needed, and the GPU is sm_$capability" >&2
        builds=$(echo "$builds" | sed "/^$program\./d")
    fi
done
[ -n "$builds" ] || skip "this GPU can run none of the programs"

# cub_calls takes longest to compile, so it goes first.
build() {
    awk '/^cub_calls/ { print; next } { rest = rest $0 "\n" } END { printf "%s", rest }' |
        sed "s|^|$OUT/|" | xargs -r env MAKEFLAGS= make -s -j"$JOBS" -f "$here/Makefile"
}

# Runs a script, several at once, for each name on standard input: PROGRAM[@CASE][.SUFFIX].
# A case's name may have dots, but then the suffix starts with "tuned".
each() {
    # shellcheck disable=SC2016 # the inner shell expands these
    xargs -r -n 1 -P "$RUN_JOBS" sh -c 'name=$0 stem=${0%.tuned*} program=${0%%[@.]*} only=
        case $stem in *@*) only=${stem#*@} ;; esac
        { '"$1"'; } || { echo "bench: error: $name failed" >&2; exit 1; }'
}

echo "bench: building for $ARCH" >&2
echo "$builds" | sed -E 's/\.tuned(-all)?$/.ptx/' | build
status=0

# shellcheck disable=SC2016
echo "$builds" | sed -n '/\.tuned$/p' | each '"$OUT/$program.plain" >"$OUT/$program.cases"'
builds=$(for build in $builds; do
    case $build in
    *.tuned) awk -v program="${build%.*}" '{ print program "@" $1 ".tuned" }' "$OUT/${build%.*}.cases" ;;
    *) echo "$build" ;;
    esac
done)

# Capturing times nothing, so it can overlap. Each search has the machine to itself.
untuned=$(echo "$builds" | sed -nE 's/\.tuned(-all)?$//p' | while read -r stem; do
    [ -f "$OUT/$stem.tune" ] || echo "$stem"
done)
# shellcheck disable=SC2016
echo "$untuned" | each 'rm -rf "$OUT/$stem.capture" &&
    "$PTXOPT" capture -o "$OUT/$stem.capture" -- "$OUT/$program.plain" $only >/dev/null' || status=1
for stem in $untuned; do
    echo "bench: tuning $stem" >&2
    # shellcheck disable=SC2086 # several flags
    "$PTXOPT" tune "$OUT/${stem%@*}.ptx" -o "$OUT/$stem.tune" --capture "$OUT/$stem.capture" \
        $TUNE_FLAGS >&2 || status=1
    rm -rf "$OUT/$stem.capture"
    [ -f "$OUT/$stem.tune" ] || builds=$(echo "$builds" | grep -v "^$stem\.tuned")
done
echo "$builds" | sed -n '/\.tuned/p' | build

echo "bench: running on ${gpu%, *}" >&2
runs=$(for round in $(seq "$ROUNDS"); do echo "$builds" | sed "s/\$/.$round/"; done)
rm -rf "$OUT/runs"
mkdir "$OUT/runs"
: >"$OUT/lock"
export BENCH_LOCK="$OUT/lock"
# shellcheck disable=SC2016
echo "$runs" | each 'timeout 120 "$OUT/${name%.*}" $only >"$OUT/runs/$name"' || status=1

# SET PROGRAM FORM CASE MICROSECONDS HASH
for run in $runs; do
    build=${run%.*} program=${run%%[@.]*}
    set=$(awk -v program="$program" '$1 == program { print $2 }' "$here/programs.txt")
    sed "s/^/$set $program ${build##*.} /" "$OUT/runs/$run"
done >"$OUT/results.txt"

title="Speed-up over plain nvcc on ${gpu%, *}"
echo "$title"
echo
awk -v title="$title" -v chart="$OUT/chart.svg" -f "$here/table.awk" -f "$here/chart.awk" \
    "$OUT/results.txt" >"$OUT/table.md" || status=1
cat "$OUT/table.md"
exit "$status"
