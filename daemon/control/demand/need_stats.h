/* How the need has moved, over the last few ticks and over the last few thousand. */
#pragma once

enum need_stats_term {
    TERM_SHORT,
    TERM_MEDIUM,
    TERM_LONG,
    TERM_COUNT,
};

/* In the units of signal_math.h. Starts as zeros. */
struct need_stats {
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
void need_stats_resume(struct need_stats *stats, float need);
void need_stats_add(struct need_stats *stats, float need);
float *need_stats_describe(const struct need_stats *stats, float *ret_signals);

/* From the long-term trough to the long-term peak. */
float need_stats_swing(const struct need_stats *stats);

/* The least moves that stand out from the usual ones, and that count as a jump. */
float need_stats_noise(const struct need_stats *stats);
float need_stats_least_jump(const struct need_stats *stats);
