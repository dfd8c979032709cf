/* The largest rise that has followed each level of the need, and each kind of move. */
#pragma once

#include "control/demand/need_stats.h"

/* Assumed. They are part of the saved layout. */
#define TABLE_LEVELS 48
#define TABLE_MOVE_SIZES 6
#define TABLE_HEIGHTS 3

/* In the units of signal_math.h. Starts as zeros. */
struct rise_table {
    float rise_from_level[TABLE_LEVELS];
    float visits_to_level[TABLE_LEVELS];
    float rise_after_move[(2 * TABLE_MOVE_SIZES + 1) * TABLE_HEIGHTS];
};

void rise_table_learn(struct rise_table *table, const struct need_stats *before, float next_need);
float *rise_table_describe(const struct rise_table *table, const struct need_stats *stats,
                           float *ret_signals);
