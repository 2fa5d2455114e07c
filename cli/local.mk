# The commands, apart from main(), so that tests can link them.
noinst_LTLIBRARIES += libcli.la
libcli_la_SOURCES = cli/commands.h cli/arguments.c cli/output.c \
	cli/request.c cli/request.h cli/rewrite.c \
	cli/report.c cli/report.h cli/dot.c \
	cli/explain.c cli/explain.h cli/explain_facts.c cli/explain_text.c \
	cli/launcher.c cli/launcher.h cli/stand_ins.c
libcli_la_SOURCES += cli/session.c cli/session.h cli/capture.c cli/check.c cli/profile.c cli/tune.c
libcli_la_LIBADD = libruntime.la librewriter.la

bin_PROGRAMS += ptxopt
ptxopt_SOURCES = cli/main.c cli/out_of_memory.c
ptxopt_LDADD = libcli.la

# Found from the program's own place (locate_private), so it does not follow --libdir.
privatedir = $(bindir)/../lib/ptxopt

# The stand-ins are the program under other names.
PRIVATE_STAND_INS = cicc clang-ptxas
all-local: ptxopt-ptxas
ptxopt-ptxas:
	$(AM_V_GEN)$(MKDIR_P) lib/ptxopt && \
	for name in $(PRIVATE_STAND_INS); do ln -sf ../../ptxopt lib/ptxopt/$$name; done && \
	ln -sf ptxopt $@
CLEANFILES += ptxopt-ptxas $(PRIVATE_STAND_INS:%=lib/ptxopt/%)

install-exec-hook:
	$(MKDIR_P) "$(DESTDIR)$(privatedir)"
	for name in $(PRIVATE_STAND_INS); do \
	  ln -sfr "$(DESTDIR)$(bindir)/ptxopt" "$(DESTDIR)$(privatedir)/$$name" || exit; done
	ln -sf ptxopt "$(DESTDIR)$(bindir)/ptxopt-ptxas"

uninstall-hook:
	for name in $(PRIVATE_STAND_INS); do rm -f "$(DESTDIR)$(privatedir)/$$name"; done
	rm -f "$(DESTDIR)$(bindir)/ptxopt-ptxas"
