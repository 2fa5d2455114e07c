#include "cli/explain/causes.h"

#include <math.h>
#include <string.h>

#include "cli/explain/accesses.h"
#include "engine/names.h"

enum { WIDEST_ACCESS = 16 };

// The accesses through one argument.
typedef struct {
    bool is_written;
    unsigned most_loads; // in any one loop
    unsigned loads[];    // by loop of the Script
} Array;

struct Causes {
    const Study *study;
    GHashTable *arrays;  // key_of -> Array
    const Instr **store; // by loop: one to global memory, if any
    bool *is_ordered;    // by loop: it holds a barrier, a fence or a call
    char *signature;
    bool has_double_data, widens_floats;
};

static void *key_of(Pattern address) {
    return GSIZE_TO_POINTER((size_t)address.base.index << 16 | address.base.offset);
}

// NULL if it is not known to go through an argument.
static Array *array_of(const Causes *causes, const Instr *access) {
    Pattern address = study_address(causes->study, access);
    return address.base_kind ? g_hash_table_lookup(causes->arrays, key_of(address)) : NULL;
}

static void note_access(Causes *causes, const Task *task) {
    const Instr *instr = task->instr;
    if (task->is_store)
        causes->store[task->loop] = instr;
    Pattern address = study_address(causes->study, instr);
    if (!address.base_kind)
        return;
    Array *array = array_of(causes, instr);
    if (!array) {
        array = g_malloc0(sizeof *array + causes->study->script->loops->len * sizeof(unsigned));
        g_hash_table_insert(causes->arrays, key_of(address), array);
    }
    array->is_written |= task->is_store;
    array->loads[task->loop] += !task->is_store;
    array->most_loads = MAX(array->most_loads, array->loads[task->loop]);
}

static bool moves_doubles(const Instr *instr) {
    return (instr->effects & (EFFECT_READS | EFFECT_WRITES)) && access_is_global(instr) &&
           type_bits(instr->mnemonic->type) == 64;
}

Causes *causes_new(const Study *study) {
    unsigned loops = study->script->loops->len;
    Causes *causes = g_new(Causes, 1);
    *causes = (Causes){.study = study,
                       .arrays = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                       .store = g_new0(const Instr *, loops),
                       .is_ordered = g_new0(bool, loops),
                       .signature = name_demangled(study->analyses->function->name)};
    FOR_EACH_TASK (task, study->sketch) {
        const Instr *instr = task->instr;
        if (access_is_global(instr))
            note_access(causes, task);
        causes->is_ordered[task->loop] |= (instr->effects & EFFECT_ORDERS) != 0;
        causes->has_double_data |= moves_doubles(instr);
        causes->widens_floats |= instr->opcode == OP_CVT && instr->mnemonic->type == TYPE_F64 &&
                                 instr->mnemonic->source_type == TYPE_F32;
    }
    return causes;
}

void causes_free(Causes *causes) {
    g_hash_table_unref(causes->arrays);
    g_free(causes->store);
    g_free(causes->is_ordered);
    g_free(causes->signature);
    g_free(causes);
}

// PTX does not tell a pointer from an integer or a struct's field; a C++ signature does.
static bool may_be_pointer(const Causes *causes, Pattern address) {
    const Symbol *parameter = quantity_symbol(&address.base, causes->study->analyses->function);
    if (address.base_kind != BASE_POINTER || !parameter || type_bits(parameter->type) != 64)
        return false;
    const char *signature = causes->signature;
    if (!g_str_has_suffix(signature, ")"))
        return true;
    unsigned later = causes->study->analyses->function->parameters->len - 1 - address.base.index;
    const char *end = signature + strlen(signature) - 1;
    for (int depth = 0; later && end > signature;) {
        end--;
        depth += (strchr(")>]", *end) != NULL) - (strchr("(<[", *end) != NULL);
        later -= !depth && *end == ',';
    }
    return end > signature && end[-1] == '*';
}

static bool restrict_would_free(const Causes *causes, const Task *load, const Array *array) {
    const Study *study = causes->study;
    const Instr *store = access_held_by(study, load);
    return store && access_is_global(store) && !array->is_written &&
           may_be_pointer(causes, study_address(study, load->instr)) &&
           may_be_pointer(causes, study_address(study, store));
}

