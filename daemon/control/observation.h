/* What the hypervisors and the host tell the controller. */
#pragma once

#include "control/units.h"

#include <stddef.h>

/* Why ballooning a VM would be useless or harmful, as far as its hypervisor can tell. */
enum obstacle {
    OBSTACLE_NONE,
    OBSTACLE_NO_BALLOON,
    OBSTACLE_MIGRATING,
    OBSTACLE_PAUSED,
    OBSTACLE_PASSTHROUGH,
    OBSTACLE_HUGEPAGES,
    OBSTACLE_LOCKED_MEMORY,
    OBSTACLE_FIXED_MEMORY, /* Proxmox: no minimum and no explicit floor. It may still be trimmed. */
    OBSTACLE_PVESTATD,     /* Proxmox balloons it itself */
    OBSTACLE_CONFIG_LOCK,  /* Proxmox: a backup, snapshot or the like holds its lock */
};

enum driver_state {
    DRIVER_UNKNOWN, /* The hypervisor cannot tell; statistics are the only sign. */
    DRIVER_ABSENT,
    DRIVER_BOUND,
};

enum guest_system {
    SYSTEM_UNKNOWN,
    SYSTEM_LINUX,
    SYSTEM_WINDOWS,
};

struct vm_facts {
    int64_t configured_bytes;
    int64_t maximum_bytes;    /* the balloon's range: RAM, DIMMs and `pluggable_bytes` */
    int64_t virtio_mem_bytes; /* plugged, not by us: in the guest's totals, but outside `actual` */
    int64_t pluggable_bytes; /* by a virtio-mem device that we drive; else 0, as are the next two */
    int64_t least_bytes;
    int64_t step_bytes; /* between its sizes */
    bool is_pinned;     /* What is plugged is resident at once. */
    enum obstacle obstacle;
    enum driver_state driver;
    bool deflate_on_oom_offered; /* the device has it on */
    bool deflate_on_oom;         /* and the driver is known to use it */
    double min_sample_gap_s;     /* where others need the socket too; else 0 */
    bool cpu_clock_readable;
    enum guest_system system;
    bool has_free_page_reporting;
    bool has_several_numa_nodes;
    bool is_openstack;
    bool starts_at_minimum; /* Its platform inflates the balloon at each cold start, for good. */
    uint64_t limit_mask;    /* bit i: it is inside host_reading.limits[i] */
};

static inline int64_t round_up_to_step(const struct vm_facts *facts, int64_t bytes)
{
    return bytes + (facts->step_bytes ? (facts->maximum_bytes - bytes) % facts->step_bytes : 0);
}

enum freshness {
    SAMPLE_FAILED,   /* The hypervisor did not answer: only the times are set. */
    SAMPLE_STALE,    /* The guest did not answer: the sizes are new, the statistics old or none. */
    SAMPLE_UNPROVEN, /* Same statistics as last time, stamped in this same second. */
    SAMPLE_FRESH,    /* The guest has answered since the last sample. */
};

/* Size, statistics, size again. Any figure may be UNKNOWN, and the guest may lie in all of them;
 * none is below UNKNOWN. Counters run from the guest's boot, disk counters from QEMU's start. */
struct sample {
    double requested_s;
    double received_s;
    enum freshness freshness;
    int64_t actual_before_bytes;
    int64_t actual_after_bytes;
    int64_t total_bytes;
    int64_t available_bytes;
    int64_t free_bytes;
    int64_t cache_bytes;
    int64_t swap_in_bytes;
    int64_t swap_out_bytes;
    int64_t major_faults;
    int64_t minor_faults;
    int64_t oom_kills;
    int64_t alloc_stalls;
    int64_t hugetlb_failures;
    int64_t disk_read_bytes;
    int64_t disk_read_requests;
    int64_t disk_written_bytes;
    int64_t rss_bytes; /* of the QEMU process, as are the next two */
    int64_t ksm_bytes; /* the part of that which KSM shares with other pages */
    int64_t cpu_us;
    int64_t imagined_bytes; /* in a dry run, the size that the balloon would have */
};

/* A sample with every figure UNKNOWN. */
static inline struct sample blank_sample(enum freshness freshness, double now_s)
{
    return (struct sample){now_s,   now_s,   freshness, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN,
                           UNKNOWN, UNKNOWN, UNKNOWN,   UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN,
                           UNKNOWN, UNKNOWN, UNKNOWN,   UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN};
}

enum vm_event {
    EVENT_RESET,
    EVENT_POWERDOWN,     /* the guest was asked to shut down */
    EVENT_HOTPLUG,       /* memory was added or removed; the new facts came first */
    EVENT_MIGRATED,      /* it arrived by migration or from a saved image */
    EVENT_BALLOON_MOVED, /* worth a look */
    EVENT_CONTACT_GAP,   /* events may have been missed */
};

/* One for each bit of `limit_mask`. */
#define MOST_LIMITS 64

/* A cgroup's memory limit. A slot that is not in use has a total of 0. */
struct memory_limit {
    int64_t total_bytes;
    int64_t available_bytes;
};

struct host_reading {
    int64_t total_bytes;     /* RAM outside hugepages */
    int64_t available_bytes; /* with reclaimable ARC; UNKNOWN if unreadable */
    double pressure_percent; /* PSI `some avg60`; 0 without PSI */
    struct memory_limit limits[MOST_LIMITS];
    double unix_s; /* the wall clock, which may jump */
};
