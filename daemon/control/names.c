#include "control/controller.h"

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
        [REASON_TRIM] = "trim",         [REASON_TIMED_JOB] = "timed-job",
    };
    return names[reason];
}

const char *adviser_name(enum adviser adviser)
{
    static const char *const names[ADVISER_COUNT] = {"lifecycle", "demand", "burst", "cache",
                                                     "distress",  "margin", "clock"};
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
