/* What the controller tells operators, and what it keeps over a restart. */
#include "control/guest.h"

static double state_end_s(const struct guest *guest, enum guest_state state)
{
    if (state == STATE_WARMING_UP && guest->reading.known)
        return guest_warm_s(guest);
    if (state == STATE_BACKING_OFF)
        return guest->relief.backoff.ends_s;
    return state == STATE_YIELDING ? guest->yield_until_s : 0;
}

struct guest_report guest_report(const struct guest *guest)
{
    const struct reading *reading = &guest->reading;
    struct burst_context burst = guest_burst_context(guest);
    struct cache_context cache = guest_cache_context(guest);
    enum guest_state state = guest_state(guest);
    return (struct guest_report){
        .state = state,
        .distress = guest->relief.cause,
        .state_ends_s = state_end_s(guest, state),
        .reason = guest->order.reason,
        .reclaim = guest_reclaim(guest),
        .actual_bytes = guest->balloon.actual_bytes,
        .target_bytes = guest->balloon.target_bytes,
        .need_bytes = reading->known ? reading->need_bytes : UNKNOWN,
        .available_bytes = reading->known ? reading->available_bytes : UNKNOWN,
        .cache_bytes = reading->cache_bytes,
        .rss_bytes = guest->rss_bytes,
        .hot_cache_bytes = cache_hot_bytes(&guest->cache, &cache),
        .burst_reserve_bytes = burst_reserve_bytes(&guest->burst, &burst),
        .grant_bytes = guest->claim.fixed ? UNKNOWN : guest->claim.grant_bytes,
        .squeezed = !guest->claim.fixed && guest->claim.squeezed,
        .reaction_s = burst_reaction_s(&guest->burst, &burst),
        .deflate_bytes_per_s = guest->balloon.deflate_bytes_per_s,
        .sampled_s = reading->requested_s,
        .estimate = guest->estimate,
    };
}

struct explanation guest_explain(const struct guest *guest)
{
    return (struct explanation){
        .figures[ADVISER_DEMAND] = {guest->estimate.wish_bytes, REASON_NEED},
        .winner = ADVISER_DEMAND};
}

struct demand *guest_demand(struct guest *guest)
{
    return guest->demand;
}

struct guest_memory guest_save(const struct guest *guest)
{
    int64_t target_bytes = guest->balloon.target_bytes;
    if (target_bytes == UNKNOWN)
        target_bytes = guest->facts.configured_bytes;
    return (struct guest_memory){.hold = guest->hold,
                                 .target_bytes = guest->ours ? target_bytes : 0,
                                 .cache_knee_bytes = guest->cache.knee_bytes,
                                 .deflate_bytes_per_s = guest->balloon.deflate_bytes_per_s};
}

/* The saved target is not resent: the guest may have deflated itself or rebooted since. */
void guest_restore(struct guest *guest, const struct guest_memory *memory)
{
    guest->hold = memory->hold;
    guest->ours = memory->target_bytes > 0;
    if (memory->cache_knee_bytes > 0 && memory->cache_knee_bytes < guest->facts.maximum_bytes)
        cache_recall_knee(&guest->cache, memory->cache_knee_bytes, guest->now_s);
    if (isfinite(memory->deflate_bytes_per_s) && memory->deflate_bytes_per_s > 0)
        guest->balloon.deflate_bytes_per_s = memory->deflate_bytes_per_s;
}

const char *state_name(enum guest_state state)
{
    static const char *const names[STATE_COUNT] = {
        [STATE_MANAGED] = "managed",       [STATE_WARMING_UP] = "warming-up",
        [STATE_BOOTING] = "booting",       [STATE_STOPPING] = "stopping",
        [STATE_DISTRESSED] = "distressed", [STATE_BACKING_OFF] = "backing-off",
        [STATE_YIELDING] = "yielding",     [STATE_HELD] = "paused",
        [STATE_RELEASED] = "released",     [STATE_UNREACHABLE] = "unreachable",
        [STATE_NO_DRIVER] = "no-driver",   [STATE_NO_STATISTICS] = "no-statistics",
        [STATE_HANDS_OFF] = "hands-off",   [STATE_OBSTRUCTED] = "left-alone",
    };
    return names[state];
}

const char *distress_name(enum distress distress)
{
    static const char *const names[DISTRESS_COUNT] = {
        [DISTRESS_NONE] = "none",
        [DISTRESS_LOW_MEMORY] = "low-memory",
        [DISTRESS_SWAPPING] = "swapping",
        [DISTRESS_SELF_DEFLATION] = "self-deflation",
        [DISTRESS_OOM_KILL] = "oom-kill",
        [DISTRESS_ALLOC_STALLS] = "allocation-stalls",
        [DISTRESS_STALLED_INFLATION] = "stalled-inflation",
        [DISTRESS_HUGETLB_FAILURE] = "hugetlb-failure",
        [DISTRESS_SILENT] = "silent",
    };
    return names[distress];
}

const char *reason_name(enum reason reason)
{
    static const char *const names[REASON_COUNT] = {
        [REASON_NONE] = "none",         [REASON_NEED] = "need",
        [REASON_FORECAST] = "forecast", [REASON_FLOOR] = "floor",
        [REASON_CEILING] = "ceiling",   [REASON_CACHE] = "cache",
        [REASON_BURST] = "burst",       [REASON_DISTRESS] = "distress",
        [REASON_SHORTAGE] = "shortage", [REASON_ROOM] = "room",
        [REASON_REBOOT] = "reboot",     [REASON_RELEASE] = "release",
        [REASON_MARGIN] = "margin",     [REASON_COLD_CACHE] = "cold-cache",
        [REASON_TRIM] = "trim",
    };
    return names[reason];
}

const char *adviser_name(enum adviser adviser)
{
    static const char *const names[ADVISER_COUNT] = {"lifecycle", "demand",   "burst",
                                                     "cache",     "distress", "margin"};
    return names[adviser];
}

const char *obstacle_name(enum obstacle obstacle)
{
    static const char *const names[] = {
        [OBSTACLE_NONE] = "none",
        [OBSTACLE_NO_BALLOON] = "no-balloon",
        [OBSTACLE_MIGRATING] = "migrating",
        [OBSTACLE_PAUSED] = "paused",
        [OBSTACLE_PASSTHROUGH] = "passthrough",
        [OBSTACLE_HUGEPAGES] = "hugepages",
        [OBSTACLE_LOCKED_MEMORY] = "locked-memory",
        [OBSTACLE_FIXED_MEMORY] = "fixed-memory",
        [OBSTACLE_PVESTATD] = "pvestatd",
        [OBSTACLE_CONFIG_LOCK] = "config-lock",
    };
    return names[obstacle];
}
