/* One guest's memory, balloon and CPU clock. It knows nothing of any controller.
 *
 * Sizes are MiB in a double and rates are MiB a second. docs/simulator.md says what is modelled. */
#pragma once

#include "control/observation.h"

/* What the guest is made of. */
struct build {
    enum guest_system system;
    double maximum_mib;
    double kernel_mib; /* its need with nothing running */
    double swap_mib;
    double inflate_rate;
    double deflate_rate;
    double touch_rate; /* what one busy vCPU can allocate */
    double disk_rate;
    double disk_iops; /* small reads a second, after which the disk is saturated */
    double boot_s;    /* from a reset until the driver loads */
    bool deflate_on_oom;
    bool free_page_reporting;
    bool counts_oom_kills; /* Linux 6.12 */
};

/* What the guest is doing. Change it at will between runs. */
struct load {
    double resident_mib;   /* programs that outlive an OOM kill */
    double job_mib;        /* the OOM killer's victim; a kill sets it to 0 */
    double allocate_rate;  /* of both; freeing takes no time */
    double tmpfs_mib;      /* written at that rate too */
    double hot_mib;        /* files that it reads again and again */
    double reread_rate;    /* while they are cached */
    bool rereads_in_order; /* so that a cache just too small misses nearly always */
    double skew;           /* k: popularity falls by e^-k from the first file to the last */
    double stream_rate;    /* files that it reads once */
    bool network_files;    /* no read reaches a disk */
    double busy_cpus;
    double allocators; /* processes that compete with the balloon driver for the CPU */
};

enum fault {
    FAULT_NONE,
    FAULT_NO_STATISTICS, /* the balloon still moves */
    FAULT_PANIC,         /* both stop */
    FAULT_PAUSED,
    FAULT_HANGS_ON_OOM, /* deflate-on-oom does not fire, and allocations wait */
    FAULT_SLOW_DEFLATION,
    FAULT_OVERSTATES_AVAILABLE, /* by PINNED_MIB */
    FAULT_CLAIMS_NO_MEMORY,
};

#define PINNED_MIB 600.0

struct machine {
    struct build build;
    struct load load;
    enum fault fault;
    double now_s;

    double size_mib;
    double actual_mib; /* what QEMU says, which a reboot can leave stale */
    double target_mib;
    double moves_s;     /* when the driver acts on the target */
    bool self_deflated; /* It stays so until it is sent a target. */
    double driver_loads_s;

    double programs_mib; /* with what is in swap */
    double swapped_mib;
    double tmpfs_mib;
    double hot_cache_mib;
    double cold_cache_mib;
    double rss_mib;
    double read_limit_rate; /* on streams; 0 for none */

    double cpu_s;
    double disk_read_mib;
    double disk_read_requests;
    struct {
        double swap_in_mib, swap_out_mib, page_faults, oom_kills;
    } since_boot;

    /* What it has been through. */
    int oom_kills;
    double reread_mib;
    double missed_mib;
    double waited_s; /* for memory */
};

/* Debian's kernel under emulation, as in tests/guest/. */
struct build emulated_linux(double maximum_mib);

/* The same on real hardware. */
struct build fast_linux(double maximum_mib);
struct build windows(double maximum_mib);

/* Booted, at its full size. */
struct machine machine_new(const struct build *build, double now_s);
void machine_advance(struct machine *machine, double until_s);
void machine_set_target(struct machine *machine, double target_mib);
void machine_reset(struct machine *machine);

bool machine_has_driver(const struct machine *machine);
bool machine_answers(const struct machine *machine);
double machine_need_mib(const struct machine *machine);
double machine_free_mib(const struct machine *machine);

/* No less than the CPU time that it uses a second, until its load or its target changes. */
double machine_cpu_rate(const struct machine *machine);

/* Sets the figures that the guest's driver sends. */
void machine_statistics(const struct machine *machine, struct sample *sample);

static inline int64_t from_mib(double mib)
{
    return (int64_t)(mib * (double)MIB);
}

static inline double to_mib(int64_t bytes)
{
    return (double)bytes / (double)MIB;
}
