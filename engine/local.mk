librewriter_la_SOURCES += \
	engine/assay.c engine/assay.h \
	engine/fingerprint.c engine/fingerprint.h \
	engine/formats/pack.c engine/formats/pack.h \
	engine/formats/profile.c engine/formats/profile.h \
	engine/formats/stored.c engine/formats/stored.h \
	engine/formats/tuning.c engine/formats/tuning.h \
	engine/formats/tuning_versions.c engine/formats/tuning_versions.h \
	engine/gpus.c engine/gpus.h \
	engine/listing.c engine/listing.h \
	engine/messages.c engine/messages.h \
	engine/names.c engine/names.h \
	engine/orders.c engine/orders.h \
	engine/originals.c engine/originals.h \
	engine/parallel.c engine/parallel.h \
	engine/rewrite.c engine/rewrite.h \
	engine/settings.c engine/settings.h \
	engine/vet.c engine/vet.h

lib_LTLIBRARIES += libptxopt.la
libptxopt_la_SOURCES = engine/api.c
libptxopt_la_LIBADD = librewriter.la
libptxopt_la_LDFLAGS = -version-info 0:1:0 -export-symbols-regex '^ptxopt_'
