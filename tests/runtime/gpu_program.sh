#!/bin/sh
# One command tunes a CMake project with a shared library, and a program of graphs; the tuned builds
# give the same results, and can be tuned again.
# shellcheck source=tests/runtime/common.sh
. "$(dirname "$0")/common.sh"
requires nvcc cmake cuobjdump python3 nvidia-smi
requires_clusters

build_in() {
    cmake -S "$here/project" -B "$1" -DCMAKE_BUILD_TYPE=Release -DCMAKE_CUDA_ARCHITECTURES="$sm" \
        -DCMAKE_CUDA_COMPILER_LAUNCHER="$2" >/dev/null
    cmake --build "$1" -j >"$1.log" 2>&1 || fail "$(cat "$1.log")"
}

tune() {
    name=$1
    shift
    ptxopt tune -o all.tune --budget "${BUDGET:-1}" --json "$@" >"$name.json" 2>err || fail "$(cat err)"
    lacks err 'dropped the plan|left out'
}

build_in plain ''
plain/app >app.plain
plain/graph >graph.plain
tune app -- plain/app
exits 0 ptxopt capture -o kept -- plain/graph
same graph.plain out
tune graph --capture kept
exits 0 ptxopt profile --capture kept --kernel recorded
has out '^recorded, 1 launch$'
exits 0 ptxopt explain --capture kept --kernel recorded
has out '% of the GPU time: recorded: '
has out 'Warps skip'
nvcc -O3 -arch="sm_$sm" -ptx "$here/project/graph.cu"
ptxopt check graph.ptx graph.ptx --capture kept --json >replayed.json || [ $? = 3 ]

build_in tuned "$(command -v ptxopt);--remarks;--tuning;$PWD/all.tune"
lacks tuned.log 'stale|warning'
tuned/app >app.tuned
tuned/graph >graph.tuned
same app.plain app.tuned
same graph.plain graph.tuned
exits 0 ptxopt capture -o again --json -- tuned/app
mv out again.json
tune retuned --capture again --kernel step

python3 - <<'END'
import json

def rows(name):
    return json.load(open(name + ".json"))["kernels"]

app = {row["name"]: row for row in rows("app")}
for row in rows("app") + rows("graph"):
    print(f"{row['share']:.3f}", row["name"], row.get("speedup"), row.get("proof"), row.get("message"))
assert "code=compute_" in app.pop("sealed")["message"]
assert not [row for row in [*app.values(), *rows("graph")] if "message" in row]
assert rows("app")[0]["name"].startswith("step") and len(rows("graph")) == 6
assert (app["scatter"]["proof"], app["append"]["proof"]) == ("integer-sums", "any-order")
steps = {row["code"] for name, row in app.items() if name.startswith("step")}
assert len(steps) == 2 and steps == {row["code"] for row in rows("retuned")}

clustered = next(l for l in json.load(open("again.json"))["launches"] if "in_cluster" in l["kernel"])
assert (clustered["cluster"], clustered["carveout"]) == ([2, 1, 1], 50), clustered

replayed = {row["kernel"]: row["hashes"]["argument 0"] for row in json.load(open("replayed.json"))["launches"]}
for name, digest in map(str.split, open("graph.plain")):
    assert replayed[name] == digest, name
END
leaves_no_litter
