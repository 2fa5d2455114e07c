EXTRA_DIST += scripts/completion.bash scripts/demo scripts/lint scripts/many-functions.awk \
	scripts/many-hammocks.awk scripts/own-cost scripts/sanitize scripts/setup.sh scripts/test

completiondir = $(datadir)/bash-completion/completions
nodist_completion_DATA = scripts/ptxopt
scripts/ptxopt: scripts/completion.bash
	$(AM_V_GEN)$(MKDIR_P) scripts && cat $(srcdir)/scripts/completion.bash > $@
CLEANFILES += scripts/ptxopt
