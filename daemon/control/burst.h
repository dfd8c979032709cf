/* The burst guard. A guest cannot allocate without running, so it is sampled whenever it has run
 * long enough to fill its spare memory, and it keeps a reserve for the time that a reaction takes.
 */
#pragma once

#include "control/controller.h"
#include "control/peak.h"
#include "control/reading.h"

struct burst_guard {
    double latency_s;   /* of a sample; about the 80th percentile */
    double lag_s;       /* from asking for a sample until the balloon deflates; moves seldom */
    double period_s;    /* the CPU time between samples that the reserve pays for; moves seldom */
    double duty;        /* the share of the time that the guest runs */
    double pace_s;      /* with deflate-on-oom: the least time between samples */
    double trail_bytes; /* the need of about half a second ago */
    int64_t last_need_bytes;
    struct recent_peak peak;
    int64_t ahead_bytes; /* the size that stays ahead of a burst under way */
    double rising_until_s;
};

struct burst_context {
    const struct vm_policy *policy;
    const struct vm_facts *facts;
    int64_t size_bytes; /* the smaller of `actual` and the target */
    double interval_s;
    double deflate_bytes_per_s; /* 0 if unknown */
    size_t busy_guests;         /* on the whole host */
};

void burst_init(struct burst_guard *guard);

/* `watch` is what was in force when the sample was requested. */
void burst_observe(struct burst_guard *guard, const struct burst_context *context,
                   const struct reading *reading, const struct watch *watch);

bool burst_is_busy(const struct burst_guard *guard);
int64_t burst_ahead_bytes(const struct burst_guard *guard, double now_s);

/* The time from the start of a burst until the balloon deflates, at the usual rate of sampling. */
double burst_reaction_s(const struct burst_guard *guard, const struct burst_context *context);

/* The reserve at the usual rate of sampling, and at the fastest, which a shortage falls back on.
 * Both are 0 with deflate-on-oom. */
int64_t burst_reserve_bytes(const struct burst_guard *guard, const struct burst_context *context);
int64_t burst_least_reserve_bytes(const struct burst_guard *guard,
                                  const struct burst_context *context);

/* The size that keeps the reserve clear of its need and of that need's usual swings. */
int64_t burst_guarded_bytes(const struct burst_guard *guard, const struct burst_context *context,
                            int64_t need_bytes);

/* For a ballooned guest, with times counted from the last request. */
struct watch burst_watch(const struct burst_guard *guard, const struct burst_context *context,
                         int64_t spare_bytes);
