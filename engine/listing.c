#include "engine/listing.h"

#include <string.h>

#include "ir/print.h"

typedef struct {
    Listing listing;
    ListedLine current; // an instruction goes on up to the next
    bool line_is_taken; // an instruction has ended on the last line
} Writer;

static void append(Writer *writer, const char *text, size_t begin, size_t end) {
    g_string_append_len(writer->listing.text, text + begin, (gssize)(end - begin));
    const char *rest = text + begin;
    for (const char *newline; (newline = memchr(rest, '\n', (size_t)(text + end - rest)));) {
        g_array_append_val(writer->listing.lines, writer->current);
        writer->line_is_taken = false;
        rest = newline + 1;
    }
    writer->line_is_taken |= memchr(rest, ';', (size_t)(text + end - rest)) != NULL;
}

static void append_code(Writer *writer, const char *text, size_t begin, size_t end,
                        const GArray *placements, int version) {
    for (unsigned i = 0; i < placements->len; i++) {
        Placement placement = g_array_index(placements, Placement, i);
        const Instr *instr = placement.instr;
        if (instr->opcode == OP_DIRECTIVE || placement.position < begin)
            continue;
        append(writer, text, begin, placement.position);
        begin = placement.position;
        if (writer->line_is_taken)
            append(writer, "\n", 0, 1);
        bool matters = type_is_float(instr->mnemonic->type) && !(instr->flags & INSTR_ADDED);
        writer->current =
            (ListedLine){matters ? instr->offset : 0, version, latitude_of(instr), instr->version};
    }
    append(writer, text, begin, end);
}

static void append_function(Writer *writer, const Function *function, bool is_rewrite,
                            int version) {
    g_autoptr(GArray) placements = g_array_new(false, false, sizeof(Placement));
    if (is_rewrite) {
        g_autoptr(GString) text = g_string_new(NULL);
        ir_print_placing(text, function, placements);
        append_code(writer, text->str, 0, text->len, placements, version);
        return;
    }
    FOR_EACH_BLOCK (block, function)
        FOR_EACH_INSTR (instr, block)
            g_array_append_vals(placements, &(Placement){instr, instr->offset}, 1);
    append_code(writer, function->module->text, function->text.begin, function->text.end,
                placements, version);
}

// A function or an extern decides how ptxas links, and a raw operand may name either.
static bool bears_on_others(const Operand *operand) {
    const Symbol *symbol = operand->kind == OPERAND_SYMBOL ? operand->symbol : NULL;
    return operand->kind == OPERAND_TEXT ||
           (symbol &&
            (symbol->is_function || (symbol->is_extern && symbol->space != SPACE_SHARED)));
}

// Debug information may cite a body's labels and locations from outside it.
static bool body_can_go(const Function *kernel) {
    for (unsigned i = 0; i < kernel->marks->len; i++)
        if (g_hash_table_contains(kernel->module->data_names,
                                  g_array_index(kernel->marks, Mark, i).name))
            return false;
    FOR_EACH_BLOCK (block, kernel)
        FOR_EACH_INSTR (instr, block) {
            if (instr->location || instr->opcode == OP_CALL)
                return false;
            for (unsigned i = 0; i < instr->operand_count; i++)
                if (bears_on_others(&instr->operands[i]))
                    return false;
        }
    return !kernel->frozen;
}

// ptxas parses even the kernels that it is not asked to assemble, which can take most of its time.
static void append_hollow(Writer *writer, const Function *kernel) {
    static const char body[] = "\n{\nret;\n}";
    append(writer, kernel->module->text, kernel->header.begin, kernel->header.end);
    append(writer, body, 0, strlen(body));
}

// "#line 500" would renumber what follows; it becomes a comment.
static void disarm_line_directives(GString *text) {
    if (!memchr(text->str, '#', text->len))
        return;
    g_autoptr(GRegex) directive =
        g_regex_new("(^|;)[ \\t]*#", G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
    g_autofree char *disarmed = g_regex_replace(directive, text->str, -1, 0, "\\1//", 0, NULL);
    g_string_assign(text, disarmed);
}

Listing listing_new(const GPtrArray *versions) {
    const Module *module = ((const Function *)versions->pdata[0])->module;
    Writer writer = {.listing = {g_string_sized_new(module->length),
                                 g_array_new(false, true, sizeof(ListedLine))}};
    g_array_set_size(writer.listing.lines, 1);
    size_t copied = 0;
    unsigned next = 0;
    FOR_EACH_IN (Function, function, module->functions) {
        const Function *version = next < versions->len ? versions->pdata[next] : NULL;
        bool is_wanted = version && version->text.begin == function->text.begin;
        bool is_bystander = !is_wanted && function->is_kernel;
        if (is_bystander && !body_can_go(function))
            continue;
        append(&writer, module->text, copied, function->text.begin);
        if (is_bystander)
            append_hollow(&writer, function);
        else
            append_function(&writer, is_wanted ? version : function,
                            is_wanted && version != function, is_wanted ? (int)next : -1);
        next += is_wanted;
        copied = function->text.end;
    }
    append(&writer, module->text, copied, module->length);
    g_array_append_val(writer.listing.lines, writer.current);
    disarm_line_directives(writer.listing.text);
    return writer.listing;
}

void listing_clear(Listing *listing) {
    if (listing->text)
        g_string_free(listing->text, true);
    g_array_unref(listing->lines);
}
