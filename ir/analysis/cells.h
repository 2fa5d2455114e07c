// The global memory that a loop uses at one address in all its trips, and that could stay in
// registers meanwhile if the loop's other accesses kept clear of it.
#pragma once

#include "ir/analysis/analyses.h"

enum { MOST_CELL_ACCESSES = 256, MOST_EXTENTS = 24 };

// Accesses at constant distances from the first, which move together if they move at all.
typedef struct {
    const Instr *first;
    int64_t begin, end; // in bytes from the first's address
    bool moves, is_written;
    bool has_cell, has_written_cell;
} Extent;

// Every trip comes to it, and writes it if any does.
typedef struct {
    const Extent *extent;
    int64_t offset;
    Type bits;
    bool is_read, is_written;
} Cell;

typedef struct {
    Instr *instr;
    Extent *extent;
    int64_t offset;
    const Cell *cell; // may be NULL
} CellAccess;

typedef struct {
    CellAccess accesses[MOST_CELL_ACCESSES];
    Cell cells[MOST_CELL_ACCESSES];
    Extent extents[MOST_EXTENTS];
    unsigned access_count, cell_count, extent_count;
} Cells;

// For an innermost loop. False if it has no cell, an access that cannot be compared with one, or a
// way out that is no edge.
bool cells_find(Analyses *analyses, const Loop *loop, Cells *cells);
// Whether a cell of either would go stale, or hide its value, if the two overlapped.
bool cells_must_be_apart(Analyses *analyses, const Extent *a, const Extent *b);
