/* Finds periods, of any length up to PERIOD_LAGS ticks and several at once.
 *
 * An onset is the start of a rise. Each votes for its lag behind every remembered one, and an old
 * onset is expected to repeat at the next tick as strongly as the votes for its age say. This is an
 * autocorrelation that costs nothing while the need is quiet. */
#pragma once

#include "control/demand/need_stats.h"

/* Assumed: they bound the memory and the time of a tick. */
#define PERIOD_LAGS 640
#define PERIOD_ONSETS 48

/* Starts as zeros. */
struct periodicity {
    int onset_count;
    struct onset {
        int lag;        /* ticks from it to the next tick */
        float strength; /* the root of its leap, so that the tallest do not drown the rest */
        float height;   /* above the long-term mean */
    } onsets[PERIOD_ONSETS];

    /* Timers repeat to the tick, or to within a few. */
    float lag_votes[PERIOD_LAGS];
    float possible_lag_votes;
};

void periodicity_add(struct periodicity *periodicity, const struct need_stats *stats);
float *periodicity_describe(const struct periodicity *periodicity, const struct need_stats *stats,
                            float *ret_signals);
