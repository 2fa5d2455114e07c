// Facts about what is the same for every thread of a launch: its arguments, its shape and constant
// memory. A version of a kernel is a copy of it that runs only where some such facts hold.
#pragma once

#include "ir/ir.h"

typedef enum { SOURCE_PARAMETER, SOURCE_CONSTANT, SOURCE_BLOCK, SOURCE_GRID } QuantitySource;

// An integer of 1, 2, 4 or 8 bytes. Facts read it as signed.
typedef struct {
    QuantitySource source;
    unsigned index;       // of the parameter, or the axis
    const char *variable; // in constant memory; from g_intern_string
    unsigned offset, bytes;
} Quantity;

typedef enum {
    RELATION_EQUALS,       // `low`
    RELATION_NONZERO,      //
    RELATION_MULTIPLE,     // of `low`, a power of two
    RELATION_POWER_OF_TWO, // up to GREATEST_POWER
    RELATION_BETWEEN,      // `low` and `high`, both included
} Relation;

enum { GREATEST_POWER_LOG = 30, GREATEST_POWER = 1 << GREATEST_POWER_LOG };

struct LaunchFact {
    Quantity quantity;
    Relation relation;
    int64_t low, high;
};

enum { MOST_VERSIONS = 8, MOST_LAUNCH_FACTS = 48 };

struct LaunchVersion {
    unsigned count;
    LaunchFact facts[MOST_LAUNCH_FACTS];
};

// NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a name being declared
#define FOR_EACH_LAUNCH_FACT(f, version)                                                           \
    for (const LaunchFact *f = (version)->facts; f < (version)->facts + (version)->count; f++)
// NOLINTEND(bugprone-macro-parentheses)

static inline Quantity quantity_of_axis(QuantitySource source, unsigned axis) {
    return (Quantity){.source = source, .index = axis, .bytes = 4};
}

bool quantity_equal(const Quantity *a, const Quantity *b);
// The parameter or the variable that holds it, whole and aligned; NULL if the kernel has none.
const Symbol *quantity_symbol(const Quantity *quantity, const Function *kernel);
// The special register that holds a size of the block or the grid; NULL for other quantities.
const char *quantity_register(const Quantity *quantity);
bool quantity_is_testable(const Quantity *quantity, const Function *kernel); // by either
// What it is in a launch. `arguments` has a GByteArray for each parameter, and may be NULL. False
// if it is not among those or the sizes.
bool quantity_read(const Quantity *quantity, const unsigned grid[3], const unsigned block[3],
                   const GPtrArray *arguments, int64_t *number);

bool launch_is_power_of_two(int64_t number); // up to GREATEST_POWER
// Whether its numbers suit its relation and its quantity's width.
bool launch_fact_is_valid(const LaunchFact *fact);
// `value` is sign-extended.
bool launch_fact_holds(const LaunchFact *fact, int64_t value);
// Appends "block.x=256", "p2%16=0" or "1<=p0+8<=1024".
void launch_fact_describe(GString *text, const LaunchFact *fact);

// Does nothing to a version that is full.
void launch_version_add(LaunchVersion *version, LaunchFact fact);
bool launch_version_equal(const LaunchVersion *a, const LaunchVersion *b);
