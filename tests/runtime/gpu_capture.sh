#!/bin/sh
# Each way of launching and of reaching memory is captured, and replays to the program's results.
# shellcheck source=tests/runtime/common.sh
. "$(dirname "$0")/common.sh"
requires nvcc python3 nvidia-smi
requires_clusters

# The PTX is made from a copy, so that private names differ from the program's.
cp "$here/launches.cu" copy.cu
nvcc -arch=native -ptx copy.cu -o right.ptx &
nvcc -arch=native -ptx copy.cu -o wrong.ptx -DWRONG=1 &
nvcc -arch=native -cubin copy.cu -o module.cubin &
nvcc -arch=native "$here/launches.cu" -o launches -lcuda
wait
./launches module.cubin >alone

exits 0 ptxopt capture -o kept -- ./launches module.cubin
same alone out
lacks err 'left out'
has err 'note: managed: its managed memory is replayed as device memory'
has err 'note: pinned: its host memory is replayed as device memory'

exits 1 ptxopt check right.ptx right.ptx --capture kept --json
mv out right.json
exits 1 ptxopt check right.ptx wrong.ptx --json -- ./launches module.cubin
python3 - <<'END'
import json

def rows(path):
    return {row["kernel"]: row for row in json.load(open(path))["launches"]}

right, wrong = rows("right.json"), rows("out")
failures = []
for name, digest in (line.split() for line in open("alone")):
    kernel = next(k for k in right if k == name or f"{len(name)}{name}E" in k)
    seen = right[kernel]["result"], (right[kernel]["hashes"] or {}).get("argument 0"), wrong[kernel]["result"]
    print(name, *seen)
    if seen != ("equal", digest, "different"):
        failures.append((right[kernel], wrong[kernel]))
assert not failures, failures
assert wrong["variables"]["difference"]["buffer"] == "calls"
assert right["racy"]["result"] == "not-deterministic"
END
ptxopt check right.ptx right.ptx --capture kept --kernel racy --tolerance 1e-3 >out || [ $? = 3 ]
has out 'results within the tolerance \(not deterministic\)'
leaves_no_litter
