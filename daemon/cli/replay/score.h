/* How well a run of sizes served a trace. Each row's use meets the size set after the row before.
 */
#pragma once

#include "cli/replay/steps.h"

struct score {
    size_t rows;
    size_t shortfalls; /* rows that used more than the size */
    size_t resizes;
    int64_t worst_shortfall_bytes;
    int64_t size_bytes; /* the last */

    /* Sums over the rows, until score_finish() makes them means. */
    double maximum_bytes;
    double used_bytes;
    double saved_bytes; /* the maximum less the size */
    double slack_bytes; /* size above both the use and the floor */
    double moved_bytes;
};

/* Takes a row with a value and the size chosen after it. Returns whether the row ran short. */
bool score_add(struct score *score, const struct step *step, int64_t size_bytes);

void score_finish(struct score *score);

/* Adds another VM's finished score to a total, whose sizes are then those of all VMs together. */
void score_merge(struct score *total, const struct score *score);

double score_share_of_maximum(const struct score *score, double bytes);
double score_shortfall_share(const struct score *score);
