# Everything that runs kernels. It loads the driver when it is first used.
noinst_LTLIBRARIES += libruntime.la
libruntime_la_SOURCES = \
	runtime/addresses.c runtime/addresses.h \
	runtime/compare.c runtime/compare.h \
	runtime/driver.c runtime/driver.h \
	runtime/element.c runtime/element.h \
	runtime/gpu.c runtime/gpu.h \
	runtime/launch.c runtime/launch.h \
	runtime/launch_file.c runtime/launch_file.h \
	runtime/replay.c runtime/replay.h \
	runtime/statistics.c runtime/statistics.h
libruntime_la_LIBADD = -ldl
