librewriter_la_SOURCES += engine/names.c engine/names.h
