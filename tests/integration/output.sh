#!/bin/sh
# An output file is replaced whole or not at all.
# shellcheck source=tests/integration/common.sh
. "$(dirname "$0")/common.sh"

no_litter() {
    [ -z "$(find . -name '.ptxopt-*')" ] || fail "a temporary file was left"
}

cp in.ptx self.ptx
chmod 640 self.ptx
succeeds_silently ptxopt self.ptx -o self.ptx
is_rewritten self.ptx
[ "$(stat -c %a self.ptx)" = 640 ] || fail "the permissions changed"

mkdir folder
ln -s ../target.ptx folder/link.ptx
for _ in dangling existing; do
    succeeds_silently ptxopt in.ptx -o folder/link.ptx
    [ -L folder/link.ptx ] || fail "the link was replaced"
    same target.ptx self.ptx
done

(echo first && ptxopt in.ptx -o /dev/stdout && echo last) >stream
(echo first && cat self.ptx && echo last) | same - stream
ptxopt in.ptx -o /dev/fd/3 3>descriptor
same descriptor self.ptx
ptxopt in.ptx -o /dev/stdout | same - self.ptx
mkfifo pipe
ptxopt in.ptx -o pipe &
same pipe self.ptx
wait $!

exits 1 ptxopt in.ptx -o /dev/full
has err '^/dev/full: error: .*No space left'
exits 1 sh -c 'ptxopt in.ptx >/dev/full'
has err '^<stdout>: error: .*No space left'
exits 1 ptxopt in.ptx -o missing/out.ptx
has err '^missing/out\.ptx: error: .*No such file'
exits 1 ptxopt in.ptx -o folder
has err '^folder: error: .*directory'

echo old >kept.ptx
cp kept.ptx old
head -c 500 in.ptx >cut.ptx
exits 1 ptxopt cut.ptx -o kept.ptx
has err '^cut\.ptx:[0-9]+:[0-9]+: error: '
same kept.ptx old

# A limit on file size stands for a disk that fills up part of the way.
(cat in.ptx && seq -f '// %g' 1000000) >large.ptx
exits 1 sh -c 'ulimit -f 8 && ptxopt -O0 large.ptx -o kept.ptx'
has err '^kept\.ptx: error: .*too large'
same kept.ptx old
no_litter

# Whenever the signal comes, the output is the old one or the new one.
for delay in $(seq -f '0.%03g' 4 4 120); do
    cp old kept.ptx
    timeout "$delay" ptxopt -O0 large.ptx -o kept.ptx || true
    cmp -s kept.ptx old || same kept.ptx large.ptx
    no_litter
done
