// A kernel decoded for execution: one array of operations on rows of 32 lanes.
#pragma once

#include "tests/interpreter/interpreter.h"

enum { LANES = 32 };
typedef uint32_t LaneMask;
#define ALL_LANES UINT32_MAX

typedef struct Op Op;
typedef struct Warp Warp;
typedef void Execute(Warp *warp, const Op *op, LaneMask lanes);

typedef enum {
    KIND_UNSIGNED,
    KIND_SIGNED,
    KIND_FLOAT,
    KIND_BRAIN_FLOAT,
    KIND_FLOAT_PAIR, // f16x2
    KIND_BRAIN_FLOAT_PAIR,
} ScalarKind;

typedef struct {
    uint8_t bits; // 1 for a predicate
    uint8_t kind; // ScalarKind
} Scalar;

// What the scheduler must do about an operation.
typedef enum {
    FLOW_PURE, // its results are unset wherever a source is
    FLOW_LOAD, // harmless under an unset guard, if the address is good
    FLOW_EFFECT,
    FLOW_SYNC,    // waits for the lanes that its last source names
    FLOW_ALIGNED, // needs the whole warp
    FLOW_BARRIER,
    FLOW_BRANCH,
    FLOW_TABLE,
    FLOW_CALL, // decoded by inlining
    FLOW_RETURN,
    FLOW_EXIT,
} Flow;

typedef enum { ON_ANY, ON_INTEGERS, ON_FLOATS } Domain;

// One family of instructions.
// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): in the order in which rows read best
typedef struct {
    const char *words; // "mul.wide": the opcode, and the modifiers that choose this row
    Domain domain;
    // A letter for each operand: = a result; t of the first type named; s of the last; w of twice
    // the first; u 32 bits; p a predicate; a an [address]; g one without brackets. A final + adds
    // the carry flag as a source.
    const char *operands;
    Execute *execute;
    Flow flow;
    // The lanes whose result is determined although a source is unset; may be NULL.
    LaneMask (*determined)(const Warp *warp, const Op *op);
} Semantics;

// Each ends with a row of zeros. The first row that fits wins.
extern const Semantics integer_semantics[], float_semantics[], memory_semantics[],
    collective_semantics[], matrix_semantics[], control_semantics[];

// A comparison is the set of outcomes that make it true.
enum { IS_LESS = 1, IS_EQUAL = 2, IS_GREATER = 4, IS_UNORDERED = 8 };

typedef enum { COMBINE_NONE, COMBINE_AND, COMBINE_OR, COMBINE_XOR } Combine;

enum {
    FLAG_FTZ = 1 << 0,
    FLAG_SAT = 1 << 1,
    FLAG_ROUNDED = 1 << 2,  // names its rounding, so ptxas may not fuse it
    FLAG_INTEGRAL = 1 << 3, // rounds to a whole number
    FLAG_CARRY_OUT = 1 << 4,
    FLAG_UNI = 1 << 5,
    FLAG_ORDERED = 1 << 6, // volatile, or with memory-order semantics
    FLAG_TO = 1 << 7,
    FLAG_TRANSPOSE = 1 << 8,
    FLAG_ALIGNED = 1 << 9,
    FLAG_APPROXIMATE = 1 << 10,
};

// What a mnemonic says.
typedef struct {
    const Semantics *semantics; // NULL: not supported
    Scalar types[4];
    unsigned type_count;
    unsigned flags;
    unsigned outcomes;
    int rounding; // for fesetround
    Combine combine;
    Space space;
} Form;

Form form_decode(const char *mnemonic);

// Registers, constants and special registers are all rows.
enum { ROW_SINK, ROW_CARRY, ROW_FIRST_FREE };

typedef struct {
    uint32_t row;
    Scalar type;
    bool negated;
    int64_t displacement; // of an address
} Source;

struct Op {
    const Form *form;
    Execute *execute;
    const Instr *instr; // NULL for the jumps that the layout adds
    const Function *function;
    Source guard, *in;
    uint32_t *out;
    uint32_t *targets; // one for a branch
    uint32_t target_count;
    uint8_t in_count, out_count;
    uint8_t flow;                     // Flow
    int8_t product_sign, addend_sign; // of a fused sum; otherwise 0
    uint8_t unit_factors;             // a bit for each source that ptxas knows to be the float 1
    bool folded;                      // approximate, and computed by ptxas in place of the GPU
    bool guarded;
    bool starts_block;
};

static inline bool op_is_called(const Op *op, const char *words) {
    return op->instr && op->form->semantics && g_str_equal(op->form->semantics->words, words);
}

// A float operation that does not name its rounding.
static inline bool op_is_loose(const Op *op, const char *words) {
    return op_is_called(op, words) && op->form->types[0].kind >= KIND_FLOAT &&
           !(op->form->flags & FLAG_ROUNDED);
}

// A row's value at the start: `special` if that is given, else `value`.
typedef struct {
    uint32_t row;
    uint64_t value;
    const char *special;
} Preset;

typedef struct {
    const Symbol *symbol;
    uint64_t address; // within its state space
} Variable;

typedef struct {
    struct obstack arena;
    GArray *ops;       // Op
    GArray *presets;   // Preset
    GArray *variables; // Variable
    uint32_t row_count;
} Program;

Program *program_decode(const Function *kernel);
void program_free(Program *program);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Program, program_free)

// One place in the order of execution: a block, or the end of the loop that `block` heads.
typedef struct {
    const Block *block;
    bool is_latch;
} Place;

// The reachable blocks, each loop's together, so that running the lanes at the lowest place first
// brings them together as early as possible, whatever the order in the text.
GArray *convergence_order(const Function *function);