// nvcc also marks the loops that it has unrolled, and those for their last few trips. Either way
// some loop loads from the array more than once.
static bool is_kept_rolled(const Causes *causes, const Task *load, const Array *array) {
    const Loop *loop = study_node(causes->study, load->instr)->loop;
    const ScriptLoop *described = script_loop(causes->study->script, load->loop);
    return loop && loop->innermost && loop->header->block->nounroll && array->most_loads == 1 &&
           !described->has_early_exit && !causes->is_ordered[load->loop] &&
           (!causes->store[load->loop] || access_is_read_only(load->instr));
}

CostKind cause_of_wait(const Causes *causes, const Task *task) {
    const Instr *load = task->instr;
    if (load->opcode != OP_LD || !access_is_global(load))
        return cause_of_work(causes, task);
    const Array *array = array_of(causes, load);
    if (array && restrict_would_free(causes, task, array))
        return COST_LOAD_AFTER_STORE;
    Pattern address = study_address(causes->study, load);
    if (address.kind != PATTERN_STEPPED && value_depends_on_load(ir_address(load)))
        return COST_DEPENDENT_LOADS;
    if (!array || (load->effects & EFFECT_ORDERS))
        return COST_MEMORY_WAIT;
    if (is_kept_rolled(causes, task, array))
        return COST_ROLLED_LOOP;
    bool is_dense = address.kind == PATTERN_STEPPED && address.number == access_bytes(load);
    return is_dense && access_bytes(load) < WIDEST_ACCESS && array->most_loads == 1
               ? COST_NARROW_LOADS
               : COST_MEMORY_WAIT;
}

static CostKind cause_of_access(const Study *study, const Instr *instr) {
    if (instr->opcode == OP_ATOM || instr->opcode == OP_RED)
        return COST_ATOMICS;
    if (instr->mnemonic->space == SPACE_LOCAL)
        return COST_LOCAL;
    if (instr->mnemonic->space == SPACE_PARAM || instr->mnemonic->space == SPACE_CONST)
        return COST_INTEGER;
    bool is_replayed = access_replays(study, instr) >= 2;
    if (!access_is_global(instr) || instr->opcode == OP_LDMATRIX)
        return is_replayed ? COST_BANK_CONFLICTS : COST_SHARED;
    if (!is_replayed)
        return COST_TRAFFIC;
    return isnan(study_address(study, instr).number) ? COST_WIDE_STRIDE : COST_UNCOALESCED;
}

static CostKind cause_of_arithmetic(const Causes *causes, const Task *task) {
    const Instr *instr = task->instr;
    Type type = instr->mnemonic->type;
    if ((instr->opcode == OP_DIV || instr->opcode == OP_REM) && type_is_integer(type)) {
        int64_t divisor;
        if (value_constant(&instr->operands[2], &divisor))
            return COST_INTEGER;
        return pattern_of(causes->study->patterns, &instr->operands[2]).kind == PATTERN_FIXED
                   ? COST_DIVISION_BY_ARGUMENT
                   : COST_INTEGER_DIVISION;
    }
    if (task->work.pipe == PIPE_DOUBLE && causes->widens_floats && !causes->has_double_data)
        return COST_PROMOTED;
    if (ir_has_slow_path(instr))
        return type == TYPE_F64 ? COST_DOUBLE_DIVISION : COST_FLOAT_DIVISION;
    static const CostKind by_pipe[PIPE_COUNT] = {
        [PIPE_NONE] = COST_INTEGER,  [PIPE_INTEGER] = COST_INTEGER, [PIPE_FLOAT] = COST_FLOAT,
        [PIPE_DOUBLE] = COST_DOUBLE, [PIPE_SPECIAL] = COST_SPECIAL, [PIPE_TENSOR] = COST_TENSOR};
    return by_pipe[task->work.pipe];
}

CostKind cause_of_work(const Causes *causes, const Task *task) {
    const Instr *instr = task->instr;
    bool passes_argument =
        (instr->effects & EFFECT_OPAQUE) && instr->mnemonic->space == SPACE_PARAM;
    if (instr->opcode == OP_CALL || instr->opcode == OP_DIRECTIVE || passes_argument)
        return COST_CALLS;
    if (instr->effects & EFFECT_OPAQUE)
        return COST_UNKNOWN;
    if (instr->effects & (EFFECT_READS | EFFECT_WRITES))
        return cause_of_access(causes->study, instr);
    if (instr->effects & EFFECT_TERMINATES)
        return COST_BRANCHES;
    if (instr->effects & EFFECT_ORDERS)
        return COST_BARRIERS;
    if ((instr->effects & EFFECT_WARP) && task->work.pipe != PIPE_TENSOR)
        return COST_EXCHANGE;
    return cause_of_arithmetic(causes, task);
}
