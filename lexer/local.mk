librewriter_la_SOURCES += lexer/lexer.h lexer/scanner.l
