// The ways in which the search gets new plans from old ones. A candidate is its parent's plan with
// some steps appended, which override the earlier ones.
#pragma once

#include "runtime/tune/standings.h"

// Takes note of the offers of a candidate that has come back.
void learn_from(Search *search, Candidate *candidate);

// Takes `plan`, which may be added to until it is submitted.
Candidate *propose(Search *search, Plan *plan, double promise);
// Each pass switched on or off. These need only the parent's offers.
void propose_coarse_moves(Search *search, const Candidate *parent, double promise);
// Other arguments, single sites, and one pass in the place of another.
void propose_fine_moves(Search *search, const Candidate *parent, double promise);
// Its steps for its first version, in the kernel as it is.
void propose_without_facts(Search *search, const Candidate *candidate);
// False if they have been tried for it.
bool propose_budgets(Search *search, const Candidate *parent);
// Each pass at its best with each other pass, even if both lose alone.
void propose_pairs(Search *search, const Candidate *original);
// The moves from `parent` that gained, best first and one more at a time, if more have than
// `known`. Returns how many have.
unsigned propose_combinations(Search *search, const Candidate *parent, unsigned known);
