// Modules, functions, blocks and instructions. Registers stay mutable, as in PTX;
// ir/analysis/values.h lays single-assignment values over them.
#pragma once

#include <glib.h>
#include <obstack.h>

#include "ir/facts.h"
#include "ir/mnemonic.h"

typedef struct Block Block;
typedef struct Function Function;
typedef struct Module Module;
typedef struct Value Value;

// A piece of the module's text.
typedef struct {
    uint32_t begin, end;
} Span;

// An index into Function.registers. Scopes are resolved, so one id is one register.
typedef uint32_t RegId;
enum { NO_REGISTER = 0 };

typedef struct {
    const char *name; // NULL: made by a pass or lifted from an inner scope; the printer names it
    Type type;        // TYPE_NONE: a vector or a type unknown to us
    const char *declared_as; // ".b32", ".v4 .f32"; NULL: as `type`
} Register;

// A variable, a parameter or a function.
typedef struct Symbol {
    const char *name;
    Space space;
    uint64_t bytes; // 0 where unknown, as for dynamic shared memory
    unsigned align;
    Type type;
    bool is_extern;
    bool is_function;
    bool is_kernel_parameter;
    Span declaration;
    Span initialiser; // after the "="; empty if there is none
} Symbol;

typedef enum {
    OPERAND_NONE,
    OPERAND_REGISTER,
    OPERAND_INTEGER, // `number`
    OPERAND_FLOAT,   // `text`, as written
    OPERAND_SYMBOL,  // the address of `symbol`, plus `number`
    OPERAND_NAME,    // `text`: a special register such as "%tid.x", WARP_SZ, or a prototype
    OPERAND_SINK,    // "_"
    OPERAND_TEXT,    // `text`: a fragment of a FORM_RAW operand
} OperandKind;

typedef enum {
    FORM_PLAIN,
    FORM_ADDRESS, // [x + number]
    FORM_VECTOR,  // {x, y}
    FORM_PAIR,    // x|y
    FORM_LIST,    // (x, y)
    FORM_RAW,     // anything else: text and registers, printed back to back; makes it opaque
} OperandForm;

// Operands are flat: the members of "{a, b}" are two Operands with the same `slot`.
typedef struct Operand {
    uint8_t kind; // OperandKind
    uint8_t form; // OperandForm
    uint8_t slot; // which comma-separated operand this belongs to
    bool negated : 1;
    bool written : 1;
    RegId reg;
    int64_t number;
    union {
        const char *text;
        const Symbol *symbol;
        Value *value; // of a register: what is read or written, while value analysis holds
    };
} Operand;

// A .loc directive.
typedef struct Location {
    unsigned file, line, column;
    Span text;
    const struct Location *inlined_at;
} Location;

typedef enum {
    INSTR_UNIFORM = 1 << 0, // PTXOPT_UNIFORM: the result is the same across the warp
    INSTR_FRAGILE = 1 << 1, // changing it could change which float operations ptxas fuses
    INSTR_ADDED = 1 << 2,   // neither an instruction of the source nor a copy of one
} InstrFlag;

typedef struct Instr {
    struct Instr *previous, *next;
    Block *block;
    const Mnemonic *mnemonic; // of OP_DIRECTIVE: the whole text, such as "{" or ".param .b32 x;"
    const Location *location; // may be NULL
    Operand *operands;        // without the label of a bra or the table of a brx.idx
    Operand guard;            // OPERAND_NONE if there is none
    uint32_t offset;          // in the module's text, of the instruction that this one stems from
    uint32_t ordinal;         // likewise, counting the function's instructions from 0
    uint16_t operand_count;
    uint16_t effects; // the mnemonic's, and what the operands add
    uint8_t opcode;   // the mnemonic's, or OP_OPAQUE where the operands make it so
    uint8_t flags;    // InstrFlag
    uint8_t version;  // the one of Function.versions that it runs in, from 1; else 0
    uint8_t strand;   // where a thread does the work of several, which of them, from 1; else 0
} Instr;

