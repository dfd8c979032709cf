#include "control/budget/fill.h"

#include <math.h>
#include <stdlib.h>

static int64_t size_at(const struct claim *claim, level_of *level)
{
    return claim->fixed ? held_level(claim) : level(claim);
}

int64_t sum_of(const struct claims *claims, level_of *level)
{
    int64_t sum_bytes = 0;
    for (size_t i = 0; i < claims->count; i++)
        sum_bytes += size_at(claims->each[i], level);
    return sum_bytes;
}

void grant_exactly(const struct claims *claims, level_of *level)
{
    for (size_t i = 0; i < claims->count; i++)
        claims->each[i]->grant_bytes = size_at(claims->each[i], level);
}

static int64_t gap_bytes(const struct claims *claims, const struct claim *claim, level_of *level)
{
    if (claims->shrinkable_only && !claim->can_shrink)
        return 0;
    return max_bytes(size_at(claim, level) - claim->grant_bytes, 0);
}

static int by_bytes_per_share(const void *left, const void *right)
{
    const struct gap *a = left, *b = right;
    double difference = (double)a->bytes * b->shares - (double)b->bytes * a->shares;
    return (difference > 0) - (difference < 0);
}

/* Closes the smallest gaps first; what they do not use goes to the rest. */
static double bytes_per_share(struct gap *gaps, size_t count, int64_t pool_bytes)
{
    double shares = 0;
    for (size_t i = 0; i < count; i++)
        shares += gaps[i].shares;
    qsort(gaps, count, sizeof *gaps, by_bytes_per_share);
    for (size_t i = 0; i + 1 < count; i++) {
        if ((double)gaps[i].bytes * shares > (double)pool_bytes * gaps[i].shares)
            break;
        pool_bytes -= gaps[i].bytes;
        shares -= gaps[i].shares;
    }
    return (double)pool_bytes / shares;
}

double fill(const struct claims *claims, level_of *level, int64_t pool_bytes)
{
    if (pool_bytes <= 0)
        return 0;

    size_t count = 0;
    int64_t wanted_bytes = 0;
    for (size_t i = 0; i < claims->count; i++) {
        int64_t bytes = gap_bytes(claims, claims->each[i], level);
        wanted_bytes += bytes;
        if (bytes > 0)
            claims->gaps[count++] = (struct gap){bytes, shares_of(claims->each[i])};
    }
    if (count == 0)
        return 0;

    bool enough = wanted_bytes <= pool_bytes;
    double per_share = enough ? 0 : bytes_per_share(claims->gaps, count, pool_bytes);
    for (size_t i = 0; i < claims->count; i++) {
        struct claim *claim = claims->each[i];
        int64_t bytes = gap_bytes(claims, claim, level);
        double portion = per_share * shares_of(claim);
        claim->grant_bytes = enough || portion >= (double)bytes
                                 ? claim->grant_bytes + bytes
                                 : raised_within(claim->grant_bytes, llround(portion));
    }
    return per_share;
}

double fill_up_to(const struct claims *claims, level_of *level, int64_t limit_bytes)
{
    return fill(claims, level, limit_bytes - sum_of(claims, granted_level));
}
