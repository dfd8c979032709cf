/* A dry run swallows a VM's orders, and shows the controller the samples that would follow them.
 *
 * The guest really keeps its cache and its resident memory. Were they not lowered here, the
 * controller would see its shrinks free nothing, and repeat them or declare a shortage. */
#pragma once

#include "control/observation.h"

struct dry_run {
    int64_t size_bytes;     /* the last order; UNKNOWN before the first */
    int64_t evicted_bytes;  /* real cache that the guest would no longer have */
    int64_t resident_bytes; /* the most of its memory that would be resident */
    int64_t freed_bytes;    /* what the host would have got back */
    int64_t shared_bytes;   /* real, by KSM */
    int64_t disk_bytes;     /* read and written, at the last sample with disk counters */
    int64_t cache_bytes;    /* real, at that sample */
};

void dry_run_init(struct dry_run *dry_run);
void dry_run_take_order(struct dry_run *dry_run, int64_t target_bytes);
struct sample dry_run_imagine(struct dry_run *dry_run, const struct sample *real);

/* Adds what this VM would have freed, to the host and to the limits in `limit_mask`. */
void dry_run_credit_host(const struct dry_run *dry_run, uint64_t limit_mask,
                         struct host_reading *host);
