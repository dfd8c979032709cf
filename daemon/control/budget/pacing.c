#include "control/budget/pacing.h"

#include "control/balloon.h"

/* Both assumed. The room must last for several samples, even on a starved host. */
#define ROOM_LASTS_S 20
#define SLOWEST_BYTES_PER_S MIB

static bool is_inflating(const struct claim *claim)
{
    return claim->actual_bytes > claim->target_bytes + BALLOON_TOLERANCE_BYTES;
}

/* In powers of two, so that it seldom changes. */
static int64_t limit_bytes_per_s(int64_t room_bytes)
{
    int64_t limit = SLOWEST_BYTES_PER_S;
    while (2 * limit * ROOM_LASTS_S <= room_bytes)
        limit *= 2;
    return limit;
}

static bool is_limited(const struct claim *claim, double now_s)
{
    return account_read_limit_bytes_per_s(claim->account, now_s) > 0;
}

/* What it might soon add to its resident memory. */
static int64_t threat_bytes(const struct claim *claim, double now_s)
{
    int64_t untouched_bytes = max_bytes(claim->actual_bytes - claim->resident_bytes, 0);
    return is_limited(claim, now_s)
               ? untouched_bytes
               : min_bytes(untouched_bytes, claim->fill_bytes_per_s * 2 * ROOM_LASTS_S);
}

/* A limit hides its own cause, and a starved host hides the balloons. Neither lifts one. */
void pace_reads(const struct claim *const *claims, size_t count, int64_t room_bytes, double now_s)
{
    int64_t readers = 0, threats_bytes = 0;
    bool is_any_inflating = false, is_any_unseen = false;
    for (size_t i = 0; i < count; i++) {
        readers += threat_bytes(claims[i], now_s) > 0;
        threats_bytes += threat_bytes(claims[i], now_s);
        is_any_inflating |= is_inflating(claims[i]);
        is_any_unseen |= claims[i]->is_unseen;
    }
    if (readers == 0 || threats_bytes <= room_bytes)
        return;
    int64_t part_bytes = room_bytes / readers, limit = limit_bytes_per_s(part_bytes);
    for (size_t i = 0; i < count; i++) {
        const struct claim *claim = claims[i];
        bool must_wait = is_any_inflating || (is_any_unseen && is_limited(claim, now_s));
        if (must_wait && claim->may_slow_reads && threat_bytes(claim, now_s) > part_bytes)
            account_limit_reads(claim->account, limit, now_s);
    }
}
