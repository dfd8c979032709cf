#include "control/budget/supply.h"

#include <math.h>

#define STALLING_PERCENT 10

/* Needs may use the host's reserve, all but this or half of it. */
#define LAST_RESERVE_BYTES (512 * MIB)

/* Memory that a guest leaves untouched for long is like the RAM that it has never touched. */
#define PROMISE_HALF_LIFE_S 600.0

#define POOL_FRACTION 0.1
#define LARGEST_POOL_BYTES (4 * GIB)

#define UNLIMITED_BYTES (INT64_MAX / 2)

static int64_t actual_level(const struct claim *claim)
{
    return claim->actual_bytes;
}

static int64_t largest_level(const struct claim *claim)
{
    return max_bytes(claim->ceiling_bytes, held_level(claim));
}

/* Growth is a promise until RSS shows it. A shrink that frees no RSS takes a promise back. */
static int64_t update_promise(struct claim *claim, double fading)
{
    struct claim_notes *notes = &claim->notes;
    int64_t held_bytes = held_level(claim);
    if (notes->held_bytes > 0) {
        bool rss_known = claim->rss_bytes != UNKNOWN && notes->rss_bytes != UNKNOWN;
        int64_t touched_bytes = rss_known ? claim->rss_bytes - notes->rss_bytes : 0;
        int64_t grown_bytes = held_bytes - notes->held_bytes;
        int64_t change_bytes = min_bytes(grown_bytes - touched_bytes, max_bytes(grown_bytes, 0));
        notes->promised_bytes =
            clamp_bytes(scale_bytes(notes->promised_bytes, fading) + change_bytes, 0, held_bytes);
    }
    notes->held_bytes = held_bytes;
    notes->rss_bytes = claim->rss_bytes;
    return notes->promised_bytes;
}

struct supply measure_supply(const struct claims *claims, const struct host_policy *policy,
                             const struct host_reading *host, double elapsed_s)
{
    struct supply supply = {.physical_bytes = UNLIMITED_BYTES,
                            .held_bytes = sum_of(claims, held_level),
                            .ceilings_bytes = sum_of(claims, largest_level)};
    double fading = exp2(-elapsed_s / PROMISE_HALF_LIFE_S);
    int64_t promised_bytes = 0;
    for (size_t i = 0; i < claims->count; i++)
        promised_bytes += update_promise(claims->each[i], fading);

    if (policy->budget_bytes != UNKNOWN) {
        supply.capacity_bytes = supply.for_needs_bytes = policy->budget_bytes;
    } else if (host->available_bytes == UNKNOWN) {
        supply.capacity_bytes = supply.for_needs_bytes = supply.ceilings_bytes;
    } else {
        /* Measured anew each tick, so a shrink that frees nothing leaves the host as short. */
        int64_t reserve_bytes = policy->reserve_bytes;
        bool stalling = host->pressure_percent > STALLING_PERCENT;
        supply.physical_bytes = sum_of(claims, actual_level) + host->available_bytes;
        supply.capacity_bytes = supply.physical_bytes - reserve_bytes * (stalling ? 2 : 1);
        supply.for_needs_bytes =
            supply.physical_bytes - min_bytes(reserve_bytes / 2, LAST_RESERVE_BYTES);
        supply.promised_bytes = promised_bytes;
    }
    return supply;
}

static int64_t full_pool_bytes(const struct supply *supply)
{
    return clamp_bytes(scale_bytes(supply->capacity_bytes, POOL_FRACTION), 0, LARGEST_POOL_BYTES);
}

/* Where every guest fits at its ceiling, none can ever have to wait for another. */
int64_t spare_pool_bytes(const struct supply *supply)
{
    return clamp_bytes(supply->ceilings_bytes - supply->capacity_bytes, 0, full_pool_bytes(supply));
}

/* Promises do not close the pool, or one large guest's reboot would deny all others relief. */
int64_t growable_bytes(const struct supply *supply)
{
    int64_t free_bytes = supply->capacity_bytes - supply->held_bytes;
    return max_bytes(unspent_bytes(supply), min_bytes(free_bytes, full_pool_bytes(supply)));
}

int64_t unspent_bytes(const struct supply *supply)
{
    return supply->capacity_bytes - supply->held_bytes - supply->promised_bytes;
}
