// Adds up the GPU time of a program's launches. Any thread may call.
#pragma once

#include "runtime/capture/journal.h"

typedef struct Census Census;
// The count and the time of some launches of one kernel. It lasts as long as the process.
typedef struct Tally Tally;

Census *census_new(Journal *journal);
// `kernel` is an object that says which; it is copied.
Tally *census_add_tally(Census *census, const json_t *kernel);
json_t *tally_id(const Tally *tally); // a new reference

// What is known of a launch both when it is made and when its time arrives.
typedef struct {
    const char *kernel;
    unsigned grid[3], block[3];
} Outline;

void census_expect(Census *census, const Outline *launch, Tally *tally);
// The driver has refused the last such launch that was expected.
void census_withdraw(Census *census, const Outline *launch);
// Goes to the tally that has waited longest for such a launch.
void census_see_time(Census *census, const Outline *launch, double microseconds);
// Writes the tallies that have changed.
void census_flush(Census *census);
