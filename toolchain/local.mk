librewriter_la_SOURCES += \
	toolchain/cubin.c toolchain/cubin.h \
	toolchain/locate.c toolchain/locate.h \
	toolchain/ptxas.c toolchain/ptxas.h
