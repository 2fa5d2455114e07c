// What a guard has tested. The facts stay with its branch: they hold where that falls through.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    FACT_BRANCH,     // a branch of the source goes one way, in this trip or a later one
    FACT_APART,      // two accesses share no byte
    FACT_IN_RANGE,   // the operands of IEEE divisions and roots suit their fast paths
    FACT_FEW_HITS,   // few of a run of tests are true
    FACT_NO_FAILURE, // no earlier test of such facts has failed
    FACT_LAUNCH,     // the launch is of some kind
} FactKind;

// In ir/launch_facts.h.
typedef struct LaunchFact LaunchFact;
typedef struct LaunchVersion LaunchVersion;

typedef struct {
    FactKind kind;
    const LaunchFact *launch; // of FACT_LAUNCH
    // The rest is for FACT_BRANCH.
    bool taken;
    unsigned block, trip; // in the region that was copied
    uint32_t site;        // the branch's ordinal
    unsigned trips_ahead; // of the source's loop, from the guard
} Fact;

typedef struct {
    unsigned count;
    Fact items[];
} FactList;

// That a block begins some trips of one of the source's loops. Copies and joins keep count, so a
// loop can be recognised however it has been unrolled or peeled.
typedef struct {
    uint16_t loop, count;
} TripMark;

enum { MOST_TRIP_MARKS = 2 };
