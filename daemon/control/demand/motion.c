#include "control/demand/motion.h"

#include "control/demand/measures.h"

#include <stdbool.h>

#define RECENT_TICKS 16
#define LONG_MEAN_TICKS 256

/* A jump or a drop is at least this share of the maximum, and this part of the largest rise. */
#define LEAST_JUMP_SHARE 0.005F
#define LEAST_JUMP_PART 0.2F

#define LEAST_CHANGE_SHARE 1e-4F

/* An onset exceeds this many times the long-term volatility. */
#define NOISE_MULTIPLE 2

static const float volatility_ticks[TERM_COUNT] = {4, 32, 256};
static const float rise_ticks[TERM_COUNT] = {6, 64, 1024};
static const float peak_ticks[TERM_COUNT] = {4, 32, 2048};

void motion_resume(struct motion *motion, float need)
{
    motion->needs[0] = motion->needs[1] = need;
    if (motion->age == 0)
        motion->recent_trough = motion->long_trough = motion->recent_mean = need;
}

static void count_ticks(struct motion *motion, float change)
{
    float least_jump = larger(LEAST_JUMP_SHARE, LEAST_JUMP_PART * motion->largest_rise[TERM_LONG]);
    bool changed = fabsf(change) >= LEAST_CHANGE_SHARE;

    motion->age = count_up(motion->age);
    motion->since_jump = change > least_jump ? 0 : count_up(motion->since_jump);
    motion->since_drop = -change > least_jump ? 0 : count_up(motion->since_drop);
    motion->since_change = changed ? 0 : count_up(motion->since_change);
}

void motion_add(struct motion *motion, float need)
{
    float change = need - motion->needs[0];
    float leap = need - larger(motion->recent_mean, smaller(motion->needs[0], motion->needs[1]));

    motion->onset = larger(leap - NOISE_MULTIPLE * motion->volatility[TERM_LONG], 0);
    motion->needs[2] = motion->needs[1];
    motion->needs[1] = motion->needs[0];
    motion->needs[0] = need;
    count_ticks(motion, change);

    float age_ticks = counted(motion->age);
    for (int term = 0; term < TERM_COUNT; term++) {
        motion->volatility[term] = blend(motion->volatility[term], fabsf(change),
                                         smaller(volatility_ticks[term], age_ticks));
        motion->largest_rise[term] =
            fading_maximum(motion->largest_rise[term], change, rise_ticks[term]);
        motion->peak[term] = larger(need, blend(motion->peak[term], need, peak_ticks[term]));
    }
    motion->recent_trough = smaller(need, blend(motion->recent_trough, need, RECENT_TICKS));
    motion->long_trough = smaller(need, blend(motion->long_trough, need, HORIZON_TICKS));
    motion->recent_mean = blend(motion->recent_mean, need, smaller(RECENT_TICKS, age_ticks));
    motion->long_mean = blend(motion->long_mean, need, smaller(LONG_MEAN_TICKS, age_ticks));
    motion->mean_square_rise =
        blend(motion->mean_square_rise, square(larger(change, 0)), age_ticks);
}

static float signed_log_share(float share)
{
    return copysignf(logf(1 + fabsf(share) / (2 * SMALL_SHARE)), share);
}

void motion_describe(const struct motion *motion, float *ret_signals)
{
    float need = motion->needs[0];

    *ret_signals++ = need;
    *ret_signals++ = log_share(need);
    for (int age = 0; age < 2; age++) {
        float change = motion->needs[age] - motion->needs[age + 1];
        *ret_signals++ = log_share(change);
        *ret_signals++ = log_share(-change);
    }
    for (int term = 0; term < TERM_COUNT; term++) {
        *ret_signals++ = logf(motion->volatility[term] + LEAST_CHANGE_SHARE);
        *ret_signals++ = log_share(motion->largest_rise[term]);
        *ret_signals++ = log_share(motion->peak[term] - need);
    }
    *ret_signals++ = log_share(need - motion->recent_trough);
    *ret_signals++ = log_share(need - motion->long_trough);
    *ret_signals++ = signed_log_share(need - motion->recent_mean);
    *ret_signals++ = signed_log_share(need - motion->long_mean);
    *ret_signals++ = log_share(sqrtf(motion->mean_square_rise));
    *ret_signals++ = log_count(motion->age);
    *ret_signals++ = log_count(motion->since_jump);
    *ret_signals++ = log_count(motion->since_drop);
    *ret_signals = log_count(motion->since_change);
}

float motion_swing(const struct motion *motion)
{
    return motion->peak[TERM_LONG] - motion->long_trough;
}
