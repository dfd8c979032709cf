/* The one interface of the rules that say how much memory a guest should have. Each sees the same
 * situation, keeps its own state, and knows nothing of the others. */
#pragma once

#include "control/balloon.h"
#include "control/claim.h"
#include "control/lifecycle.h"
#include "control/meter.h"

#include <glib.h>
#include <math.h>

#define BUSY_CPU_SHARE 0.03 /* measured: an idle guest uses under 1% of a core */

struct situation {
    const struct vm_policy *policy;
    const struct vm_facts *facts;
    const struct reading *reading;
    const struct balloon_position *balloon;
    struct permits permits;
    enum reclaim_mode reclaim; /* with `auto` resolved */
    bool is_held;              /* really below its ceiling, by our doing */
    bool is_sized_to_advice;   /* and not to its ceiling: it is always held, or in a trim */
    bool is_warm; /* and not yielding: else only a host that is running out may shrink it */
    bool has_missed_news;
    bool expects_job;
    int64_t needed_bytes; /* what it was last advised to have at LEVEL_NEED */
    int64_t least_bytes;  /* and at any level, cache and surplus aside */
    size_t busy_guests;   /* on the whole host */
    double interval_s;
    double unix_s; /* of the last tick */
    double now_s;
};

struct advice {
    struct figure at[LEVEL_COUNT];
    double sample_gap_s;      /* the longest; 0 for no opinion */
    int64_t coming_bytes;     /* of cache, for which the host should make room */
    int64_t fill_bytes_per_s; /* of cache, from its disks into memory that costs the host more */
    bool wants_to_be_tested;  /* It will learn something if the guest is held at these figures. */
    bool is_disturbed;        /* The guest is reading, bursting or hurting: no time for a trim. */
    bool expects_job;         /* soon, by the clock: no time to test its cache either */
    bool forbids_shrinking;
};

/* All but `advise` are optional. The state starts as zeros. */
struct adviser_operations {
    size_t state_bytes;
    void (*start_afresh)(void *state); /* after a reboot or a move; what was learned stays */
    void (*observe)(void *state,
                    const struct situation *now); /* each sample, once it has figures */
    void (*tick)(void *state, const struct situation *now);
    struct advice (*advise)(const void *state, const struct situation *now);
};

extern const struct adviser_operations lifecycle_adviser, demand_adviser, burst_adviser,
    cache_adviser, distress_adviser, margin_adviser, clock_adviser;

/* Beyond that interface: what each shows to operators, and keeps over a restart. */

struct demand_adviser;
struct demand *demand_adviser_open(struct demand_adviser *adviser, const struct vm_policy *policy);
struct demand_estimate demand_adviser_estimate(const struct demand_adviser *adviser);
int64_t demand_adviser_peak_bytes(const struct demand_adviser *adviser); /* of the last tick */

struct job_clock;
struct timetable clock_timetable(const struct job_clock *clock);
void clock_restore(struct job_clock *clock, const struct timetable *table);

struct burst_guard;
double burst_reaction_s(const struct burst_guard *guard, const struct situation *now);
int64_t burst_reserve_bytes(const struct burst_guard *guard, const struct situation *now);
double burst_shortage_gap_s(const struct burst_guard *guard, const struct situation *now);
struct watch burst_watch(const struct burst_guard *guard, const struct situation *now);

struct cache_record {
    int64_t hot_bytes;
    double wait_s;                       /* between tests of the hot part */
    int64_t owed_bytes;                  /* evicted, and not read again yet */
    double evicted_s;                    /* when that began */
    int64_t unseen_bytes;                /* came with no disk I/O */
    int64_t evicted_bytes, reread_bytes; /* totals */
};
struct cache_probe;
struct cache_record cache_record(const struct cache_probe *probe);
void cache_restore(struct cache_probe *probe, const struct cache_record *record, double now_s);

struct distress_record {
    enum distress cause; /* DISTRESS_NONE once the back-off is over */
    double ends_s;
    int64_t safe_bytes;        /* just above the size that hurt */
    int64_t hidden_need_bytes; /* what it needed beyond the need that it then showed */
    double signalled_s;
};
struct relief;
struct distress_record distress_record(const struct relief *relief);
void distress_restore(struct relief *relief, const struct distress_record *record, double now_s);
void distress_signal(struct relief *relief, const struct situation *now, enum distress cause);

/* The margin of a guest of this size, and the size that leaves the margin above `bytes`. */
int64_t margin_at(const struct situation *now, int64_t size_bytes);
int64_t with_margin(const struct situation *now, int64_t bytes);

/* A leaky bucket, for a flow that is noise up to some rate. */
static inline int64_t leak(int64_t level_bytes, int64_t added_bytes, double leaked_bytes)
{
    return (int64_t)fmin(fmax((double)(level_bytes + added_bytes) - leaked_bytes, 0),
                         (double)LARGEST_SIZE_BYTES);
}
