/* Finds periods, of any length up to ECHO_LAGS ticks and several at once.
 *
 * Each onset votes for its distance from every remembered one. An old onset is then expected to
 * echo at the next tick as strongly as the votes for its age say. This is an autocorrelation that
 * costs nothing while the need is quiet. */
#pragma once

#include "control/demand/motion.h"

#include <stdint.h>

#define ECHOES_SIGNALS 12

#define ECHO_LAGS 640
#define ECHO_ONSETS 48
#define ECHO_LAGS_PER_GROUP 4
#define ECHO_BANDS 32

/* Starts as zeros. */
struct echoes {
    int onset_count;
    struct onset {
        int32_t lag;    /* ticks from it to the next tick */
        float strength; /* the root of its leap, so that the tallest do not drown the rest */
        float height;   /* above the long-term mean */
    } onsets[ECHO_ONSETS];

    /* Timers repeat to the tick, or to within a few. */
    float lag_votes[ECHO_LAGS];
    float group_votes[ECHO_LAGS / ECHO_LAGS_PER_GROUP];
    float most_lag_votes;
    float possible_lag_votes;

    /* Jobs with a random delay repeat to within a part of their period. */
    float band_votes[ECHO_BANDS];
    float possible_band_votes;

    float expected; /* the sum of the exact echoes, held for a few ticks in case they are late */
};

/* `tallest` is the height of the tallest spike of late. */
void echoes_add(struct echoes *echoes, const struct motion *motion, float tallest);
void echoes_describe(struct echoes *echoes, const struct motion *motion, float *ret_signals);
