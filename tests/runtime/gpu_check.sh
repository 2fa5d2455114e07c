#!/bin/sh
# check reports wrong, faulting and hanging kernels, and profile counts, on a real GPU.
# shellcheck source=tests/runtime/common.sh
. "$(dirname "$0")/common.sh"
requires_gpu

check_reports_bad_kernels

variant branching 'setp.ge.u32 %p1, %r2, 8; @%p1 bra over; add.s32 %r12, %r12, 1; over:'
sed 's/"block": 32/"block": 64/; s/"count": 32/"count": 64/' count.json >wide.json
succeeds_silently ptxopt profile branching.ptx --launch wide.json
has out '^ +2 +50.0% +0.0% +50.0% +[0-9]+  branching.ptx:'
