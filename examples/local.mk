EXTRA_DIST += examples/Makefile examples/bench.sh examples/programs.txt examples/table.awk \
	examples/chart.awk examples/harness.cuh examples/count.ptx \
	examples/apps examples/builds examples/by_hand examples/core examples/faults \
	examples/fresh examples/harm examples/launch examples/other examples/reports

# bench.sh describes its variables. Its PROGRAMS is ONLY here, since Automake owns that name.
bench: all
	PROGRAMS="$(ONLY)" PTXOPT="$(abs_builddir)/ptxopt" $(SHELL) $(srcdir)/examples/bench.sh

clean-local:
	rm -rf bench-out

.PHONY: bench
