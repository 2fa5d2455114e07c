#!/bin/sh
# A ptxas that is run as Triton runs it gets rewritten code, and no failure of ptxopt stops it.
# shellcheck source=tests/jit/common.sh
. "$(dirname "$0")/common.sh"
cp "$top/examples/count.ptx" in.ptx
# As in Triton, what ptxas says is thrown away.
cat >triton <<'END'
#!/bin/sh
cd "${1:-.}" && "${PTXAS:-ptxas}" -lineinfo --fmad=false -v --gpu-name=sm_90a in.ptx -o in.ptx.o 2>said
END
chmod +x triton
./triton
mv in.ptx.o plain

succeeds_silently ptxopt run -- ./triton
differ plain in.ptx.o
has said 'Used [0-9]+ registers'
mv in.ptx.o rewritten
PTXAS=ptxopt-ptxas succeeds_silently ptxopt run -- ./triton
same rewritten in.ptx.o
succeeds_silently ptxopt run -O0 -- ./triton
same plain in.ptx.o

# Other users of ptxas are left alone.
ptxas -arch=sm_90 in.ptx -o other
succeeds_silently ptxopt run -- ptxas -arch=sm_90 in.ptx -o other.run
same other other.run

ptxopt run -- ptxas --version >first
ptxopt run --force -- ptxas --version >second
has first 'release [0-9]'
differ first second

# Many processes share a log, whose name is relative to where ptxopt began.
for i in 1 2 3 4 5 6; do mkdir "$i" && cp in.ptx "$i"; done
# shellcheck disable=SC2016 # for that shell to expand
succeeds_silently ptxopt run --log "it's a log" -- \
    sh -c 'for i in 1 2 3 4 5 6; do ./triton $i & done; wait'
[ "$(grep -c "^Triton: $REWRITTEN\$" "it's a log")" = 6 ] || fail "the log has $(cat "it's a log")"

PTXAS=ptxopt-ptxas succeeds_silently recording ./triton
same plain in.ptx.o
head -c 100 /dev/urandom | cat plain - >padded
source_of padded
same in.ptx out
has err '/ptxas --fmad=false --generate-line-info$'
has_no_source rewritten
has_no_source in.ptx
[ -z "$(find "$PTXOPT_CACHE_DIR"/*/sources -perm /077)" ] || fail "the sources are not private"

# What is tuned from the recorded source is found again.
tuning_that_keeps in.ptx keep
succeeds_silently ptxopt run --tuning keep.tune -- ./triton 1
same plain 1/in.ptx.o

# Leaves standard error in `err` once the relay has let go of it.
warns() {
    echo "+ $*"
    { "$@" || echo "FAILED"; } 2>&1 | cat >err
    lacks err FAILED
    same plain in.ptx.o
}

warns ptxopt run --tuning keep.tune -- sh -c 'sed -i "s/\"speedup\": /&1/" keep.tune; ./triton'
has err 'warning: code from Triton is left as it was: .* has changed since'
printf '#!/bin/sh\nprintf 123456789; kill -KILL $$\n' >crash
chmod +x crash
warns ptxopt run --log log -- env PTXOPT_JIT_PROGRAM="$PWD/crash" ./triton
has err 'warning: .*ptxopt was killed'
has log 'warning: .*ptxopt was killed'
warns ptxopt run -- env PTXOPT_JIT_PROGRAM=/missing ./triton
has err 'warning: .*could not be started'
exits 0 ptxopt run -- true
has err 'may hold code that was not rewritten'
has err 'could not be started'

echo nonsense >in.ptx
exits 255 ptxopt run -- ./triton
has said 'in.ptx, line 1'
