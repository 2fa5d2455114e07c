AM_YFLAGS = -d -Wall -Wno-yacc
BUILT_SOURCES += parser/grammar.h
librewriter_la_SOURCES += \
	parser/body.c \
	parser/declare.c \
	parser/grammar.y \
	parser/operands.c \
	parser/parse.c parser/parse.h \
	parser/scope.c parser/scope.h \
	parser/state.h
