// The section holds, as little-endian words, each kernel's name and text with a NUL after either.
#include "engine/originals.h"

#include <inttypes.h>
#include <string.h>

#include "parser/parse.h"

#define SECTION_HEAD ".section .debug_ptxopt_originals"
enum { WORD = sizeof(uint64_t), WORDS_A_LINE = 16 };

static const char *text_of(const Function *function) {
    return function->module->text + function->text.begin;
}

static void append_section(GString *text, GString *data) {
    while (data->len % WORD)
        g_string_append_c(data, '\0');
    g_string_append(text, "\n" SECTION_HEAD "\n{");
    for (size_t i = 0; i < data->len / WORD; i++) {
        uint64_t word = 0;
        memcpy(&word, data->str + i * WORD, WORD);
        g_string_append_printf(text, "%s0x%" PRIx64, i % WORDS_A_LINE ? "," : "\n.b64 ", word);
    }
    g_string_append(text, "\n}\n");
}

void originals_append(GString *text, const Module *module) {
    g_autoptr(Module) rewritten = parse_text(module->path, text->str, text->len, NULL);
    if (!rewritten || strstr(text->str, SECTION_HEAD))
        return;
    g_autoptr(GString) data = g_string_new(NULL);
    for (unsigned i = 0; i < module->functions->len; i++) {
        const Function *before = module->functions->pdata[i];
        const Function *after = rewritten->functions->pdata[i];
        if (ir_text_bytes(before) == ir_text_bytes(after) &&
            memcmp(text_of(before), text_of(after), ir_text_bytes(before)) == 0)
            continue;
        g_string_append_len(data, before->name, (gssize)strlen(before->name) + 1);
        g_string_append_c(g_string_append_len(data, text_of(before), (gssize)ir_text_bytes(before)),
                          '\0');
    }
    if (data->len)
        append_section(text, data);
}

static GString *read_section(const char *section) {
    GString *data = g_string_new(NULL);
    for (char *at = strpbrk(section + strlen(SECTION_HEAD), "x}"); at && *at == 'x';
         at = strpbrk(at, "x}")) {
        uint64_t word = g_ascii_strtoull(at + 1, NULL, 16);
        g_string_append_len(data, (const char *)&word, WORD);
        at++;
    }
    return data;
}

// Name -> text, both within `data`.
static GHashTable *index_kernels(const GString *data) {
    GHashTable *texts = g_hash_table_new(g_str_hash, g_str_equal);
    for (char *name = data->str, *end = data->str + data->len; name < end && *name;) {
        char *text = MIN(name + strlen(name) + 1, end);
        g_hash_table_insert(texts, name, text);
        name = text + strlen(text) + 1;
    }
    return texts;
}

Module *originals_parse(const char *path, const char *text, size_t length, GError **error) {
    const char *section = memmem(text, length, SECTION_HEAD, strlen(SECTION_HEAD));
    if (!section)
        return parse_text(path, text, length, error);
    g_autoptr(Module) rewritten = parse_text(path, text, (size_t)(section - text), error);
    if (!rewritten)
        return NULL;
    g_autofree char *tail = g_strndup(section, length - (size_t)(section - text));
    g_autoptr(GString) data = read_section(tail);
    g_autoptr(GHashTable) texts = index_kernels(data);
    g_autoptr(GString) restored = g_string_new(NULL);
    size_t copied = 0;
    FOR_EACH_IN (Function, function, rewritten->functions) {
        const char *original = g_hash_table_lookup(texts, function->name);
        if (!original)
            continue;
        g_string_append_len(restored, rewritten->text + copied,
                            (gssize)(function->text.begin - copied));
        g_string_append(restored, original);
        copied = function->text.end;
    }
    g_string_append(restored, rewritten->text + copied);
    return parse_text(path, restored->str, restored->len, error);
}
