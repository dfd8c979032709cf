/* Splits memory among claims by their shares. */
#pragma once

#include "control/budget.h"

/* Room for fill() to sort in, one a claim. */
struct gap {
    int64_t bytes;
    double shares;
};

struct claims {
    struct claim *const *each;
    size_t count;
    struct gap *gaps;
    bool shrinkable_only; /* fill() raises no other */
};

typedef int64_t level_of(const struct claim *claim);

/* Memory on its way back is not free yet, and memory on its way out is already spent. */
static inline int64_t held_level(const struct claim *claim)
{
    return max_bytes(claim->actual_bytes, claim->target_bytes);
}

static inline int64_t granted_level(const struct claim *claim)
{
    return claim->grant_bytes;
}

static inline double shares_of(const struct claim *claim)
{
    return claim->shares > 1 ? claim->shares : 1;
}

/* To a whole MiB, or the gate's rounding would carry the sum past the budget. */
static inline int64_t raised_within(int64_t bytes, int64_t room_bytes)
{
    return max_bytes(bytes, (bytes + room_bytes) / MIB * MIB);
}

/* A fixed claim counts as what it holds, whatever the level. */
int64_t sum_of(const struct claims *claims, level_of *level);

void grant_exactly(const struct claims *claims, level_of *level);

/* Raises the grants toward `level`, by no more than `pool_bytes` in all. Returns the bytes that one
 * share bought, or 0 if all reached the level. */
double fill(const struct claims *claims, level_of *level, int64_t pool_bytes);

/* The same, until the grants add up to `limit_bytes`. */
double fill_up_to(const struct claims *claims, level_of *level, int64_t limit_bytes);
