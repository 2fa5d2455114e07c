ACLOCAL_AMFLAGS = -I build-aux/m4
AM_CPPFLAGS = -D_GNU_SOURCE -I$(top_srcdir) -I$(top_builddir) -I$(top_srcdir)/include \
	$(patsubst -I%,-isystem %,$(DEPS_CFLAGS))
AM_CFLAGS = -std=c11 -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes \
	-fvisibility=hidden $(WERROR)

bin_PROGRAMS =
check_PROGRAMS =
lib_LTLIBRARIES =
noinst_LTLIBRARIES = librewriter.la
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST =
TESTS =

# Everything from text to text; the program, the library and the tests all link it.
librewriter_la_SOURCES =
librewriter_la_LIBADD = $(DEPS_LIBS) -lm

include ir/local.mk
include lexer/local.mk
include parser/local.mk
include passes/local.mk
include toolchain/local.mk
include engine/local.mk
include runtime/local.mk
include runtime/jit/local.mk
include cli/local.mk
include include/local.mk
include tests/local.mk
include tests/jit/local.mk
include examples/local.mk
include scripts/local.mk
include docs/local.mk
