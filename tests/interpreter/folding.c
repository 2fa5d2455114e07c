// A model of which operands ptxas knows, written apart from ir/analysis/foldable.c: constants, and
// what follows from them on every path that they do not rule out. It unrolls no loop and learns
// nothing from a comparison, so ptxas knows at least as much. Like ptxas, it then drops the
// guards and choices that are decided, which lets more products fuse.
#include <string.h>

#include "tests/interpreter/machine.h"

typedef struct {
    uint64_t value;
    bool is_known;
} Knowledge;

// What is decided about an operation.
typedef struct {
    bool is_reached;
    Knowledge guard, last_source;
} Verdict;

typedef struct {
    Op *ops;
    Verdict *verdicts; // by operation
    uint32_t row_count;
    Knowledge **entering; // by operation: a fact for each row, where a block has been reached
    bool *pending;        // by operation
    Warp scratch;         // its first lane does the arithmetic
} Folder;

static Knowledge either(Knowledge a, Knowledge b) {
    return a.is_known && b.is_known && a.value == b.value ? a : (Knowledge){0};
}

static void reach(Folder *folder, uint32_t pc, const Knowledge *facts) {
    Knowledge *entering = folder->entering[pc];
    if (!entering) {
        folder->entering[pc] = g_memdup2(facts, folder->row_count * sizeof *facts);
        folder->pending[pc] = true;
    }
    for (uint32_t row = 0; entering && row < folder->row_count; row++)
        if (entering[row].is_known && !either(entering[row], facts[row]).is_known) {
            entering[row].is_known = false;
            folder->pending[pc] = true;
        }
}

static Knowledge fact_of(Folder *folder, const Knowledge *facts, const Source *source) {
    folder->scratch.rows[source->row][0] = facts[source->row].value;
    return (Knowledge){source_value(&folder->scratch, source, 0), facts[source->row].is_known};
}

// False if the results are not known; otherwise they are in the scratch warp.
static bool evaluate(Folder *folder, Op *op, const Knowledge *facts) {
    Warp *scratch = &folder->scratch;
    Knowledge *last = &folder->verdicts[op - folder->ops].last_source;
    bool all_known = true;
    op->unit_factors = 0;
    for (unsigned i = 0; i < op->in_count; i++) {
        Knowledge fact = *last = fact_of(folder, facts, &op->in[i]);
        Scalar type = op->in[i].type;
        scratch->unset[op->in[i].row] = fact.is_known ? 0 : ALL_LANES;
        all_known &= fact.is_known;
        if (fact.is_known && type.kind == KIND_FLOAT && fact.value == float_to_bits(type, 1))
            op->unit_factors |= 1U << i;
    }
    // Of a quotient, the divisor is enough. ptxas leaves tanh to the GPU.
    op->folded =
        (op->form->flags & FLAG_APPROXIMATE) && last->is_known && !op_is_called(op, "tanh");
    if (op_is_called(op, "selp"))
        all_known |= either(facts[op->in[0].row], facts[op->in[1].row]).is_known;
    // ptxas 13 computes sums and products of constants, but no fma.
    all_known &= !op_is_called(op, "fma");
    const Semantics *semantics = op->form->semantics;
    if (!all_known && !(semantics->determined && (semantics->determined(scratch, op) & 1)))
        return false;
    scratch->unspecified = 0;
    op->execute(scratch, op, 1);
    return !scratch->unspecified;
}

static void walk_block(Folder *folder, uint32_t pc, Knowledge *facts) {
    do {
        Verdict *verdict = &folder->verdicts[pc];
        Op *op = &folder->ops[pc++];
        verdict->is_reached = true;
        Knowledge guard = verdict->guard =
            op->guarded ? fact_of(folder, facts, &op->guard) : (Knowledge){1, true};
        if (guard.is_known && !guard.value)
            continue;
        bool is_known = op->flow == FLOW_PURE && evaluate(folder, op, facts);
        for (unsigned i = 0; i < op->out_count; i++) {
            Knowledge result = {folder->scratch.rows[op->out[i]][0], is_known};
            facts[op->out[i]] = guard.is_known ? result : either(result, facts[op->out[i]]);
        }
        for (uint32_t t = 0; t < op->target_count; t++)
            reach(folder, op->targets[t], facts);
        if (op->flow >= FLOW_BRANCH && guard.is_known)
            return;
    } while (!folder->ops[pc].starts_block);
    reach(folder, pc, facts);
}

static void do_nothing(G_GNUC_UNUSED Warp *warp, G_GNUC_UNUSED const Op *op,
                       G_GNUC_UNUSED LaneMask lanes) {
}

static void simplify(Op *op, const Verdict *verdict) {
    op->guarded &= !verdict->guard.is_known;
    if (!verdict->is_reached || (verdict->guard.is_known && !verdict->guard.value))
        *op = (Op){op->form, do_nothing, .flow = verdict->is_reached ? FLOW_LOAD : FLOW_EXIT,
                   .starts_block = op->starts_block};
    else if (op_is_called(op, "selp") && verdict->last_source.is_known)
        op->in[verdict->last_source.value] = op->in[!verdict->last_source.value];
}

static bool bits_depend_on_constants(const Op *op) {
    return (op->form->flags & FLAG_APPROXIMATE) || op_is_loose(op, "mul");
}

void program_fold(Program *program) {
    uint32_t count = program->ops->len, rows = program->row_count, pc = 0;
    Op *ops = &g_array_index(program->ops, Op, 0);
    while (pc < count && !bits_depend_on_constants(&ops[pc]))
        pc++;
    if (pc == count)
        return;
    g_autofree Knowledge **entering = g_new0(Knowledge *, count);
    g_autofree Knowledge *facts = g_new0(Knowledge, rows);
    g_autofree Verdict *verdicts = g_new0(Verdict, count);
    g_autofree bool *pending = g_new0(bool, count);
    g_autofree Row *values = g_new0(Row, rows);
    g_autofree LaneMask *unset = g_new0(LaneMask, rows);
    Machine machine = {.program = program};
    Folder folder = {ops,      verdicts, rows,
                     entering, pending,  {&machine, .rows = values, .unset = unset}};
    for (unsigned i = 0; i < program->presets->len; i++) {
        const Preset *preset = &g_array_index(program->presets, Preset, i);
        facts[preset->row] = (Knowledge){preset->value, !preset->special};
    }
    reach(&folder, 0, facts);
    for (const bool *next = pending; next; next = memchr(pending, true, count)) {
        pc = (uint32_t)(next - pending);
        pending[pc] = false;
        walk_block(&folder, pc, memcpy(facts, entering[pc], rows * sizeof *facts));
    }
    for (pc = 0; pc < count; pc++) {
        simplify(&ops[pc], &verdicts[pc]);
        g_free(entering[pc]);
    }
}
