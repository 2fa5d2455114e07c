# shellcheck shell=sh
# shellcheck source=tests/runtime/common.sh
. "$(dirname "$0")/../runtime/common.sh"
here=$top/tests/jit
export PTXOPT_CACHE_DIR="$PWD/it's a: cache"
# shellcheck disable=SC2034 # for the tests
REWRITTEN='remark: the program gets the rewritten code'

has_modules() {
    python3 -c 'import importlib.util as u, sys; sys.exit(not all(map(u.find_spec, sys.argv[1:])))' "$@"
}

# Runs a command as `ptxopt tune` would.
recording() {
    "$build/jit-recorded" -- "$@"
}

# Leaves a cubin's PTX in `out`, and its ptxas and options in `err`.
source_of() {
    exits 0 "$build/jit-recorded" "$1"
}

has_no_source() {
    exits 1 "$build/jit-recorded" "$1"
}

# Writes NAME.tune, whose one entry leaves the kernel of a PTX file alone.
tuning_that_keeps() {
    "$build/jit-recorded" --keep "$1" >"$2.tune"
}
