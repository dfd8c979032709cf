#include "control/demand/rise_table.h"

#include "control/demand/signal_math.h"

/* Assumed: the widths of the table's cells, on a log scale. */
#define LEVELS_PER_DOUBLING 6
#define DOUBLINGS_PER_MOVE_SIZE 1.5F
#define LEAST_MOVE_SHARE 3e-4F

/* Assumed. A cell fades with visits, not with time, so that a rare level keeps its rise. */
#define REMEMBERED_VISITS 200

/* Assumed: where the need is low or high, as parts of its long-term swing. */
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
    float *from_level = &table->rise_from_level[level];
    float *after_move = &table->rise_after_move[move_of(before)];

    *from_level = fading_maximum(*from_level, rise, REMEMBERED_VISITS);
    *after_move = fading_maximum(*after_move, rise, REMEMBERED_VISITS);
    table->visits_to_level[level] = count_up(table->visits_to_level[level]);
}

float *rise_table_describe(const struct rise_table *table, const struct need_stats *stats,
                           float *ret_signals)
{
    int level = level_of(stats);
    const float *rises = table->rise_from_level;

    *ret_signals++ = log_share(rises[level]);
    *ret_signals++ = log_share(larger(rises[level - 1], rises[level + 1]));
    *ret_signals++ = log_count(table->visits_to_level[level]);
    *ret_signals++ = log_share(table->rise_after_move[move_of(stats)]);
    return ret_signals;
}
