JIT_TESTS = \
	tests/jit/gpu_python.sh \
	tests/jit/libraries.sh \
	tests/jit/ptxas.sh \
	tests/jit/run.sh \
	tests/jit/triton.sh
TESTS += $(JIT_TESTS)
EXTRA_DIST += $(JIT_TESTS) tests/jit/common.sh tests/jit/compile.c tests/jit/kernels.py

# It lies beside ptxopt, so that it finds the audit library as ptxopt does.
check_PROGRAMS += jit-recorded
jit_recorded_SOURCES = tests/jit/recorded.c
jit_recorded_LDADD = libcli.la
