/* The ticks that led up to this VM's largest rises, and how much the present resembles them. */
#pragma once

#include "control/demand/need_stats.h"

#define RISE_PATTERNS_SIGNALS 5

#define PATTERN_COUNT 32

/* Sizes are shares of the VM's maximum. Starts as zeros. */
struct rise_patterns {
    struct rise_pattern {
        float needs[3]; /* before the rise, newest first */
        float recent_mean;
        float rise;
        float priority;   /* to stay remembered: its rise, fading */
        float similarity; /* to the present, from 0 to 1 */
        float false_alarms;
    } slots[PATTERN_COUNT];
};

void rise_patterns_learn(struct rise_patterns *patterns, const struct need_stats *before,
                         float next_need);
void rise_patterns_describe(struct rise_patterns *patterns, const struct need_stats *stats,
                            float *ret_signals);
