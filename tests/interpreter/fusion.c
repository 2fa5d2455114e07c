// A model of how ptxas fuses mul with add and sub where neither names its rounding, written apart
// from passes/contraction.c. A product fuses if each of its live uses, seen through mov and neg, is
// such a sum in the same straight stretch of code. A guard on the sum does not matter. A guard on
// the product keeps them apart, as does a guarded access or an IEEE division between the two.
// An approximate quotient is a product, and a product with 1 is a copy.
#include <string.h>

#include "ir/arena.h"
#include "tests/interpreter/machine.h"

enum { MAX_COPIES = 16 };

typedef struct {
    Program *program;
    Op *ops;
    unsigned words;     // in a set of rows
    uint64_t *live;     // by operation: the rows that matter before it
    unsigned *arrivals; // by operation: how many edges lead to it
} Flowgraph;

// A row that holds the product, or its negation.
typedef struct {
    uint32_t row;
    int sign;
} Holder;

typedef struct {
    Holder at[MAX_COPIES];
    unsigned count;
} Holders;

typedef struct {
    Op *sum, *product;
    unsigned operand;
    int sign;
} Fusion;

static bool multiplies_by_one(const Op *op) {
    return op_is_called(op, "mul") && op->unit_factors &&
           !(op->form->flags & (FLAG_SAT | FLAG_FTZ));
}

static bool falls_through(const Op *op) {
    return op->flow < FLOW_BRANCH || op->guarded;
}

static uint64_t *live_before(const Flowgraph *graph, size_t pc) {
    return graph->live + pc * graph->words;
}

static bool has(const uint64_t *rows, uint32_t row) {
    return rows[row / 64] >> row % 64 & 1;
}

static void put(uint64_t *rows, uint32_t row, bool value) {
    rows[row / 64] = (rows[row / 64] & ~((uint64_t)1 << row % 64)) | (uint64_t)value << row % 64;
}

static bool is_needed(const Op *op, const uint64_t *live_after) {
    bool needed = op->flow > FLOW_LOAD || (op->instr && (op->form->flags & FLAG_ORDERED));
    for (unsigned i = 0; i < op->out_count; i++)
        needed = needed || has(live_after, op->out[i]);
    return needed;
}

static bool update_liveness(const Flowgraph *graph, size_t pc, uint64_t *rows) {
    const Op *op = &graph->ops[pc];
    for (unsigned w = 0; w < graph->words; w++) {
        rows[w] = falls_through(op) ? live_before(graph, pc + 1)[w] : 0;
        for (uint32_t t = 0; t < op->target_count; t++)
            rows[w] |= live_before(graph, op->targets[t])[w];
    }
    if (is_needed(op, rows)) {
        for (unsigned i = 0; i < op->out_count && !op->guarded; i++)
            put(rows, op->out[i], false);
        for (unsigned i = 0; i < op->in_count; i++)
            put(rows, op->in[i].row, true);
        put(rows, op->guard.row, op->guarded);
    }
    bool changed = memcmp(rows, live_before(graph, pc), graph->words * sizeof *rows) != 0;
    memcpy(live_before(graph, pc), rows, graph->words * sizeof *rows);
    return changed;
}

static void analyse(const Flowgraph *graph) {
    size_t count = graph->program->ops->len;
    g_autofree uint64_t *rows = g_new0(uint64_t, graph->words);
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t pc = count; pc-- > 0;)
            changed |= update_liveness(graph, pc, rows);
    }
    for (size_t pc = 0; pc < count; pc++) {
        const Op *op = &graph->ops[pc];
        graph->arrivals[pc + 1] += falls_through(op);
        for (uint32_t t = 0; t < op->target_count; t++)
            graph->arrivals[op->targets[t]]++;
    }
}

// ptxas makes a branch or a call of each of these.
static bool ends_stretch(const Op *op) {
    const Form *form = op->form;
    if (op_is_called(op, "div") || op_is_called(op, "rem") || op_is_called(op, "rcp") ||
        op_is_called(op, "sqrt"))
        return (form->flags & FLAG_ROUNDED) || form->types[0].bits == 64;
    return op->guarded ? op->flow != FLOW_PURE : op->flow > FLOW_BRANCH;
}

static int sign_held(const Holders *holders, uint32_t row) {
    for (unsigned i = 0; i < holders->count; i++)
        if (holders->at[i].row == row)
            return holders->at[i].sign;
    return 0;
}

static bool any_live(const Holders *holders, const uint64_t *rows) {
    for (unsigned i = 0; i < holders->count; i++)
        if (has(rows, holders->at[i].row))
            return true;
    return false;
}

