EXTRA_DIST += examples/Makefile examples/bench.sh examples/programs.txt examples/table.awk \
	examples/chart.awk examples/harness.cuh examples/count.ptx \
	examples/apps examples/builds examples/by_hand examples/core examples/harm

# Variables such as PROGRAMS and FORMS are described in bench.sh.
bench: all
	PTXOPT="$(abs_builddir)/ptxopt" $(SHELL) $(srcdir)/examples/bench.sh

clean-local:
	rm -rf bench-out

.PHONY: bench
