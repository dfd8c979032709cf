#include "control/demand/periodicity.h"

#include "control/demand/signal_math.h"

/* Assumed: closer onsets are parts of one rise, and an onset's priority halves at the second age.
 */
#define SHORTEST_LAG_TICKS 6
#define HALF_PRIORITY_TICKS 64

/* Assumed: old votes fade with each onset, by at most this part. */
#define LAG_FADE_PART 0.02F

/* What the remembered onsets say of the next tick: at their exact lag, and within two ticks of it.
 * Trust is the share of the possible votes that a lag has won. */
struct expectation {
    float exact_sum, exact_gap, exact_trust;
    float near_gap, near_sum;
};

static float cube(float value)
{
    return value * value * value;
}

static void vote(struct periodicity *periodicity, const struct onset *onset)
{
    float lags_kept = 1 - LAG_FADE_PART * onset->strength;

    for (int lag = 0; lag < PERIOD_LAGS; lag++)
        periodicity->lag_votes[lag] = periodicity->lag_votes[lag] * lags_kept + RESIDUE;
    periodicity->possible_lag_votes =
        periodicity->possible_lag_votes * lags_kept + square(onset->strength);

    for (int i = 0; i < periodicity->onset_count; i++) {
        const struct onset *earlier = &periodicity->onsets[i];
        if (earlier->lag < SHORTEST_LAG_TICKS)
            continue;
        periodicity->lag_votes[earlier->lag] += onset->strength * earlier->strength;
    }
}

/* A full list drops the onset with the least leap for its age. */
static void remember(struct periodicity *periodicity, const struct onset *onset)
{
    if (periodicity->onset_count < PERIOD_ONSETS) {
        periodicity->onsets[periodicity->onset_count++] = *onset;
        return;
    }

    int weakest = 0;
    float weakest_priority = INFINITY;
    for (int i = 0; i < PERIOD_ONSETS; i++) {
        const struct onset *held = &periodicity->onsets[i];
        float priority = square(held->strength) / (float)(held->lag + HALF_PRIORITY_TICKS);
        if (priority < weakest_priority) {
            weakest = i;
            weakest_priority = priority;
        }
    }
    periodicity->onsets[weakest] = *onset;
}

void periodicity_add(struct periodicity *periodicity, const struct need_stats *stats)
{
    if (stats->onset > LEAST_CHANGE_SHARE) {
        struct onset onset = {
            .strength = sqrtf(stats->onset),
            .height = larger(stats->needs[0] - stats->long_mean, stats->onset),
        };
        vote(periodicity, &onset);
        remember(periodicity, &onset);
    }
    for (int i = periodicity->onset_count - 1; i >= 0; i--)
        if (++periodicity->onsets[i].lag + 2 >= PERIOD_LAGS) /* its neighbours are read too */
            periodicity->onsets[i] = periodicity->onsets[--periodicity->onset_count];
}

/* `gap` is the rise that would take the need to the onset's height again. */
static void expect_on_time(struct expectation *sum, const struct periodicity *periodicity,
                           const struct onset *onset, float gap)
{
    float trust_per_vote = 1 / (periodicity->possible_lag_votes + SMALL_SHARE);
    const float *votes = &periodicity->lag_votes[onset->lag];

    float trust = smaller(votes[0] * trust_per_vote, 1);
    sum->exact_sum += square(trust) * onset->strength;
    sum->exact_gap = larger(sum->exact_gap, square(trust) * gap);
    sum->exact_trust = larger(sum->exact_trust, trust);

    float near_votes = larger(larger(votes[-1], votes[0]), larger(votes[1], votes[2]));
    trust = smaller(near_votes * trust_per_vote, 1);
    sum->near_gap = larger(sum->near_gap, square(trust) * gap);
    sum->near_sum += cube(trust) * square(onset->strength);
}

float *periodicity_describe(const struct periodicity *periodicity, const struct need_stats *stats,
                            float *ret_signals)
{
    struct expectation sum = {};
    for (int i = 0; i < periodicity->onset_count; i++) {
        const struct onset *onset = &periodicity->onsets[i];
        if (onset->lag < SHORTEST_LAG_TICKS)
            continue;
        expect_on_time(&sum, periodicity, onset,
                       larger(stats->long_mean + onset->height - stats->needs[0], 0));
    }
    *ret_signals++ = sum.exact_trust;
    *ret_signals++ = log_share(sum.exact_sum);
    *ret_signals++ = log_share(sum.exact_gap);
    *ret_signals++ = log_share(sum.near_gap);
    *ret_signals++ = log_share(sum.near_sum);
    return ret_signals;
}
