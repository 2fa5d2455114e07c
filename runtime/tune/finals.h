// The end of the search: the best few are timed closely, and the winner once more.
#pragma once

#include "runtime/tune/standings.h"

// NULL if no gain is confirmed. `weakest`, which may be NULL, has lost the facts that it could.
const Candidate *finals_choose(const Search *search, Candidate *weakest);
