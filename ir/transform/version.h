// Copies of a region, and the branches that choose between them. Copies share their registers.
#pragma once

#include "ir/transform/lift.h"
#include "ir/transform/region.h"

// Blocks in the region's order. Edges to the region's old first block are back edges.
typedef struct {
    Block **blocks;
    unsigned count;
} Version;

// That the branch ending block `index` of a region goes one way.
typedef struct {
    unsigned index;
    bool taken;
} Assumption;

// Whether threads that agree `across` this much may be sent into copies of the region;
// ACROSS_COUNT if they need not agree at all.
Reason version_legality(const Region *region, Across agreement);
// The widest agreement on the guards of these branches.
Across version_agreement(Analyses *analyses, const Region *region, const Assumption *assumptions,
                         unsigned count);

// Cuts the region off what precedes its start, which stays behind in the old first block.
Version version_detach(Function *function, const Region *region);
// The copy is placed after `after`, or at the function's end if that is NULL.
Version version_copy(Function *function, Version version, Block *after);
void version_assume(Version version, Assumption assumption);
void version_redirect(Version version, const Block *from, Block *to);
// Makes it a loop of its own, with the pragmas of `header`, which its back edges went to.
void version_close_loop(Version version, const Block *header);
void version_mark_fallback(Version version);
// Gives the loop a new header, and returns the old one, which is now empty and runs once before it.
Block *version_add_preheader(Function *function, Region *loop);
void clear_pragmas(Block *block);
void forbid_unrolling(const Function *function, Block *header);
// Whether the file's .version has the pragmas that mark_rarely_entered writes.
Reason check_frequency_pragmas(const Function *function);
// Keeps ptxas from predicating `cold`, which it does unless `hot` is known to run far more often.
void mark_rarely_entered(Block *cold, Block *hot);

// Ends the builder's block with a branch that later passes know to be a choice between copies.
void version_dispatch(const Builder *builder, Operand predicate, bool uniform, Block *taken,
                      Block *otherwise);

// A predicate, and the branches that go as given when it is true and the other way when it is not.
typedef struct {
    Operand predicate;
    bool uniform;
    Assumption *branches; // in the function's arena
    unsigned branch_count;
} Flag;

enum { MOST_FLAGS = 6 };

typedef struct {
    Region region;
    Lifter *lifter; // computes the predicates
    Flag flags[MOST_FLAGS];
    unsigned flag_count;
} FlaggedRegion;
// Adds a branch that goes as `branch` says when `predicate` is true, to the flag with the same
// register if there is one. False if that would take more than MOST_FLAGS.
bool version_add_flag(Analyses *analyses, FlaggedRegion *flagged, Operand predicate, bool uniform,
                      Assumption branch);
// Replaces the region by one copy for each pattern of the flags, under a tree of branches.
// `finish`, which may be NULL, is given each copy.
void version_by_flags(Function *function, const FlaggedRegion *flagged,
                      void (*finish)(Version copy));
