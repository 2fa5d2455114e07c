librewriter_la_SOURCES += \
	ir/arena.c ir/arena.h \
	ir/build.c ir/build.h \
	ir/function.c ir/instr.c ir/module.c ir/ir.h \
	ir/mnemonic.c ir/mnemonic.h ir/opcodes.def \
	ir/print.c ir/print.h \
	ir/source.c ir/source.h \
	ir/special.c ir/special.h \
	ir/verify.c ir/verify.h
