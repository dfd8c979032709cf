/* Shares out what the host has. Claims rank: floors, needs, the budget, then relief. */
#pragma once

#include "control/observation.h"
#include "control/policy.h"

#include <stddef.h>

/* The budget's own notes on a VM. */
struct claim_notes {
    int64_t held_bytes; /* at the last tick; 0 before the first */
    int64_t rss_bytes;
    int64_t promised_bytes; /* given lately, and not yet touched */
    int64_t entitled_bytes; /* as much of its essential level as it may have */
    int64_t aim_bytes;      /* its grant, were every shrink done already */
};

/* One VM's claim. Its levels are whole sizes, in rising order, none above the ceiling. */
struct claim {
    int64_t floor_bytes;
    int64_t essential_bytes; /* need + the larger of min_headroom and the burst reserve */
    int64_t cached_bytes;    /* with its hot cache too */
    int64_t wish_bytes;      /* with its forecast and all its headroom too */
    int64_t relief_bytes;    /* with relief from distress, or room ahead of a burst, too */
    int64_t ceiling_bytes;

    int64_t actual_bytes;
    int64_t target_bytes;
    int64_t rss_bytes; /* may be UNKNOWN */
    int shares;
    bool fixed;         /* Left alone: counts as max(actual, target), and its grant is ignored. */
    bool can_shrink;    /* false while it warms up, or has no fresh statistics */
    bool keeps_surplus; /* reclaim = pressure: above its wish, take only what a shortage needs */
    bool deflate_on_oom;

    struct claim_notes notes; /* Zero at first; the caller keeps them between ticks. */

    /* The answer. */
    int64_t grant_bytes;
    bool squeezed; /* a shortage made the grant smaller than it would be with room */
};

struct budget_summary {
    int64_t capacity_bytes;  /* the most that the sizes may add up to now */
    int64_t committed_bytes; /* what they add up to */
    int64_t spare_bytes;     /* what may be drawn before the next tick */
    int64_t needed_bytes;    /* the part that no shortage takes */
    int64_t wanted_bytes;    /* what they would add up to with room */
    int limit_index;         /* of the cgroup limit that these figures are for; -1 for the host */
    bool shortage;           /* steady enough to log: it does not flap */
    bool needs_exceed_capacity;
    bool pool_is_low; /* so news of memory that a guest has freed is urgent */
};

struct budget;

struct budget *budget_new(void);
void budget_free(struct budget *budget);

/* Once a tick: sets each claim's grant. O(n log n). On -ENOMEM no grant shrinks a VM. */
int budget_share(struct budget *budget, const struct host_policy *policy,
                 const struct host_reading *host, struct claim *const *claims, size_t count,
                 double now_s);

/* Between ticks, for a claim whose levels have just risen: the size that it may have at once,
 * from its target up to its relief level. O(1). Works before the first budget_share() too. */
int64_t budget_draw(struct budget *budget, struct claim *claim);

/* On the way out: grants each claim as much of its ceiling as fits, and never less than it has. */
int budget_give_back(struct budget *budget, const struct host_policy *policy,
                     const struct host_reading *host, struct claim *const *claims, size_t count);

struct budget_summary budget_summary(const struct budget *budget);
