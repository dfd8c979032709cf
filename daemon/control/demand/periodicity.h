/* Finds periods, of any length up to PERIOD_LAGS ticks and several at once.
 *
 * Each onset votes for its distance from every remembered one. An old onset is then expected to
 * echo at the next tick as strongly as the votes for its age say. This is an autocorrelation that
 * costs nothing while the need is quiet. */
#pragma once

#include "control/demand/need_stats.h"

#include <stdint.h>

#define PERIODICITY_SIGNALS 12

#define PERIOD_LAGS 640
#define PERIOD_ONSETS 48
#define PERIOD_LAGS_PER_GROUP 4
#define PERIOD_BANDS 32

/* Starts as zeros. */
struct periodicity {
    int onset_count;
    struct onset {
        int32_t lag;    /* ticks from it to the next tick */
        float strength; /* the root of its leap, so that the tallest do not drown the rest */
        float height;   /* above the long-term mean */
    } onsets[PERIOD_ONSETS];

    /* Timers repeat to the tick, or to within a few. */
    float lag_votes[PERIOD_LAGS];
    float group_votes[PERIOD_LAGS / PERIOD_LAGS_PER_GROUP];
    float most_lag_votes;
    float possible_lag_votes;

    /* Jobs with a random delay repeat to within a part of their period. */
    float band_votes[PERIOD_BANDS];
    float possible_band_votes;

    float
        expected; /* the sum of the exact periodicity, held for a few ticks in case they are late */
};

/* `tallest` is the height of the tallest spike of late. */
void periodicity_add(struct periodicity *periodicity, const struct need_stats *stats,
                     float tallest);
void periodicity_describe(struct periodicity *periodicity, const struct need_stats *stats,
                          float *ret_signals);
