/* The ticks that led up to this VM's largest rises, and how much the present resembles them. */
#pragma once

#include "control/demand/motion.h"

#define PRECEDENTS_SIGNALS 5

#define PRECEDENT_COUNT 32

/* Sizes are shares of the VM's maximum. Starts as zeros. */
struct precedents {
    struct precedent {
        float needs[3]; /* before the rise, newest first */
        float recent_mean;
        float rise;
        float claim;    /* to stay remembered: its rise, fading */
        float likeness; /* to the present, from 0 to 1 */
        float false_alarms;
    } known[PRECEDENT_COUNT];
};

void precedents_learn(struct precedents *precedents, const struct motion *before, float next_need);
void precedents_describe(struct precedents *precedents, const struct motion *motion,
                         float *ret_signals);
