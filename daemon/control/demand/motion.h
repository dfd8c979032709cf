/* How the need has moved, over the last few ticks and over the last few thousand. */
#pragma once

#define MOTION_SIGNALS 24

enum motion_term {
    TERM_SHORT,
    TERM_MEDIUM,
    TERM_LONG,
    TERM_COUNT,
};

/* In the units of measures.h. Starts as zeros. */
struct motion {
    float needs[3]; /* newest first */
    float volatility[TERM_COUNT];
    float largest_rise[TERM_COUNT];
    float peak[TERM_COUNT];
    float recent_trough;
    float long_trough;
    float recent_mean;
    float long_mean;
    float mean_square_rise;
    float onset; /* how far the newest need has leapt clear of the usual noise */
    float age;
    float since_jump;
    float since_drop;
    float since_change;
};

/* Takes up the need after a gap, without counting the difference as a move. */
void motion_resume(struct motion *motion, float need);
void motion_add(struct motion *motion, float need);
void motion_describe(const struct motion *motion, float *ret_signals);

/* From the long-term trough to the long-term peak. */
float motion_swing(const struct motion *motion);
