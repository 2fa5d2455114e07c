#include "ir/print.h"

#include <inttypes.h>
#include <string.h>

// Unnamed registers of these types are declared as ranges.
static const struct {
    Type type;
    const char *stem;
} classes[] = {{TYPE_PRED, "p"}, {TYPE_B16, "rs"}, {TYPE_B32, "r"},
               {TYPE_B64, "rd"}, {TYPE_F32, "f"},  {TYPE_F64, "fd"}};
enum { NO_CLASS = G_N_ELEMENTS(classes) };

typedef struct {
    GString *out;
    const Function *function;
    PrintDetail detail;
    const Location *location; // the last one printed
    GHashTable *printed_locations;
    unsigned marks_printed;
    GArray *placements; // may be NULL
} Printer;

static void print_span(GString *out, const Module *module, Span span) {
    g_string_append_len(out, module->text + span.begin, (gssize)(span.end - span.begin));
}

static void print_number(GString *out, int64_t number) {
    char digits[24];
    g_string_append_len(out, digits, g_snprintf(digits, sizeof digits, "%" PRId64, number));
}

static const char *fresh_prefix(Module *module) {
    if (g_once_init_enter(&module->fresh_prefix)) {
        char *prefix = g_strdup("po_");
        bool taken = strstr(module->text, "%po_") || strstr(module->text, "$po_");
        for (unsigned salt = 0; taken; salt++) {
            g_free(prefix);
            prefix = g_strdup_printf("po%x_", g_str_hash(module->text) + salt);
            taken = strstr(module->text, prefix);
        }
        g_once_init_leave(&module->fresh_prefix, prefix);
    }
    return module->fresh_prefix;
}

static unsigned class_of(const Register *reg) {
    Type type = type_is_integer(reg->type) ? type_of_bits(type_bits(reg->type)) : reg->type;
    unsigned index = 0;
    while (index < NO_CLASS && classes[index].type != type)
        index++;
    return index;
}

static void print_fresh(GString *out, const Function *function, char sigil, const char *stem) {
    g_string_append_c(out, sigil);
    g_string_append(out, fresh_prefix(function->module));
    g_string_append(out, stem);
}

static void print_register(GString *out, const Function *function, RegId id) {
    const Register *reg = ir_register(function, id);
    if (reg->name) {
        g_string_append(out, reg->name);
        return;
    }
    unsigned index = class_of(reg);
    print_fresh(out, function, '%', index == NO_CLASS ? "x" : classes[index].stem);
    print_number(out, id);
}

void ir_print_label(GString *out, const Function *function, const Block *block) {
    // A label that debug data names is printed among the marks, wherever its block goes.
    if (block->label && !g_hash_table_contains(function->module->data_names, block->label)) {
        g_string_append(out, block->label);
        return;
    }
    print_fresh(out, function, '$', "L");
    print_number(out, block->id);
}

static void print_leaf(GString *out, const Function *function, const Operand *operand) {
    if (operand->negated)
        g_string_append_c(out, '!');
    switch (operand->kind) {
    case OPERAND_NONE:
        return;
    case OPERAND_INTEGER:
        print_number(out, operand->number);
        return;
    case OPERAND_REGISTER:
        print_register(out, function, operand->reg);
        break;
    case OPERAND_SYMBOL:
        g_string_append(out, operand->symbol->name);
        break;
    case OPERAND_SINK:
        g_string_append_c(out, '_');
        break;
    default:
        g_string_append(out, operand->text);
    }
    if (operand->number) {
        g_string_append_c(out, '+');
        print_number(out, operand->number);
    }
}

static void print_operands(GString *out, const Function *function, const Instr *instr) {
    static const struct {
        const char *open, *between, *close;
    } punctuation[] = {
        [FORM_PLAIN] = {"", "", ""},      [FORM_ADDRESS] = {"[", "", "]"},
        [FORM_VECTOR] = {"{", ", ", "}"}, [FORM_PAIR] = {"", "|", ""},
        [FORM_LIST] = {"(", ", ", ")"},   [FORM_RAW] = {"", "", ""},
    };
    for (unsigned i = 0; i < instr->operand_count; i++) {
        const Operand *operand = &instr->operands[i];
        if (i == 0 || operand[-1].slot != operand->slot) {
            g_string_append(out, i ? ", " : " \t");
            g_string_append(out, punctuation[operand->form].open);
        }
        print_leaf(out, function, operand);
        bool more = i + 1 < instr->operand_count && operand[1].slot == operand->slot;
        g_string_append(out, more ? punctuation[operand->form].between
                                  : punctuation[operand->form].close);
    }
}

