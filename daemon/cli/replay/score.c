#include "cli/replay/score.h"

#include <stdlib.h>

bool score_add(struct score *score, const struct step *step, int64_t size_bytes)
{
    /* A VM starts whole, and so it is again once its memory has been changed. */
    int64_t before_bytes = step->maximum_changed ? step->maximum_bytes : score->size_bytes;
    int64_t shortfall_bytes = step->used_bytes - before_bytes;
    int64_t claimed_bytes = max_bytes(step->used_bytes, step->policy.floor_bytes);

    score->rows++;
    score->shortfalls += shortfall_bytes > 0;
    score->resizes += size_bytes != before_bytes;
    score->worst_shortfall_bytes = max_bytes(score->worst_shortfall_bytes, shortfall_bytes);
    score->size_bytes = size_bytes;
    score->maximum_bytes += (double)step->maximum_bytes;
    score->used_bytes += (double)step->used_bytes;
    score->saved_bytes += (double)(step->maximum_bytes - before_bytes);
    score->slack_bytes += (double)max_bytes(before_bytes - claimed_bytes, 0);
    score->moved_bytes += (double)llabs(size_bytes - before_bytes);
    return shortfall_bytes > 0;
}

void score_finish(struct score *score)
{
    double rows = (double)score->rows;
    score->maximum_bytes /= rows;
    score->used_bytes /= rows;
    score->saved_bytes /= rows;
    score->slack_bytes /= rows;
    score->moved_bytes /= rows;
}

void score_merge(struct score *total, const struct score *score)
{
    total->rows += score->rows;
    total->shortfalls += score->shortfalls;
    total->resizes += score->resizes;
    total->worst_shortfall_bytes =
        max_bytes(total->worst_shortfall_bytes, score->worst_shortfall_bytes);
    total->maximum_bytes += score->maximum_bytes;
    total->used_bytes += score->used_bytes;
    total->saved_bytes += score->saved_bytes;
    total->slack_bytes += score->slack_bytes;
    total->moved_bytes += score->moved_bytes;
}

double score_share_of_maximum(const struct score *score, double bytes)
{
    return bytes / score->maximum_bytes;
}

double score_shortfall_share(const struct score *score)
{
    return (double)score->shortfalls / (double)score->rows;
}
