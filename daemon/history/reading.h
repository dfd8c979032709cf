/* What the daemon tells the history at each tick, and the period that it amounts to. */
#pragma once

#include "control/units.h"
#include "history/period.h"

#include <math.h>

/* QEMU's own memory, beside its guest's. Assumed. */
#define QEMU_OVERHEAD_BYTES (128 * MIB)

/* When aerostat may take a VM's memory, as the VM is configured and held now. */
enum yield {
    YIELD_NEVER,
    YIELD_IN_SHORTAGE,
    YIELD_ALWAYS,
};

/* Each counts up, and may start again from zero. Any may be UNKNOWN. */
struct harm_counters {
    int64_t distresses;
    int64_t reread_bytes;
};

/* Real figures, also in a dry run. From `size_bytes` on they may be UNKNOWN. */
struct vm_reading {
    enum yield yield;
    bool keeps_cache;
    bool reports_free_pages;
    bool was_shrunk; /* or in a dry run would have been, since the daemon started */
    bool squeezed;
    int64_t configured_bytes;
    int64_t floor_bytes;
    int64_t ceiling_bytes;
    int64_t headroom_bytes; /* what a shrink would leave above the need and the hot cache */
    int64_t size_bytes;
    int64_t need_bytes;
    int64_t cache_bytes;
    int64_t hot_cache_bytes;
    int64_t resident_bytes;
    int64_t saved_bytes;
    int64_t shared_bytes;         /* of the resident ones, by KSM; known only in a dry run */
    int64_t imagined_saved_bytes; /* by the orders that a dry run has held back; else 0 */
    struct harm_counters harm;
};

struct host_figures {
    bool dry_run;
    bool shortage;
    int64_t total_bytes;
    int64_t available_bytes; /* may be UNKNOWN */
    int64_t spare_bytes;     /* that less the reserve, or what a cgroup leaves; may be negative */
    int64_t reserve_bytes;
    int64_t budget_bytes; /* UNKNOWN if it is auto */
};

static inline double to_mib(int64_t bytes)
{
    return bytes == UNKNOWN ? NAN : (double)bytes / MIB;
}

/* The reading, taken to hold for `elapsed_s`. `before` is the last reading's counters. */
struct period vm_period(const struct vm_reading *vm, const struct harm_counters *before,
                        bool dry_run, double elapsed_s);

/* Adds a VM's period to those of the others over the same tick. */
void period_add_vm(struct period *sum, const struct period *vm);

/* Turns that sum into the host's period. */
struct period host_period(const struct period *sum, const struct host_figures *host,
                          double elapsed_s);
