#include "control/demand/periodicity.h"

#include "control/demand/signal_math.h"

/* Closer onsets are parts of one rise. */
#define SHORTEST_LAG 6

/* Leaves room to look at the neighbours of any lag. */
#define LONGEST_LAG (PERIOD_LAGS - 2 * PERIOD_LAGS_PER_GROUP)

/* Old votes fade with each onset, by at most these parts. */
#define LAG_FADE 0.02F
#define BAND_FADE 0.09F

/* An onset's claim to stay remembered has halved at this lag. */
#define PRIORITY_HALF_LAG 64

#define LATENESS_TICKS 5

/* Bands widen with the lag, which goes as the square of the band. */
#define BANDS_PER_ROOT_LAG 1.25F

/* What the remembered onsets say of the next tick. An echo's trust runs from 0 to 1. */
struct expectation {
    float exact_sum, exact_strongest, exact_gap, exact_trust;
    float trusted_gap_sum, trust_sum;
    float near_gap, near_sum;
    float group_sum;
    float band_sum, band_height_sum;
};

static int band_of(int lag)
{
    return (int)(BANDS_PER_ROOT_LAG * sqrtf((float)lag));
}

static inline void fade_votes(float *votes, int count, float kept)
{
    for (int i = 0; i < count; i++)
        votes[i] = votes[i] * kept + RESIDUE;
}

static void vote(struct periodicity *periodicity, const struct onset *onset, float tallest)
{
    float lags_kept = 1 - LAG_FADE * onset->strength;
    float bands_kept = 1 - BAND_FADE * smaller(square(onset->height / (tallest + SMALL_SHARE)), 1);

    fade_votes(periodicity->lag_votes, PERIOD_LAGS, lags_kept);
    fade_votes(periodicity->group_votes, PERIOD_LAGS / PERIOD_LAGS_PER_GROUP, lags_kept);
    fade_votes(&periodicity->most_lag_votes, 1, lags_kept);
    fade_votes(periodicity->band_votes, PERIOD_BANDS, bands_kept);
    periodicity->possible_lag_votes =
        periodicity->possible_lag_votes * lags_kept + square(onset->strength);
    periodicity->possible_band_votes =
        periodicity->possible_band_votes * bands_kept + cube(onset->height);

    for (int i = 0; i < periodicity->onset_count; i++) {
        const struct onset *earlier = &periodicity->onsets[i];
        if (earlier->lag < SHORTEST_LAG)
            continue;
        float votes = onset->strength * earlier->strength;
        periodicity->lag_votes[earlier->lag] += votes;
        periodicity->group_votes[earlier->lag / PERIOD_LAGS_PER_GROUP] += votes;
        periodicity->most_lag_votes =
            larger(periodicity->most_lag_votes, periodicity->lag_votes[earlier->lag]);
        periodicity->band_votes[band_of(earlier->lag)] +=
            cube(smaller(onset->height, earlier->height));
    }
}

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
        float priority = square(held->strength) / (float)(held->lag + PRIORITY_HALF_LAG);
        if (priority < weakest_priority) {
            weakest = i;
            weakest_priority = priority;
        }
    }
    periodicity->onsets[weakest] = *onset;
}

void periodicity_add(struct periodicity *periodicity, const struct need_stats *stats, float tallest)
{
    if (stats->onset > SMALL_SHARE / 10) {
        struct onset onset = {
            .strength = sqrtf(stats->onset),
            .height = larger(stats->needs[0] - stats->long_mean, stats->onset),
        };
        vote(periodicity, &onset, tallest);
        remember(periodicity, &onset);
    }
    for (int i = periodicity->onset_count - 1; i >= 0; i--)
        if (++periodicity->onsets[i].lag > LONGEST_LAG)
            periodicity->onsets[i] = periodicity->onsets[--periodicity->onset_count];
}

/* `gap` is the rise that would take the need to the onset's height again. */
static void expect_on_time(struct expectation *sum, const struct periodicity *periodicity,
                           const struct onset *onset, float gap)
{
    float trust_per_vote = 1 / (periodicity->possible_lag_votes + SMALL_SHARE);
    const float *votes = &periodicity->lag_votes[onset->lag];
    const float *group = &periodicity->group_votes[onset->lag / PERIOD_LAGS_PER_GROUP];

    float trust = smaller(votes[0] * trust_per_vote, 1);
    sum->exact_sum += square(trust) * onset->strength;
    sum->exact_strongest = larger(sum->exact_strongest, square(trust * onset->strength));
    sum->exact_gap = larger(sum->exact_gap, square(trust) * gap);
    sum->exact_trust = larger(sum->exact_trust, trust);
    sum->trusted_gap_sum += cube(trust) * gap;
    sum->trust_sum += cube(trust);

    float near_votes = larger(larger(votes[-1], votes[0]), larger(votes[1], votes[2]));
    trust = smaller(near_votes * trust_per_vote, 1);
    sum->near_gap = larger(sum->near_gap, square(trust) * gap);
    sum->near_sum += cube(trust) * square(onset->strength);

    trust = smaller((group[-1] + group[0] + group[1]) * trust_per_vote / 3, 1);
    sum->group_sum += square(trust * onset->strength);
}

static void expect_loosely(struct expectation *sum, const struct periodicity *periodicity,
                           const struct onset *onset)
{
    int band = band_of(onset->lag);
    float band_width = (float)(2 * band + 1) / square(BANDS_PER_ROOT_LAG);
    float chance = periodicity->band_votes[band] /
                   ((periodicity->possible_band_votes + square(SMALL_SHARE)) * band_width);

    sum->band_sum += chance * square(onset->height);
    sum->band_height_sum += chance * square(square(onset->height));
}

void periodicity_describe(struct periodicity *periodicity, const struct need_stats *stats,
                          float *ret_signals)
{
    struct expectation sum = {0};
    for (int i = 0; i < periodicity->onset_count; i++) {
        const struct onset *onset = &periodicity->onsets[i];
        if (onset->lag < SHORTEST_LAG)
            continue;
        expect_on_time(&sum, periodicity, onset,
                       larger(stats->long_mean + onset->height - stats->needs[0], 0));
        expect_loosely(&sum, periodicity, onset);
    }
    periodicity->expected = fading_maximum(periodicity->expected, sum.exact_sum, LATENESS_TICKS);

    *ret_signals++ =
        smaller(periodicity->most_lag_votes / (periodicity->possible_lag_votes + SMALL_SHARE), 2);
    *ret_signals++ = sum.exact_trust;
    *ret_signals++ = log_share(sum.exact_sum);
    *ret_signals++ = log_share(periodicity->expected);
    *ret_signals++ = log_share(sum.exact_strongest);
    *ret_signals++ = log_share(sum.exact_gap);
    *ret_signals++ = log_share(sum.trusted_gap_sum / (sum.trust_sum + SMALL_SHARE));
    *ret_signals++ = log_share(sum.near_gap);
    *ret_signals++ = log_share(sum.near_sum);
    *ret_signals++ = log_share(sum.group_sum);
    *ret_signals++ = log_share(sqrtf(sum.band_sum));
    *ret_signals =
        log_share(sqrtf(sum.band_height_sum / (sum.band_sum + square(SMALL_SHARE) / 10)));
}
