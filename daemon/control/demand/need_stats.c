#include "control/demand/need_stats.h"

#include "control/demand/signal_math.h"

/* Assumed: how long each statistic remembers. */
#define RECENT_TICKS 16
static const float volatility_ticks[TERM_COUNT] = {4, 32, LONG_TERM_TICKS};
static const float rise_ticks[TERM_COUNT] = {6, 64, HORIZON_TICKS};
static const float peak_ticks[TERM_COUNT] = {4, 32, 2 * HORIZON_TICKS};

/* Assumed: a jump is at least this share of the maximum, and this part of the largest rise. */
#define LEAST_JUMP_SHARE 0.005F
#define LEAST_JUMP_PART 0.2F

/* Assumed: noise reaches this many times the long-term volatility. */
#define NOISE_MULTIPLE 2

float need_stats_noise(const struct need_stats *stats)
{
    return NOISE_MULTIPLE * stats->volatility[TERM_LONG];
}

float need_stats_least_jump(const struct need_stats *stats)
{
    return larger(LEAST_JUMP_SHARE, LEAST_JUMP_PART * stats->largest_rise[TERM_LONG]);
}

void need_stats_resume(struct need_stats *stats, float need)
{
    stats->needs[0] = stats->needs[1] = need;
    if (stats->age == 0)
        stats->recent_trough = stats->long_trough = stats->recent_mean = need;
}

static void count_ticks(struct need_stats *stats, float change)
{
    float least_jump = need_stats_least_jump(stats);

    stats->age = count_up(stats->age);
    stats->since_jump = change > least_jump ? 0 : count_up(stats->since_jump);
    stats->since_drop = -change > least_jump ? 0 : count_up(stats->since_drop);
    stats->since_change = fabsf(change) >= LEAST_CHANGE_SHARE ? 0 : count_up(stats->since_change);
}

void need_stats_add(struct need_stats *stats, float need)
{
    float change = need - stats->needs[0];
    float leap = need - larger(stats->recent_mean, smaller(stats->needs[0], stats->needs[1]));

    stats->onset = larger(leap - need_stats_noise(stats), 0);
    stats->needs[2] = stats->needs[1];
    stats->needs[1] = stats->needs[0];
    stats->needs[0] = need;
    count_ticks(stats, change);

    float age_ticks = to_count(stats->age);
    for (int term = 0; term < TERM_COUNT; term++) {
        stats->volatility[term] = moving_average(stats->volatility[term], fabsf(change),
                                                 smaller(volatility_ticks[term], age_ticks));
        stats->largest_rise[term] =
            fading_maximum(stats->largest_rise[term], change, rise_ticks[term]);
        stats->peak[term] = larger(need, moving_average(stats->peak[term], need, peak_ticks[term]));
    }
    stats->recent_trough = smaller(need, moving_average(stats->recent_trough, need, RECENT_TICKS));
    stats->long_trough = smaller(need, moving_average(stats->long_trough, need, HORIZON_TICKS));
    stats->recent_mean = moving_average(stats->recent_mean, need, smaller(RECENT_TICKS, age_ticks));
    stats->long_mean = moving_average(stats->long_mean, need, smaller(LONG_TERM_TICKS, age_ticks));
    stats->mean_square_rise =
        moving_average(stats->mean_square_rise, square(larger(change, 0)), age_ticks);
}

static float signed_log_share(float share)
{
    return copysignf(logf(1 + fabsf(share) / (2 * SMALL_SHARE)), share);
}

float *need_stats_describe(const struct need_stats *stats, float *ret_signals)
{
    float need = stats->needs[0];

    *ret_signals++ = need;
    *ret_signals++ = log_share(need);
    for (int age = 0; age < 2; age++) {
        float change = stats->needs[age] - stats->needs[age + 1];
        *ret_signals++ = log_share(change);
        *ret_signals++ = log_share(-change);
    }
    for (int term = 0; term < TERM_COUNT; term++) {
        *ret_signals++ = logf(stats->volatility[term] + LEAST_CHANGE_SHARE);
        *ret_signals++ = log_share(stats->largest_rise[term]);
        *ret_signals++ = log_share(stats->peak[term] - need);
    }
    *ret_signals++ = log_share(need - stats->recent_trough);
    *ret_signals++ = log_share(need - stats->long_trough);
    *ret_signals++ = signed_log_share(need - stats->recent_mean);
    *ret_signals++ = signed_log_share(need - stats->long_mean);
    *ret_signals++ = log_share(sqrtf(stats->mean_square_rise));
    *ret_signals++ = log_count(stats->age);
    *ret_signals++ = log_count(stats->since_jump);
    *ret_signals++ = log_count(stats->since_drop);
    *ret_signals++ = log_count(stats->since_change);
    return ret_signals;
}

float need_stats_swing(const struct need_stats *stats)
{
    return stats->peak[TERM_LONG] - stats->long_trough;
}
