librewriter_la_SOURCES += engine/names.c engine/names.h
librewriter_la_SOURCES += \
	engine/fingerprint.c engine/fingerprint.h \
	engine/profile.c engine/profile.h \
	engine/stored.c engine/stored.h \
	engine/tuning.c engine/tuning.h
librewriter_la_SOURCES += engine/settings.c engine/settings.h engine/messages.c engine/messages.h
librewriter_la_SOURCES += engine/rewrite.c engine/rewrite.h
librewriter_la_SOURCES += \
	engine/assay.c engine/assay.h \
	engine/gpus.c engine/gpus.h \
	engine/listing.c engine/listing.h \
	engine/vet.c engine/vet.h

lib_LTLIBRARIES += libptxopt.la
libptxopt_la_SOURCES = engine/api.c
libptxopt_la_LIBADD = librewriter.la
libptxopt_la_LDFLAGS = -version-info 0:0:0 -export-symbols-regex '^ptxopt_'
