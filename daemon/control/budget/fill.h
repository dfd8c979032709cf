/* Splits memory by shares, level by level. It knows nothing of hosts or guests. */
#pragma once

#include "control/claim.h"

#include <stddef.h>

/* A claim in the bytes that one pool counts. */
struct request {
    int64_t levels_bytes[LEVEL_COUNT];
    int64_t target_bytes; /* what its present target costs */
    int64_t held_bytes;   /* more than that while a shrink is under way */
    double shares;
    bool can_shrink;
};

/* Limits on the sum of the grants, rising. */
struct supply {
    int64_t capacity_bytes;  /* past this the host is short */
    int64_t for_needs_bytes; /* past this even needs are rationed */
    int64_t physical_bytes;  /* past this there is no memory */
    int64_t pool_bytes;      /* is kept free below the capacity, so that a guest can grow at once */
    int64_t promised_bytes;  /* is spent, though the host still shows it as available */
    int64_t coming_bytes;    /* is about to be touched; untested cache makes way for it */
};

struct grant {
    int64_t bytes;
    int64_t entitled_bytes;
    bool is_squeezed;
};

/* What is left to draw on until the next tick. */
struct remainder {
    int64_t need_bytes;
    int64_t physical_bytes;
    int64_t spare_bytes; /* for headroom and relief */
    int64_t gift_bytes;  /* for the rest */
    double fair_bytes_per_share;
    int64_t backed_bytes; /* past this even a need waits for the neighbours' balloons */
};

struct remainder fill_share(const struct supply *supply, bool allows_gifts,
                            const struct request *requests, size_t count, struct grant *ret_grants);

/* Adds `room_bytes` to what they hold: headroom first, then the rest. */
void fill_give_back(int64_t room_bytes, const struct request *requests, size_t count,
                    struct grant *ret_grants);