struct Block {
    Block *previous, *next; // in the order of printing
    Instr *first, *last;    // only the last may terminate
    Block *taken;           // the target of a last bra
    Block *fallthrough;     // NULL after an unguarded terminator, and at the function's end
    Block **table;          // the targets of a last brx.idx
    const char *label;      // may be NULL
    const char *pragmas;    // the .pragma lines that open the block; may be NULL
    const FactList *facts;  // if the last bra chooses between copies of a region
    TripMark trips[MOST_TRIP_MARKS];
    uint32_t table_size;
    uint32_t id; // below Function.block_limit
    bool nounroll;
    bool rare;     // PTXOPT_UNLIKELY says so
    bool unrolled; // by the unroll pass, for the sake of its loads
    bool copied;   // by a pass, so that it may be simplified
    bool fallback; // the original code beside a faster copy: passes leave it alone
};

// Where a label stood in the source. Debug sections may name it.
typedef struct {
    const char *name;
    uint32_t offset;
} Mark;

// What a kernel's header says of its launches; 0 where it says nothing.
typedef struct {
    unsigned max_threads[3];      // .maxntid
    unsigned required_threads[3]; // .reqntid
    unsigned min_blocks;          // .minnctapersm
    unsigned max_registers;       // .maxnreg
} LaunchBounds;

struct Function {
    Module *module;
    struct obstack *arena; // the module's, or a copy's own
    const char *name;
    bool is_kernel;
    bool nounroll;
    bool frozen; // its scopes or labels tie the code to its present layout
    Span text;   // from its linkage to its closing brace
    Span header; // up to the opening brace
    LaunchBounds bounds;
    unsigned added_max_registers; // a .maxnreg to print after the header
    GPtrArray *parameters;        // Symbol; those in .param space, results excluded
    GPtrArray *variables;         // Symbol; declared in the outermost scope of the body
    GArray *declarations;         // Span; the outermost scope's declarations, registers included
    GArray *registers;            // Register; those that are used
    GArray *marks;                // Mark, in order
    Block *first, *last;          // the first is the entry, and nothing branches to it
    uint32_t block_limit;
    const LaunchVersion *versions; // what holds in each copy of the whole kernel; may be NULL
};

// Once it has been read, several threads may optimise and print its functions at once.
struct Module {
    struct obstack arena;
    char *path; // for messages
    char *text; // NUL-terminated, without a BOM
    size_t length;
    unsigned version;   // 90 for ".version 9.0"
    unsigned sm;        // 90 for ".target sm_90a"
    const char *target; // "sm_90a"
    bool debug;         // compiled with -G
    unsigned address_bits;
    GArray *statements;        // Span; everything at the top level, in order
    GPtrArray *functions;      // Function; those with a body, in order
    GPtrArray *variables;      // Symbol; module scope, in order
    GHashTable *files;         // .file index -> name
    GHashTable *mnemonics;     // text -> Mnemonic
    GMutex mnemonics_lock;     // for that table and the arena, to which passes add
    GHashTable *data_names;    // every name that a .section mentions
    char *fresh_prefix;        // occurs nowhere in the text; made on demand
    GHashTable *callee_traits; // for ir/analysis/traits.h; made on demand
};

Module *ir_module_new(const char *path, char *text, size_t length); // takes `text`
void ir_module_free(Module *module);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Module, ir_module_free)
const Mnemonic *ir_mnemonic(Module *module, const char *text);
Function *ir_find_function(const Module *module, const char *name);

Function *ir_function_new(Module *module);
// The copy may outlive `function`, unless that has versions.
Function *ir_function_copy(const Function *function);
void ir_function_free(Function *function);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Function, ir_function_free)
bool ir_function_has(const Function *function, bool (*test)(const Instr *instr));
// The most threads that a block may have by the kernel's header; 0 if it does not say.
unsigned ir_max_threads(const Function *function);

static inline size_t ir_text_bytes(const Function *function) {
    return function->text.end - function->text.begin;
}

RegId ir_register_new(Function *function, Type type);
static inline Register *ir_register(const Function *function, RegId id) {
    return &g_array_index(function->registers, Register, id);
}

// Places a new block after `after`, or at the end if that is NULL.
Block *ir_block_new(Function *function, Block *after);
void ir_block_remove(Function *function, Block *block);
// Moves `at` and all after it (nothing, if `at` is NULL) to a new block that `block` falls into.
Block *ir_block_split(Function *function, Block *block, Instr *at);
// `to` then begins the trips that `from` did, after its own.
void ir_move_trip_marks(Block *from, Block *to);
// Of the innermost loop that it begins any of.
unsigned ir_trips_begun(const Block *block);
Instr *ir_terminator(const Block *block); // may be NULL

