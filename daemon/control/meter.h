/* Turns samples, which lag and may lie, into figures that the other parts can trust. */
#pragma once

#include "control/observation.h"
#include "control/policy.h"

enum meter_event {
    METER_NOTHING_NEW,
    METER_NEW_FIGURES,
    METER_REBOOTED,     /* its counters fell */
    METER_ACTUAL_STALE, /* It has rebooted, and has more memory than `actual` says. */
    METER_SILENT,       /* The guest has sent nothing usable for some seconds. */
    METER_UNREACHABLE,  /* Nor has its hypervisor. */
};

/* The rise of the guest's counters since its figures before. */
struct guest_counts {
    double elapsed_s; /* 0 unless the last sample brought them */
    double cpu_s;     /* QEMU's; INFINITY if unknown */
    int64_t swapped_bytes, oom_kills, alloc_stalls, hugetlb_failures;
};

/* The same for QEMU's counters, which move even when the guest's statistics do not. */
struct disk_counts {
    double elapsed_s;
    int64_t read_bytes, read_requests, written_bytes;
};

struct reading {
    bool is_known; /* there have been figures since the last reset */
    bool is_new;   /* they came with the last sample */
    bool is_fresh;
    bool is_imagined; /* a dry run */
    bool was_balloon_still;
    bool has_disk_counters;
    double requested_s;
    double latency_s; /* from the first request that these figures answer */
    double cpu_share; /* of one core, lately, while the balloon stood still */

    /* Statistics lag the balloon, so while it moves the need is only known within bounds. */
    int64_t need_bytes;        /* the likeliest, for the history */
    int64_t urgent_need_bytes; /* what growth must cover */
    int64_t worst_need_bytes;  /* what a shrink must leave */
    int64_t proven_need_bytes; /* rises by no more than the guest has surely allocated */
    int64_t steady_need_bytes; /* moves only by more than the guest's own noise */

    int64_t total_bytes;
    int64_t available_bytes;
    int64_t cache_bytes;      /* reclaimable, at least */
    int64_t cache_room_bytes; /* the available memory in which none of its cache is evicted */
    int64_t rss_bytes;        /* may be UNKNOWN */
    int64_t resident_bytes;   /* of its RAM; may be UNKNOWN */
    int64_t ksm_bytes;        /* the part of that which KSM shares */
    struct guest_counts counts;
    struct disk_counts disks;
};

struct meter {
    struct reading reading;
    double requested_s;        /* of the last sample, whatever came of it */
    double unanswered_since_s; /* 0 while it answers */
    bool is_unreachable;       /* as of the last sample */
    bool has_missed_news;      /* the last sample should have brought figures, and did not */
    bool is_actual_checked;    /* against the guest's total, as a reboot can leave it stale */
    int64_t last_actual_bytes; /* 0 if none */
    struct sample figures;     /* the last sample with figures */
    struct sample disks;       /* with disk counters */
    struct sample clock;       /* with CPU time */
};

void meter_init(struct meter *meter);
void meter_start_afresh(struct meter *meter); /* The figures are of another boot or host. */
void meter_expect_a_gap(struct meter *meter); /* Silence so far has an explanation. */
void meter_restore(struct meter *meter, int64_t minor_faults, const struct vm_facts *facts);
enum meter_event meter_take(struct meter *meter, const struct sample *sample,
                            const struct vm_facts *facts, const struct vm_policy *policy);

/* False if the sample has no sizes, or sizes that no balloon can have. */
bool sample_has_sizes(const struct sample *sample, const struct vm_facts *facts);

/* Free memory that keeps Linux above its watermarks, so that it evicts nothing. Measured: they
 * take 60 to 120 MiB of a guest of 1 to 4 GiB, and grow with its size. */
static inline int64_t watermark_room_bytes(const struct vm_facts *facts)
{
    return 128 * MIB + facts->maximum_bytes / 100;
}

/* One step of a moving average that forgets over about `memory_s`. */
static inline double drift_toward(double average, double value, double elapsed_s, double memory_s)
{
    return average + (value - average) * elapsed_s / (elapsed_s + memory_s);
}
