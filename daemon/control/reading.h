/* Turns samples, which lag and may lie, into figures that the other rules can trust. */
#pragma once

#include "control/observation.h"

enum verdict {
    VERDICT_NOTHING_NEW,
    VERDICT_NO_ANSWER, /* silence, or numbers that cannot be true */
    VERDICT_NEW_FIGURES,
    VERDICT_REBOOTED, /* its counters fell, or its statistics contradict `actual` */
};

struct reading {
    bool known; /* there have been figures since the last reset */
    bool fresh;
    bool balloon_still;
    double requested_s;
    double elapsed_s; /* since the figures before; 0 for the first */

    /* Statistics lag the balloon, so while it moves the need is only known within bounds. */
    int64_t need_bytes;        /* the likeliest, for the history */
    int64_t urgent_need_bytes; /* what growth must cover */
    int64_t worst_need_bytes;  /* what a shrink must leave */

    int64_t available_bytes;
    int64_t cache_bytes;      /* reclaimable, at most; UNKNOWN if the guest does not say */
    int64_t sure_cache_bytes; /* reclaimable, at least */

    /* Since the figures before. */
    int64_t swapped_bytes;
    int64_t major_faults;
    int64_t oom_kills;
    int64_t alloc_stalls;

    struct sample last;        /* the source of these figures */
    int64_t last_actual_bytes; /* of the last sample, with figures or not; 0 if none */
};

enum verdict reading_take(struct reading *reading, const struct sample *sample,
                          const struct vm_facts *facts);

/* False if the sample has no sizes, or sizes that no balloon can have. */
bool sample_has_sizes(const struct sample *sample, const struct vm_facts *facts);

/* How far a counter rose; 0 if it fell or either value is unusable. */
int64_t counter_rise(int64_t before, int64_t after);