static void print_table_name(GString *out, const Function *function, const Block *block) {
    print_fresh(out, function, '$', "T");
    print_number(out, block->id);
}

void ir_print_instr(GString *out, const Function *function, const Instr *instr) {
    if (ir_is_guarded(instr)) {
        g_string_append_c(out, '@');
        print_leaf(out, function, &instr->guard);
        g_string_append_c(out, ' ');
    }
    g_string_append(out, instr->mnemonic->text);
    if (instr->opcode == OP_DIRECTIVE)
        return;
    print_operands(out, function, instr);
    if (instr->opcode == OP_BRA) {
        g_string_append(out, " \t");
        ir_print_label(out, function, instr->block->taken);
    } else if (instr->opcode == OP_BRX) {
        g_string_append(out, ", ");
        print_table_name(out, function, instr->block);
    }
    g_string_append_c(out, ';');
    if (instr->flags & INSTR_UNIFORM)
        g_string_append(out, " // ptxopt: uniform");
}

// ptxas wants each location that `inlined_at` cites to have been printed before.
static void print_location(Printer *printer, const Location *location) {
    if (!location || location == printer->location || printer->detail != PRINT_ALL)
        return;
    printer->location = location;
    g_autoptr(GPtrArray) chain = g_ptr_array_new();
    do {
        g_ptr_array_add(chain, (void *)location);
        g_hash_table_add(printer->printed_locations, (void *)location);
        location = location->inlined_at;
    } while (location && !g_hash_table_contains(printer->printed_locations, location));
    for (unsigned i = chain->len; i--;) {
        g_string_append_c(printer->out, '\t');
        print_span(printer->out, printer->function->module, ((Location *)chain->pdata[i])->text);
        g_string_append_c(printer->out, '\n');
    }
}

// Marks keep their order, and their place among the instructions that have not moved.
static void print_marks_before(Printer *printer, uint32_t offset) {
    const Function *function = printer->function;
    for (; printer->detail == PRINT_ALL && printer->marks_printed < function->marks->len;
         printer->marks_printed++) {
        const Mark *mark = &g_array_index(function->marks, Mark, printer->marks_printed);
        if (mark->offset >= offset)
            break;
        if (g_hash_table_contains(function->module->data_names, mark->name))
            g_string_append_printf(printer->out, "%s:\n", mark->name);
    }
}

static void print_table(GString *out, const Function *function, const Block *block) {
    print_table_name(out, function, block);
    g_string_append(out, ": .branchtargets");
    for (uint32_t i = 0; i < block->table_size; i++) {
        g_string_append(out, i ? ", " : " ");
        ir_print_label(out, function, block->table[i]);
    }
    g_string_append(out, ";\n");
}

static void print_block(Printer *printer, const Block *block, bool labelled) {
    GString *out = printer->out;
    const Function *function = printer->function;
    if (labelled) {
        ir_print_label(out, function, block);
        g_string_append(out, ":\n");
    }
    if (block->pragmas)
        g_string_append(out, block->pragmas);
    if (block->rare)
        g_string_append(out, "\t// ptxopt: rare\n");
    FOR_EACH_INSTR (instr, block) {
        if (instr->opcode != OP_DIRECTIVE || instr->mnemonic->text[0] == '{')
            print_marks_before(printer, instr->offset);
        print_location(printer, instr->location);
        if (instr->opcode == OP_BRX)
            print_table(out, function, block);
        g_string_append_c(out, '\t');
        if (printer->placements)
            g_array_append_vals(printer->placements, &(Placement){instr, out->len}, 1);
        ir_print_instr(out, function, instr);
        g_string_append_c(out, '\n');
    }
    if (block->fallthrough && block->fallthrough != block->next) {
        g_string_append(out, "\tbra.uni \t");
        ir_print_label(out, function, block->fallthrough);
        g_string_append(out, ";\n");
    } else if (!block->fallthrough && block->next &&
               (!ir_terminator(block) || ir_is_guarded(block->last))) {
        g_string_append(out, "\tret;\n"); // it used to run off the function's end
    }
    if (ir_terminator(block))
        g_string_append_c(out, '\n');
}

