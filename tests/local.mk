EXTRA_DIST += tests/differential/fusion.sh tests/differential/gpu.sh tests/mutate \
	tests/exposure.cu tests/passes tests/ptx \
	tests/generator/collectives.rules tests/generator/copies.rules tests/generator/floats.rules \
	tests/generator/flow.rules tests/generator/kernel.rules tests/generator/loops.rules \
	tests/generator/cells.rules tests/generator/divisions.rules tests/generator/launches.rules \
	tests/generator/likeness.rules \
	tests/generator/memory.rules tests/generator/values.rules tests/generator/waits.rules

# tests/fuzz/run builds it, with clang.
EXTRA_DIST += tests/fuzz/run
EXTRA_PROGRAMS = tests/fuzzer
tests_fuzzer_SOURCES = tests/fuzz/target.c
tests_fuzzer_LDADD = librewriter.la
tests_fuzzer_LDFLAGS = -Xcompiler -fsanitize=fuzzer

ORACLE_CPPFLAGS = $(AM_CPPFLAGS) $(CMOCKA_CFLAGS) -DTEST_ROOT='"$(abs_top_srcdir)"'
ORACLE_LIBS = tests/liboracle.la libruntime.la librewriter.la $(CMOCKA_LIBS)

if HAVE_CMOCKA
check_LTLIBRARIES = tests/liboracle.la
tests_liboracle_la_CPPFLAGS = $(ORACLE_CPPFLAGS)
tests_liboracle_la_SOURCES = \
	tests/generator/expand.c \
	tests/generator/generator.c tests/generator/generator.h \
	tests/generator/grammar.c tests/generator/grammar.h \
	tests/interpreter/collectives.c \
	tests/interpreter/decode.c \
	tests/interpreter/floats.c \
	tests/interpreter/folding.c \
	tests/interpreter/form.c \
	tests/interpreter/fusion.c \
	tests/interpreter/integers.c \
	tests/interpreter/interpreter.h \
	tests/interpreter/launch.c \
	tests/interpreter/machine.h \
	tests/interpreter/matrices.c \
	tests/interpreter/memory.c \
	tests/interpreter/order.c \
	tests/interpreter/program.h \
	tests/interpreter/traffic.c \
	tests/interpreter/trial.c \
	tests/interpreter/warp.c \
	tests/support/facts.c tests/support/facts.h \
	tests/support/files.c tests/support/files.h \
	tests/support/judge.c tests/support/judge.h \
	tests/support/unit.c tests/support/unit.h

ORACLE_TESTS = tests/analysis_test tests/assay_test tests/corpus_test tests/differential_test \
	tests/examples_test tests/exposure_test tests/features_test tests/interpreter_test \
	tests/parser_test tests/passes_test tests/respell_test tests/simplify_test tests/threads_test \
	tests/launch_guard_test tests/traps_test
if HAVE_CUPTI
ORACLE_TESTS += tests/occupancy_test
tests_occupancy_test_CPPFLAGS = $(AM_CPPFLAGS) $(CUPTI_CPPFLAGS)
tests_occupancy_test_LDADD = $(ORACLE_LIBS)
endif
check_PROGRAMS += $(ORACLE_TESTS)
TESTS += $(ORACLE_TESTS) tests/differential/fusion.sh tests/differential/gpu.sh

tests_analysis_test_LDADD = $(ORACLE_LIBS)
tests_assay_test_LDADD = $(ORACLE_LIBS)
tests_corpus_test_LDADD = $(ORACLE_LIBS)
tests_examples_test_LDADD = $(ORACLE_LIBS)
tests_exposure_test_LDADD = $(ORACLE_LIBS)
tests_features_test_LDADD = $(ORACLE_LIBS)
tests_interpreter_test_LDADD = $(ORACLE_LIBS)
tests_launch_guard_test_LDADD = $(ORACLE_LIBS)
tests_parser_test_LDADD = $(ORACLE_LIBS)
tests_passes_test_LDADD = $(ORACLE_LIBS)
tests_respell_test_LDADD = $(ORACLE_LIBS)
tests_simplify_test_LDADD = $(ORACLE_LIBS)
tests_threads_test_LDADD = $(ORACLE_LIBS)
tests_traps_test_LDADD = $(ORACLE_LIBS)
tests_differential_test_LDADD = $(ORACLE_LIBS)
tests_differential_test_SOURCES = \
	tests/differential/campaign.c \
	tests/differential/differential.h \
	tests/differential/fusion.c \
	tests/differential/gpu.c \
	tests/differential/interpreted.c \
	tests/differential/main.c \
	tests/differential/reduce.c
endif

TESTS += tests/gpu/exact_divisions.sh tests/gpu/exact_fast_paths.sh tests/gpu/faults.sh
EXTRA_DIST += tests/gpu

include tests/runtime/local.mk
include tests/integration/local.mk
