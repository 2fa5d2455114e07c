#include "ir/source.h"

#include <string.h>

enum { EXCERPT_REACH = 100 };

struct LineIndex {
    const Module *module;
    GArray *starts; // uint32_t
};

LineIndex *line_index_new(const Module *module) {
    LineIndex *index = g_new(LineIndex, 1);
    index->module = module;
    index->starts = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t start = 0; start <= module->length;) {
        g_array_append_val(index->starts, start);
        start = (uint32_t)(strchrnul(module->text + start, '\n') - module->text) + 1;
    }
    return index;
}

void line_index_free(LineIndex *index) {
    g_array_unref(index->starts);
    g_free(index);
}

Position source_position(const LineIndex *index, const Location *location, uint32_t offset) {
    // Line 0 marks code that the compiler made up.
    while (location && location->line == 0)
        location = location->inlined_at;
    const char *file =
        location ? g_hash_table_lookup(index->module->files, GUINT_TO_POINTER(location->file))
                 : NULL;
    if (file)
        return (Position){file, location->line, location->column};
    unsigned low = 0, high = index->starts->len;
    while (high - low > 1) {
        unsigned middle = low + (high - low) / 2;
        *(g_array_index(index->starts, uint32_t, middle) <= offset ? &low : &high) = middle;
    }
    return (Position){index->module->path, low + 1,
                      offset - g_array_index(index->starts, uint32_t, low) + 1};
}

char *source_error_text(const Module *module, uint32_t offset, const char *message) {
    g_autoptr(LineIndex) index = line_index_new(module);
    Position at = source_position(index, NULL, offset);
    GString *out = g_string_new(NULL);
    g_string_printf(out, "%s:%u:%u: error: %s\n", at.file, at.line, at.column, message);
    const char *place = module->text + offset, *from = place - MIN(at.column - 1, EXCERPT_REACH);
    for (const char *c = from; c < place + EXCERPT_REACH && (c < place || !strchr("\r\n", *c)); c++)
        g_string_append_c(out, g_ascii_isprint(*c) || *c == '\t' ? *c : '?');
    g_string_append_c(out, '\n');
    for (const char *c = from; c < place; c++)
        g_string_append_c(out, *c == '\t' ? '\t' : ' ');
    g_string_append_c(out, '^');
    return g_string_free(out, FALSE);
}
