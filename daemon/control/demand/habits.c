#include "control/demand/habits.h"

#include "control/demand/measures.h"

#define LEVELS_PER_DOUBLING 6
#define DOUBLINGS_PER_MOVE_SIZE 1.5F
#define LEAST_MOVE_SHARE 3e-4F

/* A habit fades with visits, not with time: a rare level keeps its memory. */
#define LEVEL_VISITS 200
#define MOVE_VISITS 100

/* Where the need is low or high, as parts of its long-term swing. */
#define LOW_PART 0.1F
#define HIGH_PART 0.6F

/* Leaves a neighbour on each side. */
static int level_of(const struct motion *motion)
{
    float level = HABIT_LEVELS - 1 + LEVELS_PER_DOUBLING * log2f(motion->needs[0] + RESIDUE);
    return (int)larger(1, smaller(level, HABIT_LEVELS - 2));
}

static int move_of(const struct motion *motion)
{
    float change = motion->needs[0] - motion->needs[1];
    int size = 0;
    if (fabsf(change) >= LEAST_MOVE_SHARE)
        size = (int)smaller(1 + log2f(fabsf(change) / LEAST_MOVE_SHARE) / DOUBLINGS_PER_MOVE_SIZE,
                            HABIT_MOVE_SIZES);

    float above_trough = motion->needs[0] - motion->long_trough;
    float swing = motion_swing(motion);
    int height = (above_trough >= LOW_PART * swing) + (above_trough >= HIGH_PART * swing);
    return (HABIT_MOVE_SIZES + (change < 0 ? -size : size)) * HABIT_HEIGHTS + height;
}

void habits_learn(struct habits *habits, const struct motion *before, float next_need)
{
    float rise = next_need - before->needs[0];
    int level = level_of(before);
    int move = move_of(before);

    habits->rise_from_level[level] =
        fading_maximum(habits->rise_from_level[level], rise, LEVEL_VISITS);
    habits->visits_to_level[level] = count_up(habits->visits_to_level[level]);
    habits->rise_after_move[move] =
        fading_maximum(habits->rise_after_move[move], rise, MOVE_VISITS);
}

void habits_describe(const struct habits *habits, const struct motion *motion, float *ret_signals)
{
    int level = level_of(motion);
    const float *rises = habits->rise_from_level;

    *ret_signals++ = log_share(rises[level]);
    *ret_signals++ = log_share(larger(rises[level - 1], rises[level + 1]));
    *ret_signals++ = log_count(habits->visits_to_level[level]);
    *ret_signals = log_share(habits->rise_after_move[move_of(motion)]);
}
