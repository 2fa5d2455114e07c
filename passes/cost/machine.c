#include "passes/cost/machine.h"

#include "passes/cost/division_cost.h"

// Throughputs are from the CUDA programming guide's table of arithmetic instructions. Latencies,
// and what DRAM gives a scheduler, are round figures.
static const Machine machines[] = {
    //     -  int f32 f64 sfu mem mma dram  -  int f32 f64 sfu mem mma dram
    {70, {0, 2, 2, 4, 8, 4, 32, 20}, {0, 5, 5, 8, 20, 25, 32, 600}, 35, 400, 4096},
    {75, {0, 2, 2, 64, 8, 8, 32, 20}, {0, 5, 5, 48, 20, 25, 32, 600}, 35, 400, 2048},
    {80, {0, 2, 2, 4, 8, 4, 16, 20}, {0, 5, 5, 8, 20, 25, 32, 600}, 35, 400, 4096},
    {86, {0, 2, 1, 64, 8, 4, 32, 20}, {0, 5, 5, 48, 20, 25, 32, 600}, 35, 400, 4096},
    {90, {0, 2, 1, 2, 8, 4, 8, 20}, {0, 5, 5, 8, 20, 25, 32, 600}, 35, 400, 4096},
    {103, {0, 2, 1, 64, 8, 4, 8, 20}, {0, 5, 5, 48, 20, 25, 32, 600}, 35, 400, 4096},
    {120, {0, 2, 1, 64, 8, 4, 32, 20}, {0, 5, 5, 48, 20, 25, 32, 600}, 35, 400, 4096},
};

const Machine *machine_for(unsigned sm) {
    const Machine *machine = machines + G_N_ELEMENTS(machines) - 1;
    while (machine > machines && machine->sm > sm)
        machine--;
    return machine;
}

// Machine code also runs on the later GPUs of its major version.
bool machine_has_fast_doubles(unsigned sm) {
    enum { FAST = 4, MINORS = 10 };
    return sm >= machines->sm && machine_for(sm)->busy[PIPE_DOUBLE] <= FAST &&
           machine_for(sm - sm % MINORS + MINORS - 1)->busy[PIPE_DOUBLE] <= FAST;
}

static bool has_constant_last(const Instr *instr) {
    return instr->operand_count &&
           instr->operands[instr->operand_count - 1].kind == OPERAND_INTEGER;
}

static bool only_feeds(const Instr *instr, bool (*accepts)(const Use *use)) {
    const Operand *result = ir_next_register(instr, NULL, true);
    unsigned looked_at = 0;
    for (const Use *use = result ? result->value->uses : NULL; use; use = use->next)
        if (use->merge || !accepts(use) || ++looked_at > MACHINE_LONGEST_PREDICATED)
            return false;
    return result;
}

static bool is_address(const Use *use) {
    return use->operand->form == FORM_ADDRESS;
}

static bool is_integer_sum(const Use *use) {
    return use->instr->opcode == OP_ADD && type_is_integer(use->instr->mnemonic->type);
}

static bool is_invariant_in_loop(const Instr *instr, Analyses *analyses) {
    const Operand *result = ir_next_register(instr, NULL, true);
    const Loop *loop = result ? result->value->node->loop : NULL;
    return loop && !ir_has_slow_path(instr) &&
           is_invariant(analyses_invariance(analyses), result, loop);
}

// Each word of a wide integer is a register of its own.
static bool picks_word(const Instr *instr) {
    const Mnemonic *mnemonic = instr->mnemonic;
    return type_is_integer(mnemonic->source_type) && type_bits(mnemonic->source_type) == 64 &&
           (instr->opcode == OP_CVT ? type_bits(mnemonic->type) == 32
                                    : instr->opcode == OP_SHR && has_constant_last(instr) &&
                                          instr->operands[2].number == 32);
}

// An offset goes into its access, and a product or a shift into the sum that takes it.
static bool is_folded(const Instr *instr, Analyses *analyses) {
    bool is_integer = type_is_integer(instr->mnemonic->type);
    return (is_integer && picks_word(instr)) ||
           (is_integer && instr->opcode == OP_ADD && has_constant_last(instr) &&
            only_feeds(instr, is_address)) ||
           (is_integer && (instr->opcode == OP_MUL || instr->opcode == OP_SHL) &&
            has_constant_last(instr) && only_feeds(instr, is_integer_sum)) ||
           is_invariant_in_loop(instr, analyses);
}

static Effort division_work(const Instr *instr) {
    const Mnemonic *mnemonic = instr->mnemonic;
    bool is_wide = type_bits(mnemonic->type) == 64;
    float slots = (float)opcode_cost(instr->opcode);
    if (mnemonic->modifiers & MOD_APPROX)
        return (Effort){mnemonic->modifiers & MOD_FTZ ? 2 : 4, 1, 1, PIPE_SPECIAL};
    return is_wide ? (Effort){slots + 6, 8, 8, PIPE_DOUBLE}
                   : (Effort){slots, 1, 2.5F, PIPE_SPECIAL};
}

