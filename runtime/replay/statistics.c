// Each round times both versions back to back, so a drifting clock cancels in their ratio. The
// interval is the sign test's, which assumes no distribution and shrugs off outliers.
#include "runtime/replay/statistics.h"

#include <math.h>
#include <stdbool.h>

static int ascending(const void *left, const void *right) {
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

static double sort_for_median(GArray *values) {
    g_array_sort(values, ascending);
    return (g_array_index(values, double, (values->len - 1) / 2) +
            g_array_index(values, double, values->len / 2)) /
           2;
}

double statistics_median(const GArray *values) {
    g_autoptr(GArray) copy = g_array_copy((GArray *)values);
    return sort_for_median(copy);
}

// The largest k for which the k-th smallest and k-th largest of n values enclose the median.
static unsigned interval_rank(unsigned n) {
    double log_term = -(double)n * G_LN2;
    double tail = exp(log_term);
    unsigned rank = 0;
    while (2 * tail <= 1 - STATISTICS_CONFIDENCE) {
        rank++;
        log_term += log((double)(n - rank + 1) / rank);
        tail += exp(log_term);
    }
    return rank;
}

Timing statistics_summarise(const GArray *original_times, const GArray *times) {
    unsigned rounds = times->len;
    g_autoptr(GArray) ratios = g_array_sized_new(false, false, sizeof(double), rounds);
    for (unsigned i = 0; i < rounds; i++) {
        double ratio = g_array_index(original_times, double, i) / g_array_index(times, double, i);
        g_array_append_val(ratios, ratio);
    }
    double speedup = sort_for_median(ratios);
    unsigned rank = interval_rank(rounds);
    return (Timing){.original = statistics_median(original_times),
                    .candidate = statistics_median(times),
                    .speedup = speedup,
                    .low = rank ? g_array_index(ratios, double, rank - 1) : 0,
                    .high = rank ? g_array_index(ratios, double, rounds - rank) : INFINITY,
                    .least = g_array_index(ratios, double, 0),
                    .rounds = rounds};
}

Speed statistics_verdict(const Timing *timing) {
    if (timing->low > 1 + STATISTICS_MARGIN)
        return SPEED_FASTER;
    return timing->high < 1 - STATISTICS_MARGIN ? SPEED_SLOWER : SPEED_SAME;
}

const char *speed_name(Speed speed) {
    static const char *const names[] = {"slower", "same", "faster"};
    return names[speed];
}
