#!/bin/sh
# The real Triton compiles with its own ptxas, and never takes one kind of code for another.
# shellcheck source=tests/jit/common.sh
. "$(dirname "$0")/common.sh"
requires python3
if ! has_modules triton numpy; then
    echo "skipped: there is no Triton"
    exit 77
fi

# A folder that is chosen inside the program overrides ours, so only the keys keep the kinds apart.
set -- env TRITON_CACHE_DIR="$PWD/shared" python3 "$here/kernels.py" --compile
"$@" >plain
succeeds_silently ptxopt run --force --log cold -- "$@"
has cold "$REWRITTEN"
differ plain out
mv out rewritten
succeeds_silently ptxopt run --force --log warm -- "$@"
lacks warm .
same rewritten out

succeeds_silently recording "$@"
mv out recorded
source_of plain
has err '/triton/backends/nvidia/bin/ptxas'
mv out source.ptx
source_of recorded
same source.ptx out
tuning_that_keeps source.ptx keep
succeeds_silently ptxopt run --force --tuning keep.tune --log tuned -- "$@"
lacks tuned "$REWRITTEN|matches no kernel|the tuning of"