static Effort integer_work(const Instr *instr) {
    Opcode opcode = instr->opcode;
    bool multiplies = opcode == OP_MUL || opcode == OP_MAD || opcode == OP_DP4A;
    float slots = (float)MAX(opcode_cost(opcode), 1);
    if (instr->mnemonic->type == TYPE_PRED)
        slots = opcode == OP_NOT ? 0 : 0.5F; // most go into a comparison
    else if (type_bits(instr->mnemonic->type) == 64)
        slots *= multiplies ? 3 : opcode == OP_CVT ? 1 : 1.5F;
    // ptxas spreads sums over both pipes.
    bool either = multiplies || opcode == OP_ADD || opcode == OP_SUB || opcode == OP_SHL;
    return (Effort){slots, either ? slots / 2 : slots, MIN(slots, 1), PIPE_INTEGER};
}

static Effort move_work(const Instr *instr, Analyses *analyses) {
    // The halves of a pair must be neighbours, so a constant half is made for each, and the other
    // is often copied.
    if (has_constant_last(instr) && instr->operands[1].form == FORM_VECTOR)
        return (Effort){2, 1, 1, PIPE_INTEGER};
    // A constant that another path may overwrite has to be put into its register.
    const Operand *result = ir_next_register(instr, NULL, true);
    bool is_real =
        ir_is_guarded(instr) || (analyses && result && !ir_next_register(instr, NULL, false) &&
                                 !value_is_temporary(result->value));
    return (Effort){.slots = !is_real ? 0 : instr->mnemonic->type == TYPE_PRED ? 0.5F : 1};
}

// For each lane. Lanes that share an address share the transfer.
static float words_moved(const Instr *instr, Analyses *analyses) {
    unsigned words = access_bytes(instr) / 4;
    bool is_shared = words > 1 && analyses && ir_address(instr) &&
                     !value_depends_on_lane(ir_address(instr)) &&
                     !value_depends_on_load(ir_address(instr));
    return is_shared ? 1 : (float)MAX(words, 1);
}

Effort machine_work(const Instr *instr, Analyses *analyses) {
    const Mnemonic *mnemonic = instr->mnemonic;
    float slots = (float)opcode_cost(instr->opcode);
    if (instr->opcode == OP_MOV || instr->opcode == OP_CVTA)
        return move_work(instr, analyses);
    if (instr->opcode == OP_LD && !access_waits(instr))
        return (Effort){.slots = ir_address(instr)->kind == OPERAND_REGISTER};
    // An exchange under such a mask first checks that those lanes are together.
    if (instr->opcode == OP_ACTIVEMASK)
        return (Effort){.slots = 3};
    if (analyses && !instr->effects && is_folded(instr, analyses))
        return (Effort){0};
    if (instr->opcode == OP_MMA || instr->opcode == OP_WMMA_MMA)
        return (Effort){slots, slots, 1, PIPE_TENSOR};
    if (instr->effects & EFFECT_OPAQUE)
        return (Effort){.slots = slots};
    if ((instr->effects & (EFFECT_READS | EFFECT_WRITES)) || instr->opcode == OP_SHFL)
        return (Effort){slots, words_moved(instr, analyses), 1, PIPE_MEMORY};
    if (instr->effects & ~EFFECT_STAYS)
        return (Effort){slots, 0, 2, PIPE_INTEGER};
    if (division_is_of_integers(instr))
        return division_effort(instr, analyses);
    if (instr->opcode == OP_DIV || instr->opcode == OP_RCP || instr->opcode == OP_SQRT ||
        (mnemonic->modifiers & MOD_APPROX))
        return division_work(instr);
    bool is_double = mnemonic->type == TYPE_F64 || mnemonic->source_type == TYPE_F64;
    if (instr->opcode == OP_CVT &&
        type_is_float(mnemonic->type) != type_is_float(mnemonic->source_type))
        return (Effort){1, is_double ? 1 : 0.5F, 1, PIPE_SPECIAL};
    if (!type_is_float(mnemonic->type) || instr->opcode == OP_SELP)
        return integer_work(instr);
    return (Effort){slots, slots, MIN(slots, 1), is_double ? PIPE_DOUBLE : PIPE_FLOAT};
}

bool machine_can_predicate(const Instr *instr) {
    bool multiplies = instr->opcode == OP_MMA || instr->opcode == OP_WMMA_MMA;
    return !ir_has_slow_path(instr) && instr->opcode != OP_ATOM && instr->opcode != OP_RED &&
           !(instr->effects & EFFECT_OPAQUE) && (!(instr->effects & EFFECT_WARP) || multiplies);
}
