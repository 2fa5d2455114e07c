// promote: global memory that a loop uses at one address stays in a register.
//
//                                            if (out, in and n do not overlap) {
//     for (j = 0; j < *n; j++)                    x = *out; m = *n;
//         *out += in[j];              =>          for (j = 0; j < m; j++) x += in[j];
//                                                 *out = x;
//                                            } else the original;
//
// Addresses that stand still are compared once, and those that move at the start of each trip. If
// that fails, the registers are stored and the original runs the rest of the loop.
#include "ir/analysis/cells.h"
#include "ir/transform/apart.h"
#include "passes/framework/walk.h"

enum { MOST_TESTS_BEFORE = 32, MOST_TESTS_A_TRIP = 12 };

// Code at the loop's start, and whether it has found all apart.
typedef struct {
    Lifter *lifter;
    Operand apart;
    unsigned count;
} Tests;

typedef struct {
    Region loop;
    const Cells *cells;
    Operand addresses[MOST_EXTENTS]; // of the first access of each
    Tests before, each_trip;
    RegId registers[MOST_CELL_ACCESSES]; // by cell
} Job;

// Between the cell and its register.
static void build_transfer(const Builder *builder, const Job *job, const Cell *cell, bool stores) {
    Operand address =
        operand_address(job->addresses[cell->extent - job->cells->extents], cell->offset);
    Operand datum = operand_register(job->registers[cell - job->cells->cells]);
    const char *name = build_typed(builder, stores ? "st.global" : "ld.global", cell->bits);
    BUILD(builder, name, stores ? address : datum, stores ? datum : address);
}

// A new block that stores what the loop has written, and goes on to `next`.
static Block *add_write_back(Function *function, const Job *job, Block *after, Block *next,
                             const Instr *origin) {
    Builder builder = {function, ir_block_new(function, after), NULL, origin};
    for (const Cell *cell = job->cells->cells; cell < job->cells->cells + job->cells->cell_count;
         cell++)
        if (cell->is_written)
            build_transfer(&builder, job, cell, true);
    builder.block->fallthrough = next;
    builder.block->copied = true;
    return builder.block;
}

static void use_register(Function *function, const Job *job, const CellAccess *access) {
    Instr *instr = access->instr;
    Builder builder = build_before(function, instr);
    RegId own = access_datum(instr)->reg, kept = job->registers[access->cell - job->cells->cells];
    bool stores = instr->opcode == OP_ST;
    build_move(&builder, stores ? kept : own, operand_register(stores ? own : kept))->guard =
        instr->guard;
    ir_remove(instr);
}

static void write_back_at_exits(Function *function, const Job *job, const Fork *fork) {
    Version loop = fork->fast;
    for (unsigned i = 0; i < loop.count; i++)
        FOR_EACH_SUCCESSOR (edge, loop.blocks[i])
            if (*edge != loop.blocks[0] && region_target(&job->loop, *edge) < 0)
                *edge =
                    add_write_back(function, job, loop.blocks[loop.count - 1], *edge, fork->origin);
}

static void add_tests(Function *function, const Tests *tests, const Fork *fork, Block *block,
                      Block *next) {
    slice_emit(lifter_slice(tests->lifter), &(Builder){function, block, NULL, NULL});
    cloner_test_fork(function, fork, NULL, block, FACT_APART, tests->apart, next);
}

static void rewrite(Function *function, void *data) {
    Job *job = data;
    const Cells *cells = job->cells;
    Fork fork = cloner_fork(function, &job->loop, NULL);
    Block *header = fork.fast.blocks[0];
    Builder entry = {function, ir_block_new(function, fork.head), NULL, fork.origin};
    entry.block->fallthrough = header;
    for (unsigned i = 0; i < cells->cell_count; i++) {
        job->registers[i] = ir_register_new(function, cells->cells[i].bits);
        build_transfer(&entry, job, &cells->cells[i], false);
    }
    add_tests(function, &job->before, &fork, fork.head, entry.block);
    write_back_at_exits(function, job, &fork);
    if (job->each_trip.count) {
        fork.failure = add_write_back(function, job, NULL, fork.failure, fork.origin);
        fork.failure->fallback = true;
        add_tests(function, &job->each_trip, &fork, header,
                  ir_block_split(function, header, header->first));
    }
    for (unsigned i = 0; i < cells->access_count; i++)
        if (cells->accesses[i].cell)
            use_register(function, job, &cells->accesses[i]);
}

static Reason find_address(Job *job, const Extent *extent) {
    Lifter *lifter = (extent->moves ? &job->each_trip : &job->before)->lifter;
    Operand *address = &job->addresses[extent - job->cells->extents];
    Reason reason = lift_operand(lifter, ir_address(extent->first), 0, address);
    if (reason || extent->moves)
        return reason;
    // The loop may use the register for something else once it has served.
    Slice *slice = lifter_slice(lifter);
    Operand base = *address;
    base.number = 0;
    *address = operand_address(build_copy(slice_builder(slice), TYPE_B64, base), address->number);
    slice_keep_operand(slice, *address);
    return LEGAL;
}

