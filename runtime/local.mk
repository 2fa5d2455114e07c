# Everything that runs kernels. It loads the driver when it is first used.
noinst_LTLIBRARIES += libruntime.la
libruntime_la_SOURCES = \
	runtime/capture/capture.c runtime/capture/capture.h \
	runtime/capture/gather.c \
	runtime/capture/journal.c runtime/capture/journal.h \
	runtime/capture/scratch.c runtime/capture/scratch.h \
	runtime/launch/element.c runtime/launch/element.h \
	runtime/launch/launch.c runtime/launch/launch.h \
	runtime/launch/launch_file.c runtime/launch/launch_file.h \
	runtime/replay/addresses.c runtime/replay/addresses.h \
	runtime/replay/channel.c runtime/replay/channel.h \
	runtime/replay/compare.c runtime/replay/compare.h \
	runtime/replay/driver.c runtime/replay/driver.h \
	runtime/replay/gpu.c runtime/replay/gpu.h \
	runtime/replay/loaded.c runtime/replay/loaded.h \
	runtime/replay/replay.c runtime/replay/replay.h runtime/replay/replay_state.h \
	runtime/replay/statistics.c runtime/replay/statistics.h \
	runtime/replay/version.c \
	runtime/replay/worker.c runtime/replay/worker.h \
	runtime/replay/worker_child.c \
	runtime/tune/as_built.c \
	runtime/tune/finals.c runtime/tune/finals.h \
	runtime/tune/instrument.c runtime/tune/instrument.h \
	runtime/tune/integer_sums.c runtime/tune/integer_sums.h \
	runtime/tune/moves.c runtime/tune/moves.h \
	runtime/tune/preparation.c \
	runtime/tune/referee.c runtime/tune/referee.h \
	runtime/tune/runnable.c runtime/tune/runnable.h \
	runtime/tune/search.c runtime/tune/search.h \
	runtime/tune/seen.c runtime/tune/seen.h \
	runtime/tune/standings.c runtime/tune/standings.h \
	runtime/tune/tuner.c runtime/tune/tuner.h runtime/tune/tuner_state.h \
	runtime/tune/versions.c runtime/tune/versions.h \
	runtime/tune/weakening.c runtime/tune/weakening.h \
	runtime/tune/workshop.c runtime/tune/workshop.h
libruntime_la_LIBADD = -ldl

# What the driver loads into the user's program to capture its launches.
if HAVE_CUPTI
private_LTLIBRARIES = libptxopt-capture.la
libptxopt_capture_la_SOURCES = \
	runtime/capture/census.c runtime/capture/census.h \
	runtime/capture/graphs.c runtime/capture/graphs.h \
	runtime/capture/hooks.c runtime/capture/hooks.h \
	runtime/capture/injection.c \
	runtime/capture/modules.c runtime/capture/modules.h \
	runtime/capture/pointers.c runtime/capture/pointers.h \
	runtime/capture/recorder.c runtime/capture/recorder.h \
	runtime/capture/request.c runtime/capture/request.h \
	runtime/capture/snapshot.c runtime/capture/snapshot.h \
	runtime/capture/store.c runtime/capture/store.h \
	runtime/capture/variables.c runtime/capture/variables.h
libptxopt_capture_la_CPPFLAGS = $(AM_CPPFLAGS) $(CUPTI_CPPFLAGS)
libptxopt_capture_la_LIBADD = libruntime.la librewriter.la
libptxopt_capture_la_LDFLAGS = -module -avoid-version -Wl,--gc-sections \
	-export-symbols-regex '^InitializeInjection$$'

BUILT_SOURCES += lib/ptxopt/libptxopt-capture.so
CLEANFILES += lib/ptxopt/libptxopt-capture.so
lib/ptxopt/libptxopt-capture.so:
	$(AM_V_GEN)$(MKDIR_P) $(@D) && ln -sf ../../.libs/$(@F) $@
endif
