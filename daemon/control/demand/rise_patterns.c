#include "control/demand/rise_patterns.h"

#include "control/demand/signal_math.h"

#define LEAST_RISE_SHARE 0.01F

/* At these distances a precedent is a quarter as like the present as a perfect match. */
#define CLOSE_SHARE 0.004F
#define LOOSE_SHARE 0.03F

void rise_patterns_learn(struct rise_patterns *patterns, const struct need_stats *before,
                         float next_need)
{
    float rise = next_need - before->needs[0];
    struct rise_pattern *weakest = patterns->slots;

    for (int i = 0; i < PATTERN_COUNT; i++) {
        struct rise_pattern *pattern = &patterns->slots[i];
        if (rise < pattern->rise / 3)
            pattern->false_alarms += square(pattern->similarity);
        pattern->priority = fading_maximum(pattern->priority, 0, HORIZON_TICKS);
        if (pattern->priority < weakest->priority)
            weakest = pattern;
    }
    if (rise > larger(weakest->priority, LEAST_RISE_SHARE))
        *weakest = (struct rise_pattern){
            .needs = {before->needs[0], before->needs[1], before->needs[2]},
            .recent_mean = before->recent_mean,
            .rise = rise,
            .priority = rise,
        };
}

static float distance_to(const struct rise_pattern *pattern, const struct need_stats *stats)
{
    return fabsf(pattern->needs[0] - stats->needs[0]) +
           0.6F * fabsf(pattern->needs[1] - stats->needs[1]) +
           0.4F * fabsf(pattern->needs[2] - stats->needs[2]) +
           0.1F * fabsf(pattern->recent_mean - stats->recent_mean);
}

void rise_patterns_describe(struct rise_patterns *patterns, const struct need_stats *stats,
                            float *ret_signals)
{
    float close_rise = 0, loose_rise = 0, credible_rise = 0, similarity_sum = 0, rise_sum = 0;

    for (int i = 0; i < PATTERN_COUNT; i++) {
        struct rise_pattern *pattern = &patterns->slots[i];
        if (pattern->rise == 0)
            continue;
        float distance = distance_to(pattern, stats);
        float similarity = square(CLOSE_SHARE / (CLOSE_SHARE + distance));
        float loose_similarity = square(LOOSE_SHARE / (LOOSE_SHARE + distance));

        pattern->similarity = loose_similarity;
        close_rise = larger(close_rise, similarity * pattern->rise);
        loose_rise = larger(loose_rise, loose_similarity * pattern->rise);
        credible_rise = larger(credible_rise,
                               loose_similarity * pattern->rise / sqrtf(1 + pattern->false_alarms));
        similarity_sum += similarity;
        rise_sum += similarity * pattern->rise;
    }
    *ret_signals++ = log_share(close_rise);
    *ret_signals++ = log_share(loose_rise);
    *ret_signals++ = log_share(credible_rise);
    *ret_signals++ = log_share(similarity_sum);
    *ret_signals = log_share(rise_sum / (similarity_sum + SMALL_SHARE));
}
