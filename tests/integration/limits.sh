#!/bin/sh
# A limit on file size or on memory ends ptxopt with one line and status 1, and spoils no file.
# shellcheck source=tests/integration/common.sh
. "$(dirname "$0")/common.sh"
requires ptxas prlimit
echo old >old

gives_up() {
    cp old kept.ptx
    exits 1 "$@" -o kept.ptx
    [ "$(wc -l <err)" = 1 ] || fail "not one line: $(cat err)"
    same kept.ptx old
    [ -z "$(find . -name '.ptxopt-*')" ] || fail "a temporary file was left"
}

# First ptxas's input does not fit; then only its output does not.
gives_up prlimit --fsize=200 ptxopt in.ptx
has err 'error: .*File too large'
gives_up prlimit --fsize=2500 ptxopt in.ptx
has err 'error: .*ptxas.*File size limit'
printf '#!/bin/sh\nptxas "$@"\n' >wrapper
chmod +x wrapper
gives_up prlimit --fsize=2500 ptxopt --ptxas ./wrapper in.ptx
has err 'error: .*wrapper.*File size limit'
gives_up prlimit --fsize=200 ptxopt-ptxas in.ptx
has err 'error: .*File too large'

if ! prlimit --as=100000000 ptxopt --version >/dev/null 2>&1; then
    echo "skipped: this build needs much address space to start"
    exit 77
fi
# Memory runs out at another place under each limit.
awk '/^.visible|^.entry/ { on = 1 } on { kernel = kernel $0 "\n" } !on
     END { for (i = 0; i < 20000; i++) { copy = kernel; gsub(/count/, "k" i, copy); print copy } }' \
    in.ptx >large.ptx
for mebibytes in $(seq 24 4 72); do
    gives_up prlimit --as=$((mebibytes << 20)) ptxopt --no-ptxas large.ptx
    has err 'error: .*memory'
done
(printf '[' && seq -f '[%g],' 900000 && echo '0]') >large.tune
gives_up prlimit --as=$((48 << 20)) ptxopt --tuning large.tune in.ptx
has err 'error: out of memory'
gives_up prlimit --as=$((24 << 20)) ptxopt in.ptx
has err 'error: .*ptxas ran out of memory'
