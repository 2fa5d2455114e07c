librewriter_la_SOURCES += \
	toolchain/cubin.c toolchain/cubin.h \
	toolchain/dry_run.c toolchain/dry_run.h \
	toolchain/ptxas_command.c toolchain/ptxas_command.h \
	toolchain/locate.c toolchain/locate.h \
	toolchain/ptxas.c toolchain/ptxas.h
