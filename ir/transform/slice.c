#include "ir/transform/slice.h"

#include "ir/analysis/alias.h"
#include "ir/analysis/computations.h"

typedef struct {
    Instr *instr;
    unsigned depth, order;
    bool kept;
} Entry;

struct Slice {
    Block code;
    Builder builder;
    GHashTable *equal;       // Instr, by what it computes
    GHashTable *entries;     // Instr -> Entry
    GHashTable *definitions; // RegId -> Entry
    const Instr *indexed;    // the last that has an entry
    GPtrArray *kept;         // Entry
};

Slice *slice_new(Function *function, const Instr *origin) {
    Slice *slice = g_new0(Slice, 1);
    slice->builder = (Builder){function, &slice->code, NULL, origin};
    slice->equal = computations_new();
    slice->entries = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    slice->definitions = g_hash_table_new(NULL, NULL);
    slice->kept = g_ptr_array_new();
    return slice;
}

void slice_free(Slice *slice) {
    g_hash_table_unref(slice->equal);
    g_hash_table_unref(slice->entries);
    g_hash_table_unref(slice->definitions);
    g_ptr_array_unref(slice->kept);
    g_free(slice);
}

const Builder *slice_builder(const Slice *slice) {
    return &slice->builder;
}

static bool same_result_types(const Function *function, const Instr *a, const Instr *b) {
    FOR_EACH_WRITE (result, a)
        if (ir_register(function, result->reg)->type !=
            ir_register(function, b->operands[result - a->operands].reg)->type)
            return false;
    return true;
}

const Instr *slice_add(Slice *slice, Instr *instr) {
    Function *function = slice->builder.function;
    bool shareable =
        !ir_is_guarded(instr) && (!instr->effects || instr->mnemonic->space == SPACE_PARAM);
    const Instr *twin = shareable ? g_hash_table_lookup(slice->equal, instr) : NULL;
    if (twin && same_result_types(function, instr, twin))
        return twin;
    FOR_EACH_WRITE (result, instr)
        result->reg = ir_register_new(function, ir_register(function, result->reg)->type);
    ir_insert(&slice->code, NULL, instr);
    if (shareable && !twin)
        g_hash_table_add(slice->equal, instr);
    return instr;
}

// The builder appends behind our back, so entries are made when they are needed.
static void index_new_code(Slice *slice) {
    for (Instr *instr = slice->indexed ? slice->indexed->next : slice->code.first; instr;
         instr = instr->next) {
        Entry *entry = g_new0(Entry, 1);
        entry->instr = instr;
        entry->order = g_hash_table_size(slice->entries);
        FOR_EACH_READ (operand, instr) {
            const Entry *source =
                g_hash_table_lookup(slice->definitions, GUINT_TO_POINTER(operand->reg));
            unsigned depth = source ? source->depth + access_waits(source->instr) : 0;
            entry->depth = MAX(entry->depth, depth);
        }
        FOR_EACH_WRITE (operand, instr)
            g_hash_table_insert(slice->definitions, GUINT_TO_POINTER(operand->reg), entry);
        g_hash_table_insert(slice->entries, instr, entry);
        slice->indexed = instr;
    }
}

static Entry *entry_of(Slice *slice, const Instr *instr) {
    Entry *entry = g_hash_table_lookup(slice->entries, instr);
    if (entry)
        return entry;
    index_new_code(slice);
    return g_hash_table_lookup(slice->entries, instr);
}

const Instr *slice_definition(Slice *slice, Operand operand) {
    index_new_code(slice);
    const Entry *entry = g_hash_table_lookup(slice->definitions, GUINT_TO_POINTER(operand.reg));
    return operand.kind == OPERAND_REGISTER && entry ? entry->instr : NULL;
}

unsigned slice_depth(Slice *slice, const Instr *instr) {
    return entry_of(slice, instr)->depth;
}

static const Instr *definition_in(void *slice, const Operand *operand) {
    return slice_definition(slice, *operand);
}

AffineScope slice_affine(Slice *slice) {
    return (AffineScope){.function = slice->builder.function,
                         .definition = definition_in,
                         .data = slice,
                         .by_register = true};
}

Operand slice_result(Slice *slice, Type type, const char *mnemonic, const Operand *sources,
                     unsigned count) {
    Block aside = {0};
    Builder builder = slice->builder;
    builder.block = &aside;
    build_result(&builder, type, mnemonic, sources, count);
    return operand_register(slice_add(slice, aside.first)->operands[0].reg);
}

static void keep_entry(Slice *slice, Entry *entry) {
    if (entry && !entry->kept) {
        entry->kept = true;
        g_ptr_array_add(slice->kept, entry);
    }
}

void slice_keep(Slice *slice, const Instr *instr) {
    unsigned next = slice->kept->len;
    keep_entry(slice, entry_of(slice, instr));
    for (; next < slice->kept->len; next++)
        FOR_EACH_READ (operand, ((Entry *)slice->kept->pdata[next])->instr)
            keep_entry(slice,
                       g_hash_table_lookup(slice->definitions, GUINT_TO_POINTER(operand->reg)));
}

void slice_keep_operand(Slice *slice, Operand operand) {
    const Instr *instr = slice_definition(slice, operand);
    if (instr)
        slice_keep(slice, instr);
}

bool slice_is_kept(Slice *slice, const Instr *instr) {
    return entry_of(slice, instr)->kept;
}

static int by_depth(const void *left, const void *right) {
    const Entry *a = *(const Entry *const *)left, *b = *(const Entry *const *)right;
    return a->depth != b->depth ? (int)a->depth - (int)b->depth : (int)a->order - (int)b->order;
}

void slice_emit(Slice *slice, const Builder *at) {
    g_ptr_array_sort(slice->kept, by_depth);
    FOR_EACH_IN (Entry, entry, slice->kept) {
        Builder builder = *at;
        builder.origin = entry->instr;
        // ptxas turns a guarded load into a branch unless its results already have a value.
        if (ir_is_guarded(entry->instr))
            FOR_EACH_WRITE (result, entry->instr)
                build_clear(&builder, result->reg);
        build_insert(&builder, ir_instr_copy(at->function, entry->instr));
    }
    g_ptr_array_set_size(slice->kept, 0);
}
