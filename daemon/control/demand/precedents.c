#include "control/demand/precedents.h"

#include "control/demand/measures.h"

#define LEAST_RISE_SHARE 0.01F

/* At these distances a precedent is a quarter as like the present as a perfect match. */
#define CLOSE_SHARE 0.004F
#define LOOSE_SHARE 0.03F

void precedents_learn(struct precedents *precedents, const struct motion *before, float next_need)
{
    float rise = next_need - before->needs[0];
    struct precedent *weakest = precedents->known;

    for (int i = 0; i < PRECEDENT_COUNT; i++) {
        struct precedent *precedent = &precedents->known[i];
        if (rise < precedent->rise / 3)
            precedent->false_alarms += square(precedent->likeness);
        precedent->claim = fading_maximum(precedent->claim, 0, HORIZON_TICKS);
        if (precedent->claim < weakest->claim)
            weakest = precedent;
    }
    if (rise > larger(weakest->claim, LEAST_RISE_SHARE))
        *weakest = (struct precedent){
            .needs = {before->needs[0], before->needs[1], before->needs[2]},
            .recent_mean = before->recent_mean,
            .rise = rise,
            .claim = rise,
        };
}

static float distance_to(const struct precedent *precedent, const struct motion *motion)
{
    return fabsf(precedent->needs[0] - motion->needs[0]) +
           0.6F * fabsf(precedent->needs[1] - motion->needs[1]) +
           0.4F * fabsf(precedent->needs[2] - motion->needs[2]) +
           0.1F * fabsf(precedent->recent_mean - motion->recent_mean);
}

void precedents_describe(struct precedents *precedents, const struct motion *motion,
                         float *ret_signals)
{
    float close_rise = 0, loose_rise = 0, credible_rise = 0, likeness_sum = 0, rise_sum = 0;

    for (int i = 0; i < PRECEDENT_COUNT; i++) {
        struct precedent *precedent = &precedents->known[i];
        if (precedent->rise == 0)
            continue;
        float distance = distance_to(precedent, motion);
        float likeness = square(CLOSE_SHARE / (CLOSE_SHARE + distance));
        float loose_likeness = square(LOOSE_SHARE / (LOOSE_SHARE + distance));

        precedent->likeness = loose_likeness;
        close_rise = larger(close_rise, likeness * precedent->rise);
        loose_rise = larger(loose_rise, loose_likeness * precedent->rise);
        credible_rise = larger(credible_rise, loose_likeness * precedent->rise /
                                                  sqrtf(1 + precedent->false_alarms));
        likeness_sum += likeness;
        rise_sum += likeness * precedent->rise;
    }
    *ret_signals++ = log_share(close_rise);
    *ret_signals++ = log_share(loose_rise);
    *ret_signals++ = log_share(credible_rise);
    *ret_signals++ = log_share(likeness_sum);
    *ret_signals = log_share(rise_sum / (likeness_sum + SMALL_SHARE));
}
