// Reads the input, runs the grammar, and handles module-level directives.
#include "ir/arena.h"
#include "ir/source.h"
#include "parser/grammar.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

G_DEFINE_QUARK(ptxopt - parse - error, parse_error)

enum { SCANNER_PADDING = 2, READ_BYTES = 1 << 16, LONGEST_QUOTE = 40 };

void parser_fail(Parser *parser, uint32_t offset, const char *format, ...) {
    if (parser->problem)
        return;
    va_list arguments;
    va_start(arguments, format);
    parser->problem = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    parser->problem_offset = offset;
}

void parser_unexpected(Parser *parser, bool at_end, const char *expected) {
    Span token = parser->token;
    if (!parser->module->statements->len)
        parser_fail(parser, token.begin,
                    "this is not PTX, which starts with .version; "
                    "if it is CUDA source, compile it with nvcc -ptx");
    else if (at_end)
        parser_fail(parser, token.end, "unexpected end of file; is it truncated?");
    else
        parser_fail(parser, token.begin, "unexpected '%.*s'%s%s", LONGEST_QUOTE,
                    parser_peek(parser, token), *expected ? "; expected " : "", expected);
}

void parser_append(const Parser *parser, GString *out, Span span) {
    g_string_append_len(out, parser->module->text + span.begin, (gssize)(span.end - span.begin));
}

const char *parser_peek(Parser *parser, Span span) {
    size_t length = span.end - span.begin;
    GString *scratch = parser->scratch;
    if (scratch->allocated_len <= length)
        g_string_set_size(scratch, length);
    memcpy(scratch->str, parser->module->text + span.begin, length);
    scratch->str[scratch->len = length] = '\0';
    return scratch->str;
}

const char *parser_keep(Parser *parser, Span span) {
    return arena_string(&parser->module->arena, parser->module->text + span.begin,
                        span.end - span.begin);
}

uint64_t parser_integer(Parser *parser, Span span) {
    const char *text = parser_peek(parser, span);
    bool binary = g_ascii_tolower(text[1]) == 'b';
    char *end = NULL;
    errno = 0;
    uint64_t number = strtoull(binary ? text + 2 : text, &end, binary ? 2 : 0);
    if (errno || (*end && *end != 'U'))
        parser_fail(parser, span.begin, "'%.*s' is not a 64-bit integer", LONGEST_QUOTE, text);
    return number;
}

bool parser_says_nounroll(Parser *parser, Span pragma) {
    return strstr(parser_peek(parser, pragma), "\"nounroll\"");
}

void parser_statement(Parser *parser, Span span) {
    g_array_append_val(parser->module->statements, span);
}

void parser_version(Parser *parser, Span number) {
    char *minor = NULL;
    unsigned major = (unsigned)strtoul(parser_peek(parser, number), &minor, 10);
    parser->module->version =
        major * 10 + (*minor ? (unsigned)MIN(strtoul(minor + 1, NULL, 10), 9) : 0);
}

void parser_target(Parser *parser, Span name) {
    const char *text = parser_keep(parser, name);
    parser->module->debug |= !strcmp(text, "debug");
    if (g_str_has_prefix(text, "sm_") || g_str_has_prefix(text, "compute_")) {
        parser->module->target = text;
        parser->module->sm = (unsigned)strtoul(strchr(text, '_') + 1, NULL, 10);
    }
}

void parser_file(Parser *parser, Span index, Span name) {
    unsigned number = (unsigned)parser_integer(parser, index);
    const char *path = parser_peek(parser, (Span){name.begin + 1, name.end - 1});
    // nvcc writes what is not ASCII as octal escapes; g_strcompress objects to a last backslash.
    g_autofree char *unescaped =
        g_str_has_suffix(path, "\\") ? g_strdup(path) : g_strcompress(path);
    g_hash_table_insert(parser->module->files, GUINT_TO_POINTER(number),
                        g_utf8_make_valid(unescaped, -1));
}

static guint location_hash(const void *key) {
    const Location *location = key;
    return (location->file * 8191 + location->line) * 131 + location->column;
}

static gboolean location_equal(const void *left, const void *right) {
    const Location *a = left, *b = right;
    return a->file == b->file && a->line == b->line && a->column == b->column;
}

static Location read_place(Parser *parser, const Span *numbers) {
    return (Location){.file = (unsigned)parser_integer(parser, numbers[0]),
                      .line = (unsigned)parser_integer(parser, numbers[1]),
                      .column = (unsigned)parser_integer(parser, numbers[2])};
}

void parser_location(Parser *parser, Span text, const Span *place, const Span *inlined_at) {
    Location *location = ARENA_NEW(&parser->module->arena, Location, 1);
    *location = read_place(parser, place);
    location->text = text;
    if (inlined_at) {
        Location caller = read_place(parser, inlined_at);
        location->inlined_at = g_hash_table_lookup(parser->locations, &caller);
    }
    g_hash_table_add(parser->locations, location);
    parser->location = location;
}

void parser_data_name(Parser *parser, Span name) {
    GHashTable *names = parser->module->data_names;
    if (parser->in_section && !g_hash_table_contains(names, parser_peek(parser, name)))
        g_hash_table_add(names, (char *)parser_keep(parser, name));
}

