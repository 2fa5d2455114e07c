#!/bin/sh
# The release tarball builds without flex or bison, and works once installed and moved.
# shellcheck source=tests/integration/common.sh
. "$(dirname "$0")/common.sh"

exits 0 make -C "$build" dist distdir=ptxopt-test-release
tar -xzf "$build/ptxopt-test-release.tar.gz"
rm "$build/ptxopt-test-release.tar.gz"
mkdir broken objects
for tool in flex lex bison yacc byacc autoconf automake; do
    ln -s /bin/false "broken/$tool"
done
(
    PATH=$PWD/broken:$PATH
    cd objects
    exits 0 ../ptxopt-test-release/configure CFLAGS=-O0 LEX=: YACC=false
    exits 0 make
)
install_and_move objects
rm -rf objects ptxopt-test-release
succeeds_silently prefix/bin/ptxopt in.ptx
is_rewritten out
