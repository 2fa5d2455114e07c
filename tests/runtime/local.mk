RUNTIME_SHELL_TESTS = \
	tests/runtime/gpu_capture.sh \
	tests/runtime/gpu_check.sh \
	tests/runtime/gpu_program.sh \
	tests/runtime/gpu_traps.sh \
	tests/runtime/gpu_triton.sh \
	tests/runtime/mock_capture.sh \
	tests/runtime/mock_check.sh \
	tests/runtime/mock_namesakes.sh \
	tests/runtime/mock_program.sh \
	tests/runtime/mock_released.sh \
	tests/runtime/mock_tune.sh
TESTS += $(RUNTIME_SHELL_TESTS)
EXTRA_DIST += $(RUNTIME_SHELL_TESTS) tests/runtime/common.sh tests/runtime/mock-ptxas \
	tests/runtime/count.json tests/runtime/count.ptx tests/runtime/trap.json \
	tests/runtime/scratch_file.h tests/runtime/launches.cu tests/runtime/triton_program.py \
	tests/runtime/project

if HAVE_CMOCKA
RUNTIME_UNIT_TESTS = \
	tests/runtime/compare_test \
	tests/runtime/versions_test \
	tests/runtime/launch_test \
	tests/runtime/profile_test \
	tests/runtime/program_test \
	tests/runtime/ptxas_test \
	tests/runtime/search_test \
	tests/runtime/tuning_test
check_PROGRAMS += $(RUNTIME_UNIT_TESTS)
TESTS += $(RUNTIME_UNIT_TESTS)
tests_runtime_compare_test_LDADD = $(ORACLE_LIBS)
tests_runtime_launch_test_LDADD = $(ORACLE_LIBS)
tests_runtime_profile_test_LDADD = $(ORACLE_LIBS)
tests_runtime_program_test_LDADD = $(ORACLE_LIBS)
tests_runtime_ptxas_test_LDADD = $(ORACLE_LIBS)
tests_runtime_search_test_LDADD = $(ORACLE_LIBS)
tests_runtime_tuning_test_LDADD = $(ORACLE_LIBS)
tests_runtime_versions_test_LDADD = $(ORACLE_LIBS)

if HAVE_CUPTI
check_LTLIBRARIES += tests/runtime/libmock.la
tests_runtime_libmock_la_SOURCES = tests/runtime/mock_cupti.c tests/runtime/mock_driver.c \
	tests/runtime/mock_driver.h tests/runtime/mock_graphs.c runtime/tune/versions.c
tests_runtime_libmock_la_CPPFLAGS = $(ORACLE_CPPFLAGS) $(CUPTI_CPPFLAGS)
tests_runtime_libmock_la_LIBADD = tests/liboracle.la librewriter.la $(CMOCKA_LIBS)
tests_runtime_libmock_la_LDFLAGS = -avoid-version -rpath /nowhere

check_PROGRAMS += tests/runtime/mock_program
tests_runtime_mock_program_CPPFLAGS = $(AM_CPPFLAGS) $(CUPTI_CPPFLAGS)
tests_runtime_mock_program_LDADD = tests/runtime/libmock.la libruntime.la librewriter.la
tests_runtime_mock_program_LDFLAGS = -no-install
endif
endif