static void print_declarations(GString *out, const Function *function) {
    for (unsigned i = 0; i < function->declarations->len; i++) {
        g_string_append_c(out, '\t');
        print_span(out, function->module, g_array_index(function->declarations, Span, i));
        g_string_append_c(out, '\n');
    }
    RegId limit[NO_CLASS] = {0};
    for (RegId id = 1; id < function->registers->len; id++) {
        const Register *reg = ir_register(function, id);
        if (reg->name)
            continue;
        unsigned index = class_of(reg);
        if (index < NO_CLASS) {
            limit[index] = id + 1;
            continue;
        }
        if (reg->declared_as)
            g_string_append_printf(out, "\t.reg %s \t", reg->declared_as);
        else
            g_string_append_printf(out, "\t.reg .%s \t", type_name(reg->type));
        print_register(out, function, id);
        g_string_append(out, ";\n");
    }
    for (unsigned index = 0; index < NO_CLASS; index++)
        if (limit[index]) {
            g_string_append_printf(out, "\t.reg .%s \t", type_name(classes[index].type));
            print_fresh(out, function, '%', classes[index].stem);
            g_string_append_printf(out, "<%u>;\n", limit[index]);
        }
    g_string_append_c(out, '\n');
}

static void print_function(GString *out, const Function *function, PrintDetail detail,
                           GArray *placements) {
    print_span(out, function->module, function->header);
    if (function->added_max_registers)
        g_string_append_printf(out, "\n.maxnreg %u", function->added_max_registers);
    g_string_append(out, "\n{\n");
    print_declarations(out, function);

    g_autofree bool *labelled = g_new0(bool, function->block_limit);
    FOR_EACH_BLOCK (block, function)
        FOR_EACH_SUCCESSOR (edge, block)
            if (edge != &block->fallthrough || *edge != block->next)
                labelled[(*edge)->id] = true;
    g_autoptr(GHashTable) printed_locations = g_hash_table_new(NULL, NULL);
    Printer printer = {out, function, detail, NULL, printed_locations, 0, placements};
    FOR_EACH_BLOCK (block, function)
        print_block(&printer, block, labelled[block->id] || (function->frozen && block->label));
    print_marks_before(&printer, UINT32_MAX);
    g_string_append_c(out, '}');
}

void ir_print_function(GString *out, const Function *function, PrintDetail detail) {
    print_function(out, function, detail, NULL);
}

void ir_print_placing(GString *out, const Function *function, GArray *placements) {
    print_function(out, function, PRINT_ALL, placements);
}

void ir_print_module(GString *out, const Module *module, const GPtrArray *replacements) {
    uint32_t copied = 0;
    if (replacements)
        FOR_EACH_IN (Function, function, replacements) {
            print_span(out, module, (Span){copied, function->text.begin});
            ir_print_function(out, function, PRINT_ALL);
            copied = function->text.end;
        }
    print_span(out, module, (Span){copied, (uint32_t)module->length});
}

// The function at `functions[*next]` if it starts at `offset`.
static const Function *take_function(const GPtrArray *functions, unsigned *next, uint32_t offset) {
    if (!functions || *next == functions->len ||
        ((Function *)functions->pdata[*next])->text.begin != offset)
        return NULL;
    return functions->pdata[(*next)++];
}

void ir_reprint_module(GString *out, const Module *module, const GPtrArray *replacements) {
    unsigned next_original = 0, next_replacement = 0;
    for (unsigned i = 0; i < module->statements->len; i++) {
        Span span = g_array_index(module->statements, Span, i);
        const Function *original = take_function(module->functions, &next_original, span.begin);
        const Function *replacement = take_function(replacements, &next_replacement, span.begin);
        if (original)
            ir_print_function(out, replacement ? replacement : original, PRINT_ALL);
        else
            print_span(out, module, span);
        g_string_append_c(out, '\n');
    }
}
