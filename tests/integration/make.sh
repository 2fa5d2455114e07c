#!/bin/sh
# The two Make examples.
# shellcheck source=tests/integration/common.sh
. "$(dirname "$0")/common.sh"
requires nvcc

succeeds_silently make -C make-rule
is_rewritten make-rule/count.opt.ptx
has make-rule/count.cubin '\.text\._ZN7example5count'

succeeds_silently make -C make-launcher -j2 NVCC="ptxopt nvcc" \
    NVCCFLAGS="-O3 -arch=sm_90 -Xfatbin=-compress=false"
is_rewritten make-launcher/count
exits 0 make -C make-launcher --question