static Reason require_apart(Job *job, const Extent *a, const Extent *b) {
    Tests *tests = a->moves || b->moves ? &job->each_trip : &job->before;
    Slice *slice = lifter_slice(tests->lifter);
    const Extent *extents = job->cells->extents;
    Operand apart = apart_addresses(
        slice, operand_address(job->addresses[a - extents], a->begin), a->end - a->begin,
        operand_address(job->addresses[b - extents], b->begin), b->end - b->begin);
    if (apart.kind == OPERAND_NONE || (apart.kind == OPERAND_INTEGER && !apart.number))
        return REASON_MAY_ALIAS;
    tests->count += apart.kind == OPERAND_REGISTER;
    tests->apart = build_and(slice_builder(slice), tests->apart, apart);
    slice_keep_operand(slice, tests->apart);
    return LEGAL;
}

static Reason plan_tests(Analyses *analyses, Job *job) {
    const Extent *extents = job->cells->extents, *end = extents + job->cells->extent_count;
    Reason reason = LEGAL;
    for (const Extent *extent = extents; extent < end && !reason; extent++)
        reason = find_address(job, extent);
    for (const Extent *a = extents; a < end && !reason; a++)
        for (const Extent *b = extents; b < a && !reason; b++)
            reason = cells_must_be_apart(analyses, a, b) ? require_apart(job, a, b) : LEGAL;
    if (!reason &&
        (job->before.count > MOST_TESTS_BEFORE || job->each_trip.count > MOST_TESTS_A_TRIP))
        return REASON_TOO_LONG;
    return reason;
}

static bool counts(const AffineScope *scope, const Region *loop, const Operand *operand,
                   Type type) {
    Affine sum = affine_of(scope, operand, type_bits(type));
    Recurrence recurrence;
    for (const AffineTerm *term = sum.terms; term < sum.terms + sum.count; term++) {
        const Value *value = term->operand.kind == OPERAND_REGISTER ? term->operand.value : NULL;
        if (value && value->kind == VALUE_MERGE && value->node == loop->nodes[0] &&
            affine_recurrence(scope, value, &recurrence))
            return true;
    }
    return false;
}

// Whether the loop tests a counter for its end.
static bool ends_by_counting(Analyses *analyses, const Region *loop) {
    AffineScope scope = analyses_affine(analyses);
    for (unsigned i = 0; i < loop->count; i++) {
        Comparison test;
        if (region_tests_exit(loop, i) &&
            condition_comparison(&branch_of(loop->nodes[i])->guard, true, &test) &&
            (counts(&scope, loop, test.left, test.type) ||
             counts(&scope, loop, test.right, test.type)))
            return true;
    }
    return false;
}

// Memory hides a constant from ptxas, and a register would not.
static bool uncovers_constant(const Cells *cells, const Foldable *foldable) {
    for (const CellAccess *access = cells->accesses; access < cells->accesses + cells->access_count;
         access++)
        if (access->cell && access->cell->is_read && access->instr->opcode == OP_ST &&
            foldable_operand(foldable, access_datum(access->instr)) != FOLDS_NEVER)
            return true;
    return false;
}

static Reason check_loop(PassContext *context, const Job *job) {
    Analyses *analyses = &context->analyses;
    // Some programs wait for a flag that they have not declared volatile.
    if ((region_effects(&job->loop) & EFFECT_ORDERS) || !ends_by_counting(analyses, &job->loop))
        return REASON_ORDERED;
    FOR_EACH_IN_REGION (instr, &job->loop)
        if (access_may_take_lock(instr))
            return REASON_ORDERED;
    if (uncovers_constant(job->cells, analyses_foldable(analyses)))
        return REASON_CONTRACTION;
    return cloner_legality(analyses->function, &job->loop, ACROSS_COUNT);
}

static void try_loop(PassContext *context, const Region *loop) {
    g_autofree Cells *found = g_new(Cells, 1);
    if (!cells_find(&context->analyses, loop->loop, found))
        return;
    Job job = {.loop = *loop,
               .cells = found,
               .before = {pass_lifter(context, loop, LIFT_NO_LOADS), operand_integer(1), 0},
               .each_trip = {pass_lifter(context, loop, LIFT_NO_LOADS), operand_integer(1), 0}};
    pass_own(context, g_steal_pointer(&found), g_free);
    Candidate candidate = pass_candidate(context, region_first_instr(loop), 0, 0);
    candidate.legality = check_loop(context, &job);
    if (!candidate.legality)
        candidate.legality = plan_tests(&context->analyses, &job);
    candidate.growth = region_instr_count(loop);
    candidate.is_promising = true;
    if (pass_decide(context, &candidate,
                    "each trip goes to memory for %u value%s that it could keep",
                    job.cells->cell_count, job.cells->cell_count == 1 ? "" : "s"))
        pass_schedule(context, rewrite, &job, sizeof job);
}

static void run(PassContext *context) {
    if (context->census.effects & EFFECT_WRITES)
        region_walk_loops(context, try_loop);
}

const Pass pass_promote = {
    .name = "promote",
    .summary = "keeps in registers the memory that a loop uses at one address",
    .run = run,
};
