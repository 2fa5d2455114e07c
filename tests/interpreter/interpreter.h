// A PTX interpreter, the judge of every rewrite where there is no GPU. It takes blocks and operands
// from the parser but decodes mnemonics itself, so a wrong row in ir/opcodes.def cannot fool both
// the passes and their tests.
#pragma once

#include "ir/ir.h"

#define INTERPRETER_ERROR interpreter_error_quark()
GQuark interpreter_error_quark(void);

typedef enum {
    FAULT_UNSUPPORTED, // says nothing about the kernel
    FAULT_LAUNCH,
    FAULT_ADDRESS,
    FAULT_DIVERGENT,
    FAULT_UNSET,
    FAULT_DEADLOCK,
    FAULT_TRAP,
    FAULT_ENDLESS,
} Fault;

// The two extremes of what a GPU may do with a warp whose lanes have parted.
typedef enum {
    LANES_CONVERGE,   // they meet again as early as they can
    LANES_STAY_APART, // they meet only where an instruction makes them wait for each other
} Convergence;

enum { TRIAL_MAX_BUFFERS = 8, TRIAL_MAX_ARGUMENTS = 12 };

typedef struct {
    int buffer;     // its address is added to `value`; negative for none
    uint64_t value; // repeats, to fill a parameter of more than 8 bytes
} TrialArgument;

// One launch and its memory. It owns the buffers, and no run changes them.
typedef struct {
    unsigned grid[3], block[3];
    unsigned dynamic_shared_bytes;
    Convergence convergence;
    uint64_t max_steps; // instructions, summed over warps
    unsigned buffer_count, argument_count;
    GBytes *buffers[TRIAL_MAX_BUFFERS];
    TrialArgument arguments[TRIAL_MAX_ARGUMENTS];
} Trial;

Trial *trial_new(unsigned blocks, unsigned threads);
void trial_free(Trial *trial);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Trial, trial_free)
// Each adds the next argument. The first returns the new buffer's words, zeroed, for filling.
uint32_t *trial_add_buffer(Trial *trial, size_t words);
void trial_add_pointer(Trial *trial, int buffer, uint64_t offset);
void trial_add_value(Trial *trial, uint64_t value);

// All that a launch leaves behind.
typedef struct {
    GPtrArray *buffers;       // GBytes
    uint64_t ordered_traffic; // a digest of each thread's sequence of volatile and atomic accesses
    bool guessed;             // a branch followed an unset value, though to no effect
} Aftermath;

Aftermath *interpret(const Function *kernel, const Trial *trial, GError **error);
void aftermath_free(Aftermath *aftermath);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Aftermath, aftermath_free)
// Describes the first difference; NULL if there is none.
char *aftermath_difference(const Aftermath *expected, const Aftermath *actual);
