/* What followed, the last times that this VM stood at the same level or made the same move. */
#pragma once

#include "control/demand/motion.h"

#define HABITS_SIGNALS 4

#define HABIT_LEVELS 48
#define HABIT_MOVE_SIZES 6
#define HABIT_HEIGHTS 3

/* In the units of measures.h. Starts as zeros. */
struct habits {
    float rise_from_level[HABIT_LEVELS];
    float visits_to_level[HABIT_LEVELS];
    float rise_after_move[(2 * HABIT_MOVE_SIZES + 1) * HABIT_HEIGHTS];
};

void habits_learn(struct habits *habits, const struct motion *before, float next_need);
void habits_describe(const struct habits *habits, const struct motion *motion, float *ret_signals);
