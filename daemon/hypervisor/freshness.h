/* Decides whether a guest's statistics answer our refresh, and when to read them again.
 *
 * QEMU caches the last statistics and stamps them in whole seconds of the wall clock. An idle guest
 * sends the same figures each time, and old ones outlive resets and migrations, so only a change
 * seen after the refresh is proof. The wall clock only ever saves a read or a wait. */
#pragma once

#include "control/observation.h"

/* Long enough to cost nothing. A refresh sets the polling interval to 0 and then back. */
#define IDLE_POLLING_INTERVAL_S 3600

/* Larger figures are cut to this, so that a difference of two cannot overflow. */
#define LARGEST_FIGURE (INT64_C(1) << 62)

enum statistic {
    STATISTIC_TOTAL,
    STATISTIC_AVAILABLE,
    STATISTIC_FREE,
    STATISTIC_CACHE,
    STATISTIC_SWAP_IN,
    STATISTIC_SWAP_OUT,
    STATISTIC_MAJOR_FAULTS,
    STATISTIC_MINOR_FAULTS,
    STATISTIC_OOM_KILLS,
    STATISTIC_ALLOC_STALLS,
    STATISTIC_HUGETLB_ALLOCATIONS,
    STATISTIC_HUGETLB_FAILURES,
    STATISTIC_COUNT,
};

struct statistics {
    int64_t stamp_s; /* 0 if the guest has never answered */
    int64_t figures[STATISTIC_COUNT];
};

struct statistics no_statistics(void);
void statistics_copy_to_sample(const struct statistics *statistics, struct sample *sample);

struct moment {
    double steady_s;
    int64_t wall_s;
};

struct moment moment_now(void);

/* One for each VM; starts zeroed. */
struct freshness_tracker {
    struct statistics latest;
    bool has_history;     /* `latest` comes from this boot, on this host */
    bool latest_is_final; /* no answer is on its way, and the stamps follow our wall clock */
    double answered_s;    /* when a change last proved an answer */
    double first_wait_s;  /* between the refresh and the first reading; follows the guest's pace */
    double answer_s;      /* how long its answers have lately taken */
    bool is_overdue;      /* an earlier refresh is known to be unanswered */
    bool was_stale;       /* the last sample */

    /* Of the refresh that is under way. */
    int64_t requested_wall_s;
    double refreshed_s;
    unsigned readings;
    bool has_baseline;
    bool changed_unseen; /* since the last sample, but perhaps before the refresh */
    bool answered_late;  /* and that change was the overdue answer */
};

struct freshness_result {
    bool reached;
    enum freshness freshness; /* if reached */
    double wait_s;            /* if not: until the next reading */
};

/* After a reset, a pause, a migration or a failed exchange. */
void freshness_forget(struct freshness_tracker *tracker);

/* Starts a sample. If it returns true, read the statistics before the refresh as well, and pass
 * them to freshness_baseline(). */
bool freshness_begin(struct freshness_tracker *tracker, int64_t polling_interval_s,
                     struct moment now);
void freshness_baseline(struct freshness_tracker *tracker, const struct statistics *statistics);

/* The hypervisor has taken the refresh: the guest's time runs from here. */
void freshness_refreshed(struct freshness_tracker *tracker, struct moment now);

/* `can_answer` is false for a guest that is paused or has no driver, which is not waited for. */
struct freshness_result freshness_check(struct freshness_tracker *tracker,
                                        const struct statistics *statistics, bool can_answer,
                                        struct moment now);
