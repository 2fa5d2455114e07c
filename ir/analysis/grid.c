#include "ir/analysis/grid.h"

#include "ir/analysis/alias.h"
#include "ir/analysis/cycles.h"
#include "ir/analysis/spread.h"
#include "ir/analysis/traits.h"

typedef struct {
    Module *module;
    const Cfg *cfg;
    const Values *values;
    unsigned *cycle;  // by Node.index
    bool *from_grid;  // by Value.id
    bool *is_strided; // by cycle: it uses such a value
    bool escapes;     // such a value is in memory or in a callee, where we cannot follow it
} Grid;

static bool has_trait(const Grid *grid, const Instr *instr, Trait trait) {
    return traits_of_instr(grid->module, instr) & trait;
}

// blockIdx.y * gridDim.x only numbers the blocks.
static bool numbers_blocks(const Grid *grid, const Use *use) {
    const Instr *instr = use->instr;
    unsigned slot = use->operand->slot;
    if ((instr->opcode != OP_MUL && instr->opcode != OP_MAD) || (slot != 1 && slot != 2) ||
        instr->operand_count < 3 || value_source(use->operand)->kind != OPERAND_NAME)
        return false;
    const Operand *other = &instr->operands[3 - slot];
    return other->kind == OPERAND_REGISTER && !grid->cycle[other->value->node->index] &&
           value_depends_on_name(other->value, "%ctaid");
}

static bool carries_size(const Value *from G_GNUC_UNUSED, const Use *use, const void *grid) {
    return use->merge || use->operand->written ||
           (!(use->instr->effects & EFFECT_READS) && !numbers_blocks(grid, use));
}

static void trace_size(Grid *grid) {
    FOR_EACH_IN (Value, value, grid->values->all)
        grid->from_grid[value->id] =
            value->instr && has_trait(grid, value->instr, TRAIT_READS_GRID);
    spread_marks(grid->values, grid->from_grid, carries_size, grid);
    for (unsigned n = 0; n < grid->cfg->count; n++)
        FOR_EACH_INSTR (instr, grid->cfg->nodes[n].block) {
            bool keeps = instr->opcode == OP_CALL || (instr->mnemonic->opcode == OP_ST &&
                                                      instr->mnemonic->space != SPACE_GLOBAL);
            grid->escapes |= keeps && has_trait(grid, instr, TRAIT_READS_GRID);
            FOR_EACH_READ (operand, instr) {
                grid->is_strided[grid->cycle[n]] |= grid->from_grid[operand->value->id];
                grid->escapes |=
                    keeps && operand->form != FORM_ADDRESS && grid->from_grid[operand->value->id];
            }
            // An opaque instruction counts as writing its operands.
            FOR_EACH_WRITE (operand, instr)
                grid->escapes |= keeps && grid->from_grid[operand->value->id];
        }
}

static bool is_in_strided_loop(const Grid *grid, const Node *node) {
    unsigned cycle = grid->cycle[node->index];
    return cycle && (grid->escapes || grid->is_strided[cycle]);
}

static bool address_follows_grid(const Grid *grid, const Instr *instr) {
    const Operand *address = ir_address(instr);
    return address && address->kind == OPERAND_REGISTER && grid->from_grid[address->value->id];
}

static bool carries_float(const Value *from G_GNUC_UNUSED, const Use *use,
                          const void *data G_GNUC_UNUSED) {
    if (use->merge || use->operand->written)
        return true;
    const Instr *instr = use->instr;
    if (instr->opcode == OP_MOV || instr->opcode == OP_PRMT || instr->opcode == OP_SHFL)
        return true;
    if (instr->opcode == OP_SELP)
        return use->operand->slot != 3;
    return !(instr->effects & EFFECT_READS) && instr->opcode != OP_SETP &&
           type_is_float(instr->mnemonic->type) && type_is_float(instr->mnemonic->source_type);
}

// Whether it may hold what an earlier trip has left, in a register or in memory.
static bool outlives_trips(const Grid *grid, const Value *value) {
    if (!is_in_strided_loop(grid, value->node))
        return false;
    if (!value->instr)
        return cycle_starts_at(value->node);
    return value->instr->opcode == OP_LD && !access_is_read_only(value->instr) &&
           !address_follows_grid(grid, value->instr);
}

// Looks for arithmetic on what one trip leaves, whose result is left for the next.
static bool accumulates(const Grid *grid) {
    const Values *values = grid->values;
    g_autofree bool *from_before = g_new0(bool, values->all->len + 1);
    g_autofree bool *sums = g_new0(bool, values->all->len + 1);
    FOR_EACH_IN (Value, value, values->all)
        from_before[value->id] = outlives_trips(grid, value);
    spread_marks(values, from_before, carries_float, NULL);
    FOR_EACH_IN (Value, value, values->all)
        sums[value->id] = value->instr && is_in_strided_loop(grid, value->node) &&
                          has_trait(grid, value->instr, TRAIT_ROUNDS) &&
                          spread_reaches(from_before, value->instr);
    spread_marks(values, sums, carries_float, NULL);
    FOR_EACH_IN (Value, value, values->all)
        if (sums[value->id] && !value->instr && outlives_trips(grid, value))
            return true;
    for (const Node *node = grid->cfg->nodes; node < grid->cfg->nodes + grid->cfg->count; node++)
        FOR_EACH_INSTR (instr, node->block) {
            bool rounds = has_trait(grid, instr, TRAIT_ROUNDS);
            if (instr->opcode == OP_CALL && rounds && grid->escapes)
                return true;
            if ((instr->effects & EFFECT_WRITES) && is_in_strided_loop(grid, node) &&
                !address_follows_grid(grid, instr) && (rounds || spread_reaches(sums, instr)))
                return true;
        }
    return false;
}

// A strided loop that has been unrolled whole is seen by its loads.
static bool adds_strided_data(const Grid *grid) {
    g_autofree bool *picked = g_new0(bool, grid->values->all->len + 1);
    FOR_EACH_IN (Value, value, grid->values->all)
        picked[value->id] = value->instr && address_follows_grid(grid, value->instr);
    spread_marks(grid->values, picked, carries_float, NULL);
    FOR_EACH_IN (Value, value, grid->values->all)
        if (picked[value->id] && value->instr && value->instr->opcode != OP_MUL &&
            has_trait(grid, value->instr, TRAIT_ROUNDS))
            return true;
    return false;
}

bool grid_orders_sums(const Function *kernel, const Cfg *cfg, const Values *values) {
    unsigned traits = traits_of_function(kernel);
    if (!(traits & TRAIT_READS_GRID) || !(traits & TRAIT_ROUNDS))
        return false;
    g_autofree unsigned *cycle = cycles_number(cfg);
    g_autofree bool *from_grid = g_new0(bool, values->all->len + 1);
    g_autofree bool *is_strided = g_new0(bool, cfg->count + 1);
    Grid grid = {kernel->module, cfg, values, cycle, from_grid, is_strided, false};
    trace_size(&grid);
    bool has_strided_loop = false;
    for (unsigned n = 0; n < cfg->count; n++)
        has_strided_loop |= is_in_strided_loop(&grid, &cfg->nodes[n]);
    return accumulates(&grid) || (!has_strided_loop && adds_strided_data(&grid));
}
