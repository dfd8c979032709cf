#include "control/demand/spikes.h"

#include "control/demand/signal_math.h"

#include <string.h>

/* Assumed: spikes that are closer than this are one. */
#define LEAST_INTERVAL_TICKS 12

/* Assumed: how many spikes an average remembers. */
#define REMEMBERED_SPIKES 6

/* Assumed: the signal that a spike is due stops growing after this many intervals. */
#define MOST_OVERDUE_INTERVALS 2

/* Assumed: a class holds the spikes that reach this part of the tallest. */
static const float class_parts[SPIKE_CLASSES] = {0.6F, 0.35F};

/* 0 for equal values, and towards 1 as their ratio grows. */
static float disparity(float a, float b)
{
    return fabsf(a - b) / (a + b + SMALL_SHARE);
}

/* A moving geometric mean, which one outlier does not carry off. */
static float moving_geometric_mean(float average, float value, float span)
{
    return value * powf((average + RESIDUE) / (value + RESIDUE), 1 - 1 / span);
}

static void add_spike(struct spike_class *class, float height)
{
    if (to_count(class->since_last) > LEAST_INTERVAL_TICKS) {
        class->count = count_up(class->count);
        float span = smaller(to_count(class->count), REMEMBERED_SPIKES);
        if (span > 1)
            class->irregularity = moving_average(
                class->irregularity, disparity(class->since_last, class->interval), span);
        class->interval =
            smaller(moving_geometric_mean(class->interval, class->since_last, span), 1);
        class->height = moving_average(class->height, height, span);
    } else {
        class->height =
            larger(class->height, moving_average(class->height, height, REMEMBERED_SPIKES));
    }
    class->since_last = 0;
}

static void add_to_block(struct spikes *spikes, float need)
{
    if (to_count(spikes->block_age) * SPIKE_BLOCKS >= HORIZON_TICKS) {
        memmove(spikes->block_peaks + 1, spikes->block_peaks, (SPIKE_BLOCKS - 1) * sizeof(float));
        spikes->block_peaks[0] = spikes->block_age = 0;
    }
    spikes->block_age = count_up(spikes->block_age);
    spikes->block_peaks[0] = larger(spikes->block_peaks[0], need);
}

static void add_to_stretch(struct spikes *spikes, float height)
{
    spikes->stretch_age = count_up(spikes->stretch_age);
    spikes->stretch_height = larger(spikes->stretch_height, larger(height, SMALL_SHARE));
    if (spikes->stretch_count == 0)
        spikes->usual_height = spikes->stretch_height;
    if (to_count(spikes->stretch_age) < LONG_TERM_TICKS)
        return;

    spikes->stretch_count = count_up(spikes->stretch_count);
    float span = smaller(to_count(spikes->stretch_count), REMEMBERED_SPIKES);
    spikes->usual_height_spread = moving_average(
        spikes->usual_height_spread, disparity(spikes->stretch_height, spikes->usual_height), span);
    spikes->usual_height =
        smaller(moving_geometric_mean(spikes->usual_height, spikes->stretch_height, span), 1);
    spikes->stretch_age = spikes->stretch_height = 0;
}

void spikes_add(struct spikes *spikes, const struct need_stats *stats)
{
    float height = stats->needs[0] - stats->long_mean;

    spikes->tallest = fading_maximum(spikes->tallest, height, HORIZON_TICKS);
    for (int i = 0; i < SPIKE_CLASSES; i++) {
        struct spike_class *class = &spikes->classes[i];
        class->since_last = count_up(class->since_last);
        if (height > larger(class_parts[i] * spikes->tallest, need_stats_noise(stats)))
            add_spike(class, height);
    }
    add_to_block(spikes, stats->needs[0]);
    add_to_stretch(spikes, height);
}

static float highest_of(const float *peaks, int count)
{
    float highest = 0;
    for (int i = 0; i < count; i++)
        highest = larger(highest, peaks[i]);
    return highest;
}

float *spikes_describe(const struct spikes *spikes, const struct need_stats *stats,
                       float *ret_signals)
{
    float need = stats->needs[0];

    for (int i = 0; i < SPIKE_CLASSES; i++) {
        const struct spike_class *class = &spikes->classes[i];
        *ret_signals++ = sqrtf(class->since_last);
        *ret_signals++ =
            smaller(class->since_last / (class->interval + SMALL_SHARE), MOST_OVERDUE_INTERVALS);
        *ret_signals++ = log_count(class->interval);
        *ret_signals++ = class->irregularity;
        *ret_signals++ = log_share(stats->long_mean + class->height - need);
    }
    *ret_signals++ = log_share(highest_of(spikes->block_peaks, 2) - need);
    *ret_signals++ = log_share(highest_of(spikes->block_peaks + 2, 2) - need);
    *ret_signals++ = log_share(highest_of(spikes->block_peaks + 4, SPIKE_BLOCKS - 4) - need);
    *ret_signals++ = log_share(spikes->usual_height);
    *ret_signals++ = spikes->usual_height_spread;
    return ret_signals;
}
