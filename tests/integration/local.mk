INTEGRATION_TESTS = \
	tests/integration/aligned.sh \
	tests/integration/bench.sh \
	tests/integration/ccache.sh \
	tests/integration/children.sh \
	tests/integration/clang.sh \
	tests/integration/cmake.sh \
	tests/integration/explain.sh \
	tests/integration/explain_advice.sh \
	tests/integration/explain_launches.sh \
	tests/integration/faults.sh \
	tests/integration/hints.sh \
	tests/integration/install.sh \
	tests/integration/limits.sh \
	tests/integration/make.sh \
	tests/integration/measured.sh \
	tests/integration/nvcc.sh \
	tests/integration/nvcc_flags.sh \
	tests/integration/nvrtc.sh \
	tests/integration/options.sh \
	tests/integration/options_files.sh \
	tests/integration/output.sh \
	tests/integration/plans.sh \
	tests/integration/released.sh \
	tests/integration/stand_in.sh \
	tests/integration/tarball.sh \
	tests/integration/targets.sh \
	tests/integration/vetting.sh
TESTS += $(INTEGRATION_TESTS)
EXTRA_DIST += $(INTEGRATION_TESTS) tests/integration/common.sh \
	tests/integration/explain_advice.cu \
	tests/integration/many_sums.cu tests/integration/constant_in_copies.ptx tests/integration/old_version.ptx \
	tests/integration/plans.jq tests/integration/plans.txt tests/released

update-plans: all
	$(SHELL) $(abs_srcdir)/tests/integration/plans.sh --update

.PHONY: update-plans

if HAVE_CMOCKA
check_PROGRAMS += tests/integration/library
TESTS += tests/integration/library
tests_integration_library_CPPFLAGS = $(AM_CPPFLAGS) $(CMOCKA_CFLAGS)
tests_integration_library_LDADD = libptxopt.la $(DEPS_LIBS) $(CMOCKA_LIBS)
endif
