# The commands, apart from main(), so that tests can link them.
noinst_LTLIBRARIES += libcli.la
libcli_la_SOURCES = \
	cli/capture.c \
	cli/check.c \
	cli/commands.h \
	cli/explain/accesses.c cli/explain/accesses.h \
	cli/explain/causes.c cli/explain/causes.h \
	cli/explain/costs.c cli/explain/costs.def cli/explain/costs.h \
	cli/explain/costs_text.c \
	cli/explain/explain.c cli/explain/explain.h \
	cli/explain/explain_facts.c \
	cli/explain/explain_text.c \
	cli/explain/frequency.c cli/explain/frequency.h \
	cli/explain/launch_limits.c cli/explain/launch_limits.h \
	cli/explain/ledger.c cli/explain/ledger.h \
	cli/explain/observation.c cli/explain/observation.h \
	cli/explain/study.c cli/explain/study.h \
	cli/launcher/jit_worker.c \
	cli/launcher/launcher.c cli/launcher/launcher.h \
	cli/launcher/rewrite_file.c \
	cli/launcher/stand_ins.c \
	cli/profile.c \
	cli/rewrite.c \
	cli/run.c cli/run.h \
	cli/shared/arguments.c \
	cli/shared/dot.c \
	cli/shared/output.c \
	cli/shared/report.c cli/shared/report.h \
	cli/shared/request.c cli/shared/request.h \
	cli/shared/session.c cli/shared/session.h \
	cli/shared/subjects.c cli/shared/subjects.h \
	cli/tune.c \
	cli/tune_report.c cli/tune_report.h
libcli_la_LIBADD = libruntime.la librewriter.la

bin_PROGRAMS += ptxopt
ptxopt_SOURCES = cli/main.c cli/shared/out_of_memory.c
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
