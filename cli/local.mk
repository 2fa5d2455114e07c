# The commands, apart from main(), so that tests can link them.
noinst_LTLIBRARIES += libcli.la
libcli_la_SOURCES = cli/commands.h cli/arguments.c cli/output.c
libcli_la_LIBADD = librewriter.la
