librewriter_la_SOURCES += \
	toolchain/cubin.c toolchain/cubin.h \
	toolchain/dry_run.c toolchain/dry_run.h \
	toolchain/elf.c toolchain/elf.h \
	toolchain/fatbin.c toolchain/fatbin.h \
	toolchain/line_table.c toolchain/line_table.h \
	toolchain/locate.c toolchain/locate.h \
	toolchain/machine_code.c toolchain/machine_code.h \
	toolchain/nvcc_options.c toolchain/nvcc_options.h \
	toolchain/occupancy_queries.c toolchain/occupancy_queries.h \
	toolchain/options_file.c toolchain/options_file.h \
	toolchain/process.c toolchain/process.h \
	toolchain/ptxas.c toolchain/ptxas.h \
	toolchain/ptxas_command.c toolchain/ptxas_command.h \
	toolchain/ptxas_report.c toolchain/ptxas_report.h \
	toolchain/write_all.c toolchain/write_all.h
