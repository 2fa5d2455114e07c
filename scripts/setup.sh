# shellcheck shell=sh
# Sourced by the scripts beside it: moves to the top of the tree, installs and builds.

cd "$(dirname "$0")/.." || exit
# A tree that has been configured in place cannot also be built elsewhere.
: "${BUILD:=$([ -f config.status ] && echo . || echo build)}"

# Each argument is PACKAGE:PROGRAM, or PACKAGE:MODULE.pc for a library.
need() {
    missing=
    for item; do
        case $item in
        *.pc) pkg-config --exists "$(basename "${item#*:}" .pc)" 2>/dev/null ;;
        *) command -v "${item#*:}" >/dev/null ;;
        esac || missing="$missing ${item%%:*}"
    done
    [ -n "$missing" ] || return 0
    if ! command -v apt-get >/dev/null; then
        echo "Please install what Debian calls:$missing" >&2
        exit 1
    fi
    echo "Installing:$missing"
    as_root=$([ "$(id -u)" = 0 ] || echo sudo)
    $as_root apt-get update -qq
    # shellcheck disable=SC2086 # several names
    $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qqy --no-install-recommends \
        $missing >/dev/null
    # Let configure see them.
    rm -f "$BUILD/Makefile"
}

# Builds in $BUILD. The arguments go to configure, if that has yet to run.
build() {
    need g++:g++ make:make pkg-config:pkg-config libglib2.0-dev:glib-2.0.pc \
        libjansson-dev:jansson.pc
    # A release tarball comes with configure and the generated parser.
    [ -f parser/grammar.c ] ||
        need autoconf:autoconf automake:automake libtool:libtoolize flex:flex bison:bison
    echo "Building in $BUILD/"
    [ -f configure ] || autoreconf --install >/dev/null 2>&1 || autoreconf --install
    mkdir -p "$BUILD"
    top=$PWD
    [ -f "$BUILD/Makefile" ] || (cd "$BUILD" && "$top/configure" --quiet "$@")
    make -s -C "$BUILD" -j"$(nproc)" V=1 LIBTOOLFLAGS=--silent
}
