/* How high this VM's spikes go, how far apart they come, and whether the next is due. */
#pragma once

#include "control/demand/need_stats.h"

/* Assumed. They are part of the saved layout. */
#define SPIKE_CLASSES 2
#define SPIKE_BLOCKS 8

/* In the units of signal_math.h. Heights are above the long-term mean. Starts as zeros. */
struct spikes {
    float tallest;
    struct spike_class {
        float count;
        float since_last;
        float interval;
        float irregularity;
        float height;
    } classes[SPIKE_CLASSES];

    /* The horizon in equal blocks, newest first. */
    float block_peaks[SPIKE_BLOCKS];
    float block_age;

    /* The tallest spike of a stretch of LONG_TERM_TICKS: so far in this one, and as a rule. */
    float stretch_age;
    float stretch_count;
    float stretch_height;
    float usual_height;
    float usual_height_spread;
};

void spikes_add(struct spikes *spikes, const struct need_stats *stats);
float *spikes_describe(const struct spikes *spikes, const struct need_stats *stats,
                       float *ret_signals);
