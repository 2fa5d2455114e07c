# Code that programs compile while they run.
libruntime_la_SOURCES += \
	runtime/jit/environment.c runtime/jit/environment.h \
	runtime/jit/protocol.h \
	runtime/jit/provenance.c runtime/jit/provenance.h \
	runtime/jit/relay.c runtime/jit/relay.h \
	runtime/jit/sources.c runtime/jit/sources.h

# What the dynamic linker loads into the user's processes.
auditdir = $(privatedir)
audit_LTLIBRARIES = libptxopt-audit.la
libptxopt_audit_la_SOURCES = \
	runtime/jit/audit/audit.c \
	runtime/jit/audit/bytes.c runtime/jit/audit/bytes.h \
	runtime/jit/audit/compilers.h \
	runtime/jit/audit/jobs.c runtime/jit/audit/jobs.h \
	runtime/jit/audit/messages.c runtime/jit/audit/messages.h \
	runtime/jit/audit/nvjitlink.c \
	runtime/jit/audit/nvrtc.c \
	runtime/jit/audit/setup.c runtime/jit/audit/setup.h \
	runtime/jit/audit/triton.c \
	runtime/jit/audit/words.c runtime/jit/audit/words.h \
	runtime/jit/audit/worker.c runtime/jit/audit/worker.h \
	toolchain/write_all.c
libptxopt_audit_la_CFLAGS = $(AM_CFLAGS)
libptxopt_audit_la_LDFLAGS = -module -avoid-version
# A sanitizer's runtime cannot be loaded beside the program's own libc.
$(audit_LTLIBRARIES): override CFLAGS := $(filter-out -fsanitize%,$(CFLAGS))
$(audit_LTLIBRARIES): override LDFLAGS := $(filter-out -fsanitize%,$(LDFLAGS))

BUILT_SOURCES += lib/ptxopt/libptxopt-audit.so
CLEANFILES += lib/ptxopt/libptxopt-audit.so
lib/ptxopt/libptxopt-audit.so:
	$(AM_V_GEN)$(MKDIR_P) $(@D) && ln -sf ../../.libs/$(@F) $@
