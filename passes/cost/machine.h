// What instructions cost on each architecture, once ptxas has had its way with them.
#pragma once

#include "ir/analysis/analyses.h"

typedef enum {
    PIPE_NONE, // it only takes an issue slot
    PIPE_INTEGER,
    PIPE_FLOAT,
    PIPE_DOUBLE,
    PIPE_SPECIAL,
    PIPE_MEMORY,
    PIPE_TENSOR,
    PIPE_DRAM, // for each word that a lane reads
    PIPE_COUNT
} Pipe;

// All in cycles of one of a multiprocessor's four schedulers.
typedef struct {
    unsigned sm;
    float busy[PIPE_COUNT];    // how long a warp's instruction holds the pipe
    float latency[PIPE_COUNT]; // until its result can be used; for memory, shared
    float l1_latency, l2_latency;
    unsigned instruction_cache; // instructions
} Machine;

const Machine *machine_for(unsigned sm);
// Whether doubles are fast on every architecture that can run the machine code of this one.
bool machine_has_fast_doubles(unsigned sm);

// A branch takes an issue slot; one that lanes may take apart also needs a point to meet at.
enum { MACHINE_BRANCH_LATENCY = 12, MACHINE_RECONVERGENCE_SLOTS = 2 };
// ptxas 13 predicates code of up to the first of these many instructions; and up to the second if
// that frees a load, in it or just after it.
enum { MACHINE_ALWAYS_PREDICATED = 8, MACHINE_LONGEST_PREDICATED = 20 };

typedef struct {
    float slots; // machine instructions
    float uses;  // of `pipe`
    float depth; // how many of the pipe's latencies pass before its result is there
    Pipe pipe;
} Effort;

// With `analyses`, what ptxas folds into other instructions or takes out of loops is free.
Effort machine_work(const Instr *instr, Analyses *analyses);
// Whether ptxas could put it under a predicate.
bool machine_can_predicate(const Instr *instr);
