# Everything that runs kernels. It loads the driver when it is first used.
noinst_LTLIBRARIES += libruntime.la
libruntime_la_SOURCES = \
	runtime/addresses.c runtime/addresses.h \
	runtime/capture.c runtime/capture.h \
	runtime/channel.c runtime/channel.h \
	runtime/compare.c runtime/compare.h \
	runtime/driver.c runtime/driver.h \
	runtime/element.c runtime/element.h \
	runtime/gpu.c runtime/gpu.h \
	runtime/instrument.c runtime/instrument.h \
	runtime/launch.c runtime/launch.h \
	runtime/launch_file.c runtime/launch_file.h \
	runtime/replay.c runtime/replay.h \
	runtime/search.c runtime/search.h \
	runtime/statistics.c runtime/statistics.h \
	runtime/tuner.c runtime/tuner.h \
	runtime/worker.c runtime/worker.h \
	runtime/worker_child.c
libruntime_la_LIBADD = -ldl

# What the driver loads into the user's program to capture its launches.
if HAVE_CUPTI
private_LTLIBRARIES = libptxopt-capture.la
libptxopt_capture_la_SOURCES = \
	runtime/inject/hooks.c \
	runtime/inject/recorder.c runtime/inject/recorder.h \
	runtime/inject/snapshot.c runtime/inject/snapshot.h
libptxopt_capture_la_CPPFLAGS = $(AM_CPPFLAGS) $(CUPTI_CPPFLAGS)
libptxopt_capture_la_LIBADD = libruntime.la librewriter.la
libptxopt_capture_la_LDFLAGS = -module -avoid-version -Wl,--gc-sections \
	-export-symbols-regex '^InitializeInjection$$'

BUILT_SOURCES += lib/ptxopt/libptxopt-capture.so
CLEANFILES += lib/ptxopt/libptxopt-capture.so
lib/ptxopt/libptxopt-capture.so:
	$(AM_V_GEN)$(MKDIR_P) $(@D) && ln -sf ../../.libs/$(@F) $@
endif
