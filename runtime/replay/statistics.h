// What paired timings say.
#pragma once

#include <glib.h>

typedef enum { SPEED_SLOWER, SPEED_SAME, SPEED_FASTER } Speed;

// A difference below this share is called the same, however sure it is.
#define STATISTICS_MARGIN 0.01
#define STATISTICS_CONFIDENCE 0.95

typedef struct {
    double original, candidate; // medians, in microseconds
    double speedup;             // the median of the rounds' ratios
    double low, high;           // its confidence interval; 0 and infinity under 6 rounds
    double least;               // of the ratios
    unsigned rounds;
} Timing;

double statistics_median(const GArray *values); // of double
// Two arrays of double, a round each; there is at least one round.
Timing statistics_summarise(const GArray *original_times, const GArray *times);
Speed statistics_verdict(const Timing *timing);
const char *speed_name(Speed speed);
