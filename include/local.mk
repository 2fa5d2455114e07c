include_HEADERS = include/ptxopt.h include/ptxopt_hints.cuh

# The paths are relative to the file itself, so that the installed tree can be moved.
pkgconfigdir = $(libdir)/pkgconfig
nodist_pkgconfig_DATA = ptxopt.pc
ptxopt.pc: include/ptxopt.pc.in Makefile
	$(AM_V_GEN)sed -e 's|[@]VERSION@|$(VERSION)|' \
	  -e "s|[@]INCLUDE@|$$(realpath -ms --relative-to='$(pkgconfigdir)' '$(includedir)')|" \
	  $(srcdir)/include/ptxopt.pc.in > $@
EXTRA_DIST += include/ptxopt.pc.in
CLEANFILES += ptxopt.pc
