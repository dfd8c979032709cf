/* Finds how much page cache a guest really uses, by taking it in steps and watching its reads. */
#pragma once

#include "control/backoff.h"
#include "control/excess.h"
#include "control/policy.h"
#include "control/reading.h"

enum cache_phase {
    CACHE_PROBING,   /* take a step, wait, take another */
    CACHE_REFILLING, /* a step was given back; reads are expected for a moment */
    CACHE_FOLLOWING, /* it misses: give it what it reads, until it stops or has everything */
};

/* Cache that filled with no disk I/O came from the network or virtiofs, where misses do not show.
 */
struct unseen_cache {
    int64_t confirmed_bytes;
    int64_t pending_bytes; /* may yet turn out to be dirty pages */
    int64_t aged_bytes;    /* what was pending at the last review */
    int64_t last_cache_bytes;
    double review_s;
};

/* A span of time in which a guest that misses is given memory, to see whether that helps. */
struct trial {
    double since_s;
    int64_t read_bytes;
    double earlier_bytes_per_s; /* in the span before; INFINITY for the first */
    bool saturated;             /* it began with all the guest's memory given */
};

struct cache_probe {
    enum cache_phase phase;
    int64_t kept_bytes; /* the spare memory that its cache is allowed */
    int64_t before_step_bytes;
    int64_t knee_bytes; /* no probe goes below this until `retry` ends */
    struct backoff retry;
    double stepped_s;
    double next_s; /* of the next step, or the end of this phase */

    struct excess misses;
    double usual_expires_s;
    struct trial trial;

    bool disks_seen;
    double disks_seen_s;
    int64_t disk_read_bytes;
    int64_t disk_written_bytes;
    int64_t major_faults; /* since the disks were last seen */
    struct unseen_cache unseen;
};

struct cache_context {
    const struct vm_policy *policy;
    const struct reading *reading;
    int64_t size_bytes;
    double now_s;
};

void cache_observe(struct cache_probe *probe, const struct cache_context *context);

/* These counters are QEMU's, so they are news even when the guest's statistics are not: a guest
 * that thrashes may send the same ones every time. */
void cache_observe_disks(struct cache_probe *probe, const struct cache_context *context,
                         const struct sample *sample);

/* Takes the next step when it is due. */
void cache_tick(struct cache_probe *probe, const struct cache_context *context);

/* The spare memory that the guest needs for its cache. */
int64_t cache_hot_bytes(const struct cache_probe *probe, const struct cache_context *context);

/* True while its reads must be watched, even if it seems idle. */
bool cache_is_testing(const struct cache_probe *probe, double now_s);

void cache_recall_knee(struct cache_probe *probe, int64_t knee_bytes, double now_s);