// Works out which operands are written, and the effects. The result is in no block.
Instr *ir_instr_new(Function *function, const Mnemonic *mnemonic, const Operand *operands,
                    unsigned count);
Instr *ir_instr_copy(Function *function, const Instr *instr);
// Gives it the place in the source, and the version, of another.
void ir_take_origin(Instr *instr, const Instr *origin);
void ir_insert(Block *block, Instr *before, Instr *instr); // NULL: at the end
void ir_remove(Instr *instr);
const Operand *ir_address(const Instr *instr); // the first [address]; may be NULL
// Whether it has no effect, and reads a special register whose name starts with `prefix`.
bool ir_reads_name(const Instr *instr, const char *prefix);

static inline bool ir_is_guarded(const Instr *instr) {
    return instr->guard.kind != OPERAND_NONE;
}

// Whether ptxas expands it with a branch to a subroutine, which ends a stretch of straight code.
static inline bool ir_has_slow_path(const Instr *instr) {
    const Mnemonic *mnemonic = instr->mnemonic;
    bool divides = instr->opcode == OP_DIV || instr->opcode == OP_REM || instr->opcode == OP_RCP ||
                   instr->opcode == OP_SQRT;
    return divides && (type_is_float(mnemonic->type) ? !(mnemonic->modifiers & MOD_APPROX)
                                                     : type_bits(mnemonic->type) == 64);
}

// `instr` may be NULL.
static inline bool ir_is_fragile(const Instr *instr) {
    return instr && (instr->flags & INSTR_FRAGILE);
}

// A guarded write may keep the old contents, and an opaque instruction may read them.
static inline bool ir_keeps_old_value(const Instr *instr) {
    return ir_is_guarded(instr) || (instr->effects & EFFECT_OPAQUE);
}

// Register operands, guard included, after `operand` (NULL: from the start).
static inline Operand *ir_next_register(const Instr *instr, const Operand *operand, bool written) {
    if (operand == &instr->guard)
        return NULL;
    for (Operand *next = operand ? (Operand *)operand + 1 : instr->operands;
         next && next < instr->operands + instr->operand_count; next++)
        if (next->kind == OPERAND_REGISTER && next->written == written)
            return next;
    return !written && instr->guard.kind == OPERAND_REGISTER ? (Operand *)&instr->guard : NULL;
}

// The next place after `edge` (NULL: from the start) where `block` names a successor.
Block **ir_next_edge(const Block *block, Block *const *edge);
// Whether a thread may end in the block.
bool ir_ends_thread(const Block *block);

// NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a name being declared
#define FOR_EACH_BLOCK(b, function) for (Block *b = (function)->first; b; b = b->next)
#define FOR_EACH_INSTR(i, block) for (Instr *i = (block)->first; i; i = i->next)
#define FOR_EACH_INSTR_SAFE(i, block)                                                              \
    for (Instr *i = (block)->first, *i##_next; i && (i##_next = i->next, true); i = i##_next)
#define FOR_EACH_READ(o, instr)                                                                    \
    for (Operand *o = ir_next_register(instr, NULL, false); o;                                     \
         o = ir_next_register(instr, o, false))
#define FOR_EACH_WRITE(o, instr)                                                                   \
    for (Operand *o = ir_next_register(instr, NULL, true); o; o = ir_next_register(instr, o, true))
#define FOR_EACH_SUCCESSOR(edge, block)                                                            \
    for (Block **edge = ir_next_edge(block, NULL); edge; edge = ir_next_edge(block, edge))
// Over a GPtrArray of `Element` that holds no NULL.
#define FOR_EACH_IN(Element, e, array)                                                             \
    for (Element *e = NULL, *e##_index = NULL;                                                     \
         GPOINTER_TO_SIZE(e##_index) < (array)->len &&                                             \
         (e = (array)->pdata[GPOINTER_TO_SIZE(e##_index)], true);                                  \
         e##_index = GSIZE_TO_POINTER(GPOINTER_TO_SIZE(e##_index) + 1))
// NOLINTEND(bugprone-macro-parentheses)
