/* What a guest asks of the budget. */
#pragma once

#include "control/budget/account.h"

/* In the order in which memory is granted. A shortage takes it in the reverse order. */
enum level {
    LEVEL_FLOOR,
    LEVEL_NEED, /* with min_headroom or the least burst reserve; no shortage takes it */
    LEVEL_MARGIN,
    LEVEL_HOT_CACHE,
    LEVEL_HEADROOM,
    LEVEL_RELIEF,     /* from distress, ahead of a burst, or for a boot */
    LEVEL_BUSY_CACHE, /* untested, in a guest that is working */
    LEVEL_IDLE_CACHE, /* untested, in one that is idle or streaming */
    LEVEL_CUSHION,    /* the rest of a guest without deflate-on-oom */
    LEVEL_SURPLUS,    /* the rest of one with it */
    LEVEL_COUNT,
};

enum shrinkability {
    SHRINKS_NEVER,
    SHRINKS_IN_EMERGENCY, /* only when the host's own memory is running out */
    SHRINKS_FREELY,
};

struct claim {
    int64_t levels_bytes[LEVEL_COUNT]; /* whole sizes, rising, none above the ceiling */
    int64_t ceiling_bytes;
    int64_t actual_bytes;
    int64_t target_bytes;
    int64_t resident_bytes;
    int64_t ksm_bytes;        /* the part of that which KSM shares, and a shrink does not free */
    int64_t coming_bytes;     /* of cache, for which the host should make room */
    int64_t fill_bytes_per_s; /* of cache, from its disks */
    int shares;               /* 0 for a guest that is left alone, whose levels are all its size */
    enum shrinkability shrinks;
    bool may_slow_reads;
    bool is_unsettled; /* Its need is not known yet, or its balloon follows an earlier order. */
    bool is_unseen;    /* Just found, or briefly out of reach: it counts in full, but quietly. */
    uint64_t limit_mask;
    struct account *account;
};