// False if the operation uses the product in a way that keeps it apart.
static bool follow(const Flowgraph *graph, Op *op, Op *product, Holders *holders, GArray *fusions) {
    Fusion fusion = {op, product, 0, 0};
    unsigned reads = 0;
    for (unsigned i = 0; i < op->in_count; i++)
        if (sign_held(holders, op->in[i].row)) {
            fusion = (Fusion){op, product, i, sign_held(holders, op->in[i].row)};
            reads++;
        }
    const uint64_t *after = live_before(graph, (size_t)(op - graph->ops) + 1);
    for (unsigned i = holders->count; i-- > 0;)
        for (unsigned o = 0; o < op->out_count && i < holders->count; o++)
            if (holders->at[i].row == op->out[o]) {
                if (op->guarded && has(after, op->out[o]))
                    return false;
                holders->at[i] = holders->at[--holders->count];
            }
    if (!reads || !is_needed(op, after))
        return true;

    const Form *form = op->form;
    bool negates = op_is_called(op, "neg") && form->types[0].kind >= KIND_FLOAT;
    bool copies = (negates || op_is_called(op, "mov")) && op->in_count == 1 && op->out_count == 1;
    copies |= op_is_called(op, "selp") && op->in[0].row == op->in[1].row;
    if (copies || multiplies_by_one(op)) {
        if (op->guarded || holders->count == MAX_COPIES)
            return false;
        holders->at[holders->count++] = (Holder){op->out[0], negates ? -fusion.sign : fusion.sign};
        return true;
    }
    g_array_append_val(fusions, fusion);
    return reads == 1 && (op_is_loose(op, "add") || op_is_loose(op, "sub")) &&
           form->types[0].bits == product->form->types[0].bits &&
           form->types[0].kind == product->form->types[0].kind &&
           !((form->flags ^ product->form->flags) & FLAG_FTZ);
}

static bool finds_only_sums(const Flowgraph *graph, size_t pc, GArray *fusions) {
    Op *product = &graph->ops[pc++];
    Holders holders = {{{product->out[0], 1}}, 1};
    while (any_live(&holders, live_before(graph, pc))) {
        Op *op = &graph->ops[pc];
        if (graph->arrivals[pc] > 1 || ends_stretch(op) ||
            !follow(graph, op, product, &holders, fusions))
            return false;
        pc = op->flow == FLOW_BRANCH ? op->targets[0] : pc + 1;
    }
    return true;
}

static void fuse(Program *program, const Fusion *fusion) {
    Op *sum = fusion->sum, *product = fusion->product;
    if (product->out_count == 1) {
        const uint32_t out[] = {product->out[0], program->row_count, program->row_count + 1};
        program->row_count += 2;
        product->out = arena_copy(&program->arena, out, sizeof out);
        product->out_count = G_N_ELEMENTS(out);
        product->execute = float_multiply_keeping_factors;
    }
    Scalar type = sum->in[0].type;
    const Source in[] = {{product->out[1], .type = type},
                         {product->out[2], .type = type},
                         sum->in[1 - fusion->operand]};
    int second_sign = op_is_called(sum, "sub") ? -1 : 1;
    sum->product_sign = (int8_t)(fusion->sign * (fusion->operand ? second_sign : 1));
    sum->addend_sign = (int8_t)(fusion->operand ? 1 : second_sign);
    sum->in = arena_copy(&program->arena, in, sizeof in);
    sum->in_count = G_N_ELEMENTS(in);
    sum->execute = float_fused_sum;
}

static bool may_fuse(const Op *op) {
    return (op_is_loose(op, "mul") || op_is_loose(op, "div")) && !multiplies_by_one(op) &&
           !op->guarded && !(op->form->flags & FLAG_SAT);
}

void program_fuse(Program *program) {
    size_t count = program->ops->len, first = 0;
    Op *ops = &g_array_index(program->ops, Op, 0);
    while (first < count && !may_fuse(&ops[first]))
        first++;
    if (first == count)
        return;
    unsigned words = program->row_count / 64 + 1;
    g_autofree uint64_t *live = g_new0(uint64_t, (count + 1) * words);
    g_autofree unsigned *arrivals = g_new0(unsigned, count + 1);
    Flowgraph graph = {program, ops, words, live, arrivals};
    analyse(&graph);

    g_autoptr(GArray) fusions = g_array_new(false, false, sizeof(Fusion));
    for (size_t pc = first; pc < count; pc++) {
        unsigned settled = fusions->len;
        if (may_fuse(&ops[pc]) && !finds_only_sums(&graph, pc, fusions))
            g_array_set_size(fusions, settled);
    }
    // Of two products, a sum takes its first operand.
    for (unsigned operand = 0; operand < 2; operand++)
        for (unsigned i = 0; i < fusions->len; i++) {
            const Fusion *fusion = &g_array_index(fusions, Fusion, i);
            if (fusion->operand == operand && !fusion->sum->product_sign)
                fuse(program, fusion);
        }
}