static bool run_grammar(Module *module, GError **error) {
    Parser parser = {
        .module = module,
        .lexer = {.max_depth = PARSE_MAX_NESTING},
        .scopes = scopes_new(),
        .scratch = g_string_new(NULL),
        .locations = g_hash_table_new(location_hash, location_equal),
        .declared = g_ptr_array_new(),
        .mnemonic = g_string_new(NULL),
        .leaves = g_array_new(FALSE, FALSE, sizeof(Leaf)),
        .operands = g_array_new(FALSE, FALSE, sizeof(Operand)),
    };
    parser.scanner = lexer_open(&parser.lexer, module->text, module->length);
    ptx_parse(&parser);
    lexer_close(parser.scanner);
    if (!module->target)
        parser_fail(&parser, parser.token.end, "there is no .target; is the file truncated?");
    g_autofree char *problem = parser.problem;
    if (problem) {
        g_autofree char *text = source_error_text(module, parser.problem_offset, problem);
        g_set_error_literal(error, PARSE_ERROR, 0, text);
    }
    g_clear_pointer(&parser.body, body_free);
    ir_function_free(parser.function);
    scopes_free(parser.scopes);
    g_string_free(parser.scratch, TRUE);
    g_hash_table_unref(parser.locations);
    g_ptr_array_unref(parser.declared);
    g_string_free(parser.mnemonic, TRUE);
    g_array_unref(parser.leaves);
    g_array_unref(parser.operands);
    return !problem;
}

static Module *refuse(const char *path, const char *why, GError **error) {
    g_set_error(error, PARSE_ERROR, 0, "%s: error: %s", path, why);
    return NULL;
}

static Module *refuse_size(const char *path, GError **error) {
    return refuse(path, "the input is larger than the limit of 1 GiB", error);
}

// Why these bytes cannot be PTX, or NULL.
static const char *identify(const char *text, size_t length) {
    static const struct {
        const char *magic, *verdict;
    } formats[] = {
        {"\177ELF", "this is a cubin or an object file, not PTX; use nvcc -ptx"},
        {"\x50\xED\x55\xBA", "this is a fatbin, not PTX; use nvcc -ptx or cuobjdump -ptx"},
        {"\xFF\xFE", "this is UTF-16 text; save it as UTF-8"},
        {"\xFE\xFF", "this is UTF-16 text; save it as UTF-8"},
    };
    if (length == 0)
        return "the file is empty";
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        if (g_str_has_prefix(text, formats[i].magic))
            return formats[i].verdict;
    return memchr(text, '\0', length) ? "this holds NUL bytes: it is binary data or UTF-16, not PTX"
                                      : NULL;
}

// Takes `text`, which has room for the scanner's padding.
static Module *parse_owned(const char *path, char *text, size_t length, GError **error) {
    static const char bom[] = "\xEF\xBB\xBF";
    while (length && text[length - 1] == '\0')
        length--;
    memset(text + length, 0, SCANNER_PADDING);
    if (g_str_has_prefix(text, bom)) {
        length -= strlen(bom);
        memmove(text, text + strlen(bom), length + SCANNER_PADDING);
    }
    g_autoptr(Module) module = ir_module_new(path, text, length);
    const char *verdict = identify(text, length);
    if (verdict)
        return refuse(path, verdict, error);
    return run_grammar(module, error) ? g_steal_pointer(&module) : NULL;
}

Module *parse_text(const char *path, const char *text, size_t length, GError **error) {
    if (length > PARSE_MAX_BYTES)
        return refuse_size(path, error);
    char *copy = g_malloc(length + SCANNER_PADDING);
    if (length)
        memcpy(copy, text, length);
    return parse_owned(path, copy, length, error);
}

// Not g_file_get_contents, which would follow an endless pipe until memory ran out.
static Module *parse_descriptor(const char *path, int descriptor, GError **error) {
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return refuse(path, g_strerror(errno), error);
    if ((size_t)status.st_size > PARSE_MAX_BYTES)
        return refuse_size(path, error);
    size_t length = 0, room = (size_t)status.st_size + READ_BYTES;
    g_autofree char *text = g_malloc(room + SCANNER_PADDING);
    for (ssize_t got; (got = read(descriptor, text + length, room - length)) != 0;) {
        if (got < 0 && errno != EINTR)
            return refuse(path, g_strerror(errno), error);
        length += (size_t)MAX(got, 0);
        if (length > PARSE_MAX_BYTES)
            return refuse_size(path, error);
        if (length == room) {
            room = MIN(room * 2, PARSE_MAX_BYTES + 1);
            text = g_realloc(text, room + SCANNER_PADDING);
        }
    }
    return parse_owned(path, g_steal_pointer(&text), length, error);
}

Module *parse_file(const char *path, GError **error) {
    if (!strcmp(path, "-"))
        return parse_descriptor("<stdin>", STDIN_FILENO, error);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return refuse(path, g_strerror(errno), error);
    Module *module = parse_descriptor(path, descriptor, error);
    close(descriptor);
    return module;
}
