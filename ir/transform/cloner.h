// Copies of a region, and the branches that choose between them. A region may be a chain, a loop, a
// nest or the whole kernel. Copies share their registers.
//
// Only the cloner decides whether threads may part ways at a guard, and only it makes them vote.
#pragma once

#include "ir/analysis/trips.h"
#include "ir/fusion/veil.h"
#include "ir/transform/guard.h"

// Blocks in the region's order. Edges to the region's old first block are back edges.
typedef struct {
    Block **blocks;
    unsigned count;
} Version;

// Before the function changes

// Whether threads that agree `across` this much may be sent into copies of the region;
// ACROSS_COUNT if they need not agree at all.
Reason cloner_legality(const Function *function, const Region *region, Across agreement);

typedef enum {
    LANES_MAY_PART,
    LANES_STAY_TOGETHER, // the facts must hold for all of them, where a vote can tell
} Lanes;

// Builds the guard, if its region may be copied under it.
Reason cloner_prepare(Guard *guard, Lanes lanes);

// Once a guard has failed it is not tried again, so that data which does not suit a copy pays for
// that only once. Several guards may share this.
typedef struct {
    Operand failed;  // made on demand
    bool whole_warp; // all lanes are known to reach its guards, and so remember alike
} Memory;

// Which of two memories, by `whole_warp`, the region's guard may use; NULL if its lanes cannot vote
// or it runs only once.
Memory *cloner_choose_memory(Analyses *analyses, const Region *region, Memory memories[2]);

// Changing it

// Cuts the region off what precedes its start, which stays behind in the old first block.
Version cloner_detach(Function *function, const Region *region);
// The copy is placed after `after`, or at the function's end if that is NULL.
Version cloner_copy(Function *function, Version version, Block *after);
// Removes the branches that the guard decides in `trip`; or that its failure does, if it is exact.
void cloner_assume(Version version, const Guard *guard, unsigned trip, bool holds);
void cloner_redirect(Version version, const Block *from, Block *to);
// Makes it a loop of its own, with the pragmas of `header`, which its back edges went to.
void cloner_close_loop(Version version, const Block *header);
void cloner_mark_fallback(Version version);
// Gives the loop a new header, and returns the old one, which is now empty and runs once before it.
Block *cloner_add_preheader(Function *function, Region *loop);

// Replaces a loop by a copy of its body for each trip that it may make.
void cloner_unroll_whole(Function *function, const Region *loop, TripBound bound);
// Gives the kernel a copy for each guard of launch facts, numbered from 1, which runs if that guard
// is the first to hold. The kernel's own code becomes the fallback. With `fails`, no fact holds.
void cloner_version_kernel(Veil *veil, const Region *kernel, Guard *const *guards, unsigned count,
                           bool fails);

// Ends `block` with the guard's branch.
void cloner_dispatch(const Guard *guard, Block *block, Block *holds, Block *fails);
// Likewise for a test that estimates take to hold.
void cloner_dispatch_likely(const Builder *builder, Operand holds, bool is_uniform, Block *if_so,
                            Block *otherwise);

// A region and a fallback for it, out of line, with nothing yet that chooses between them.
typedef struct {
    Block *head;  // leads into `fast`; what the guard needs goes here
    Version fast; // the region's own blocks
    Version fallback;
    Block *failure; // leads into `fallback`; a failed guard is to go here
    const Instr *origin;
} Fork;

// With a `memory`, the fork is passed by once it has failed.
Fork cloner_fork(Function *function, const Region *region, Memory *memory);
// Ends `block`, the fork's head or a check after its fast version, with a test of one fact.
void cloner_test_fork(Function *function, const Fork *fork, const Memory *memory, Block *block,
                      FactKind kind, Operand holds, Block *next);

enum { MOST_FLAGS = 6 };

// Exact guards of one region.
typedef struct {
    Guard *guards[MOST_FLAGS];
    unsigned count;
} Flags;

// Adds a branch that is taken unless `predicate`, to the flag with the same register if there is
// one. False if that would take more than MOST_FLAGS. Of a new flag's copies, those in which the
// branch falls through come first, unless `taken_first`.
bool cloner_add_flag(Flags *flags, Analyses *analyses, const Region *region, Lifter *lifter,
                     unsigned block, Operand predicate, bool taken_first);
void cloner_free_flags(Flags *flags);
// Prepares each of them.
Reason cloner_prepare_flags(const Flags *flags, const Region *region);
// Shows ptxas that the flags are the same in the whole warp, if they are. That spares the tree its
// reconvergence points.
void cloner_show_agreement(const Flags *flags);
// Replaces the region by one copy for each pattern of the flags, under a tree of branches.
// `finish`, which may be NULL, is given each copy.
void cloner_switch(Function *function, const Region *region, const Flags *flags,
                   void (*finish)(Version copy));
