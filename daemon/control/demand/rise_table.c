#include "control/demand/rise_table.h"

#include "control/demand/signal_math.h"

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
static int level_of(const struct need_stats *stats)
{
    float level = TABLE_LEVELS - 1 + LEVELS_PER_DOUBLING * log2f(stats->needs[0] + RESIDUE);
    return (int)larger(1, smaller(level, TABLE_LEVELS - 2));
}

static int move_of(const struct need_stats *stats)
{
    float change = stats->needs[0] - stats->needs[1];
    int size = 0;
    if (fabsf(change) >= LEAST_MOVE_SHARE)
        size = (int)smaller(1 + log2f(fabsf(change) / LEAST_MOVE_SHARE) / DOUBLINGS_PER_MOVE_SIZE,
                            TABLE_MOVE_SIZES);

    float above_trough = stats->needs[0] - stats->long_trough;
    float swing = need_stats_swing(stats);
    int height = (above_trough >= LOW_PART * swing) + (above_trough >= HIGH_PART * swing);
    return (TABLE_MOVE_SIZES + (change < 0 ? -size : size)) * TABLE_HEIGHTS + height;
}

void rise_table_learn(struct rise_table *table, const struct need_stats *before, float next_need)
{
    float rise = next_need - before->needs[0];
    int level = level_of(before);
    int move = move_of(before);

    table->rise_from_level[level] =
        fading_maximum(table->rise_from_level[level], rise, LEVEL_VISITS);
    table->visits_to_level[level] = count_up(table->visits_to_level[level]);
    table->rise_after_move[move] = fading_maximum(table->rise_after_move[move], rise, MOVE_VISITS);
}

void rise_table_describe(const struct rise_table *table, const struct need_stats *stats,
                         float *ret_signals)
{
    int level = level_of(stats);
    const float *rises = table->rise_from_level;

    *ret_signals++ = log_share(rises[level]);
    *ret_signals++ = log_share(larger(rises[level - 1], rises[level + 1]));
    *ret_signals++ = log_count(table->visits_to_level[level]);
    *ret_signals = log_share(table->rise_after_move[move_of(stats)]);
}
