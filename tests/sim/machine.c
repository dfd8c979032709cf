#include "sim/machine.h"

#include <math.h>

#define PAGES_PER_MIB 256
#define DRIVER_DELAY_S 0.01
#define SHORTEST_STEP_S 0.002
#define LONGEST_STEP_S 1.0
#define IDLE_CPUS 0.0024

#define SELF_DEFLATION_RATE 60.0
#define SLOW_DEFLATION_RATE 20.0
#define UNINFLATABLE_MIB 4.0 /* the driver cannot get the last free pages */

/* MemAvailable leaves out half of the cache, up to this. */
#define WATERMARK_MIB 50.0

/* In order, a cache a tenth too small misses every read. */
#define IN_ORDER_STEEPNESS 10.0

/* The part of what is in swap that programs touch in a second. */
#define SWAP_TOUCHED 0.2

#define SMALL_READS_PER_MIB 128.0
#define LARGE_READS_PER_MIB 2.0

/* Each process that is allocating slows deflation by this much: 32 took it from 1,500 to 100. */
#define DRAG_PER_ALLOCATOR 0.44

#define ZEROING_RATE 700.0

/* fmin() and fmax() are calls, and a soak makes billions. */
static double least(double a, double b)
{
    return a < b ? a : b;
}

static double most(double a, double b)
{
    return a > b ? a : b;
}

struct build emulated_linux(double maximum_mib)
{
    return (struct build){.system = SYSTEM_LINUX,
                          .maximum_mib = maximum_mib,
                          .kernel_mib = 150,
                          .inflate_rate = 350,
                          .deflate_rate = 870,
                          .touch_rate = 300,
                          .disk_rate = 100,
                          .disk_iops = 20000,
                          .boot_s = 4};
}

struct build fast_linux(double maximum_mib)
{
    struct build build = emulated_linux(maximum_mib);
    build.inflate_rate = 1000;
    build.deflate_rate = build.touch_rate = 3072;
    return build;
}

struct build windows(double maximum_mib)
{
    struct build build = fast_linux(maximum_mib);
    build.system = SYSTEM_WINDOWS;
    build.kernel_mib = 1200;
    build.deflate_rate = 350;
    build.boot_s = 20;
    return build;
}

static double used_mib(const struct machine *machine)
{
    return machine->build.kernel_mib + machine->programs_mib - machine->swapped_mib +
           machine->tmpfs_mib;
}

static double cache_mib(const struct machine *machine)
{
    return machine->hot_cache_mib + machine->cold_cache_mib;
}

/* Free, or cache that can be dropped. */
static double room_mib(const struct machine *machine)
{
    return machine->size_mib - used_mib(machine);
}

static double available_mib(const struct machine *machine)
{
    return most(room_mib(machine) - least(cache_mib(machine) / 2, WATERMARK_MIB), 0);
}

double machine_need_mib(const struct machine *machine)
{
    return machine->size_mib - available_mib(machine);
}

double machine_free_mib(const struct machine *machine)
{
    return most(room_mib(machine) - cache_mib(machine), 0);
}

static bool is_running(const struct machine *machine)
{
    return machine->fault != FAULT_PANIC && machine->fault != FAULT_PAUSED;
}

bool machine_has_driver(const struct machine *machine)
{
    return machine->now_s >= machine->driver_loads_s;
}

bool machine_answers(const struct machine *machine)
{
    return machine_has_driver(machine) && is_running(machine) &&
           machine->fault != FAULT_NO_STATISTICS;
}

struct machine machine_new(const struct build *build, double now_s)
{
    struct machine machine = {.build = *build,
                              .load.allocate_rate = build->touch_rate,
                              .now_s = now_s,
                              .size_mib = build->maximum_mib,
                              .actual_mib = build->maximum_mib,
                              .target_mib = build->maximum_mib};
    machine.rss_mib = used_mib(&machine);
    return machine;
}

/* The target and `actual` outlive a reset; the balloon's pages do not. */
void machine_reset(struct machine *machine)
{
    machine->size_mib = machine->build.maximum_mib;
    machine->driver_loads_s = machine->now_s + machine->build.boot_s;
    machine->self_deflated = false;
    machine->programs_mib = machine->swapped_mib = machine->tmpfs_mib = 0;
    machine->hot_cache_mib = machine->cold_cache_mib = 0;
    machine->since_boot = (struct machine){}.since_boot;
    if (machine->fault == FAULT_PANIC)
        machine->fault = FAULT_NONE;
}

static bool is_deflating(const struct machine *machine)
{
    return machine->size_mib < machine->target_mib;
}

static bool is_inflating(const struct machine *machine)
{
    return machine->size_mib > machine->target_mib && !machine->self_deflated;
}

void machine_set_target(struct machine *machine, double target_mib)
{
    if (!is_deflating(machine) || target_mib < machine->size_mib)
        machine->moves_s = machine->now_s + DRIVER_DELAY_S;
    machine->target_mib = least(target_mib, machine->build.maximum_mib);
    machine->self_deflated = false;
}

static double swappable_mib(const struct machine *machine, double step_s)
{
    return least(least(machine->build.swap_mib, machine->programs_mib) - machine->swapped_mib,
                 machine->build.disk_rate * step_s);
}

static void swap_out_excess(struct machine *machine)
{
    double mib = most(-room_mib(machine), 0);
    machine->swapped_mib += mib;
    machine->since_boot.swap_out_mib += mib;
}

static void inflate(struct machine *machine, double step_s)
{
    double reachable_mib = room_mib(machine) - UNINFLATABLE_MIB + swappable_mib(machine, step_s);
    double mib = least(machine->build.inflate_rate * step_s, most(reachable_mib, 0));
    double size_mib = most(machine->size_mib - mib, machine->target_mib);

    /* Of the free pages that it takes, some were never touched, and free nothing. */
    double taken_mib = machine->size_mib - size_mib;
    double untouched_mib = machine->size_mib - machine->rss_mib;
    double free_mib = most(machine_free_mib(machine), taken_mib);
    if (taken_mib > 0)
        machine->rss_mib -= taken_mib * (1 - least(untouched_mib / free_mib, 1));
    machine->size_mib = size_mib;
    swap_out_excess(machine);
}

static double unallocated_mib(const struct machine *machine)
{
    const struct load *load = &machine->load;
    return most(load->resident_mib + load->job_mib - machine->programs_mib, 0) +
           most(load->tmpfs_mib - machine->tmpfs_mib, 0);
}

static void move_balloon(struct machine *machine, double step_s)
{
    double moving_s =
        least(step_s, machine->now_s + step_s - most(machine->moves_s, machine->driver_loads_s));
    double before_mib = machine->size_mib;
    if (moving_s <= 0)
        return;

    if (is_deflating(machine)) {
        double rate = machine->fault == FAULT_SLOW_DEFLATION ? SLOW_DEFLATION_RATE
                                                             : machine->build.deflate_rate;
        if (unallocated_mib(machine) > 0)
            rate /= 1 + DRAG_PER_ALLOCATOR * machine->load.allocators;
        machine->size_mib = least(before_mib + rate * moving_s, machine->target_mib);
    } else if (is_inflating(machine)) {
        inflate(machine, moving_s);
    }
    if (machine->size_mib != before_mib)
        machine->actual_mib = machine->size_mib;
    machine->cpu_s += fabs(machine->size_mib - before_mib) / machine->build.deflate_rate;
}

static void free_what_has_ended(struct machine *machine)
{
    const struct load *load = &machine->load;
    machine->programs_mib = least(machine->programs_mib, load->resident_mib + load->job_mib);
    machine->swapped_mib = least(machine->swapped_mib, machine->programs_mib);
    machine->tmpfs_mib = least(machine->tmpfs_mib, load->tmpfs_mib);
}

/* The job dies, or with no job whatever else was allocating. */
static void kill_for_memory(struct machine *machine)
{
    struct load *load = &machine->load;
    if (load->job_mib == 0)
        load->resident_mib = load->tmpfs_mib = 0;
    load->job_mib = 0;
    machine->oom_kills++;
    machine->since_boot.oom_kills++;
    free_what_has_ended(machine);
}

/* Returns how much of `wanted_mib` a guest that is out of memory gets in this step. */
static double reclaim(struct machine *machine, double wanted_mib, double step_s)
{
    double balloon_mib = machine->build.maximum_mib - machine->size_mib;
    machine->waited_s += step_s;
    if (swappable_mib(machine, step_s) > 0)
        return least(wanted_mib, room_mib(machine) + swappable_mib(machine, step_s));
    if (machine->fault == FAULT_HANGS_ON_OOM)
        return room_mib(machine);
    if (!machine->build.deflate_on_oom || balloon_mib <= 0) {
        kill_for_memory(machine);
        return 0;
    }
    double freed_mib = least(wanted_mib - room_mib(machine), SELF_DEFLATION_RATE * step_s);
    machine->actual_mib = machine->size_mib += least(freed_mib, balloon_mib);
    machine->self_deflated = true;
    return room_mib(machine);
}

static void allocate(struct machine *machine, double step_s)
{
    double mib = least(unallocated_mib(machine), machine->load.allocate_rate * step_s);
    if (mib <= 0)
        return;
    if (mib > room_mib(machine)) {
        mib = reclaim(machine, mib, step_s);
        machine->cpu_s += step_s;
    }
    double tmpfs_mib = least(mib, machine->load.tmpfs_mib - machine->tmpfs_mib);
    machine->tmpfs_mib += tmpfs_mib;
    machine->programs_mib += mib - tmpfs_mib;
    machine->since_boot.page_faults += mib * PAGES_PER_MIB;
    machine->cpu_s += mib / machine->build.touch_rate;
    swap_out_excess(machine);
}

/* With no room, each page that comes in pushes another out. */
static void swap_in(struct machine *machine, double step_s)
{
    double mib = least(machine->swapped_mib * SWAP_TOUCHED, machine->build.disk_rate) * step_s;
    if (machine->swapped_mib < 1)
        mib = machine->swapped_mib;
    machine->swapped_mib -= mib;
    machine->since_boot.swap_in_mib += mib;
    machine->disk_read_mib += mib;
    swap_out_excess(machine);
}

static double reads_per_mib(const struct load *load)
{
    return load->rereads_in_order ? LARGE_READS_PER_MIB : SMALL_READS_PER_MIB;
}

/* Returns what missed the cache. */
static double reread(struct machine *machine, double step_s)
{
    const struct load *load = &machine->load;
    double cooled_mib = most(machine->hot_cache_mib - load->hot_mib, 0);
    machine->hot_cache_mib -= cooled_mib;
    machine->cold_cache_mib += cooled_mib;
    if (load->hot_mib == 0 || load->reread_rate == 0)
        return 0;

    double absent_mib = load->hot_mib - machine->hot_cache_mib;
    double missing =
        least(absent_mib / load->hot_mib * (load->rereads_in_order ? IN_ORDER_STEEPNESS : 1), 1);
    if (load->skew > 0)
        missing = expm1(load->skew * missing) / expm1(load->skew);
    double disk_rate = least(machine->build.disk_rate - load->stream_rate,
                             machine->build.disk_iops / reads_per_mib(load));
    double mib = step_s / ((1 - missing) / load->reread_rate +
                           missing / least(most(disk_rate, 0.1), load->reread_rate));
    machine->reread_mib += mib;
    machine->missed_mib += mib * missing;
    machine->hot_cache_mib += least(mib * missing, absent_mib);
    return mib * missing;
}

static double reading_cpus(const struct machine *machine)
{
    return (machine->load.reread_rate + machine->load.stream_rate) / machine->build.touch_rate / 4;
}

static void read_files(struct machine *machine, double step_s)
{
    bool is_limited = machine->read_limit_rate > 0 && !machine->load.network_files;
    double streamed_mib =
        least(machine->load.stream_rate, is_limited ? machine->read_limit_rate : INFINITY) * step_s;
    double read_mib = reread(machine, step_s) + streamed_mib;
    machine->cold_cache_mib += streamed_mib;
    machine->cpu_s += reading_cpus(machine) * step_s;
    if (machine->load.network_files)
        return;
    machine->disk_read_mib += read_mib;
    machine->disk_read_requests += streamed_mib * LARGE_READS_PER_MIB +
                                   (read_mib - streamed_mib) * reads_per_mib(&machine->load);
    if (machine->build.system == SYSTEM_WINDOWS)
        machine->since_boot.swap_in_mib += read_mib;
}

/* Cold cache goes first. Windows zeroes whatever memory it has. */
static void settle_pages(struct machine *machine, double step_s)
{
    if (machine->build.system == SYSTEM_WINDOWS)
        machine->rss_mib += ZEROING_RATE * step_s;
    double room = most(room_mib(machine), 0);
    machine->hot_cache_mib = least(machine->hot_cache_mib, room);
    machine->cold_cache_mib = least(machine->cold_cache_mib, room - machine->hot_cache_mib);
    double occupied_mib = used_mib(machine) + cache_mib(machine);
    machine->rss_mib = machine->build.free_page_reporting
                           ? occupied_mib
                           : least(most(machine->rss_mib, occupied_mib), machine->size_mib);
}

/* Steps shorten as memory runs out, so that the race with the balloon is run in detail. */
static double longest_step_s(const struct machine *machine)
{
    double rate = (unallocated_mib(machine) > 0 ? machine->load.allocate_rate : 0) +
                  (is_inflating(machine) ? machine->build.inflate_rate : 0);
    if (rate == 0)
        return LONGEST_STEP_S;
    return least(most(room_mib(machine) / rate / 2, SHORTEST_STEP_S), LONGEST_STEP_S);
}

void machine_advance(struct machine *machine, double until_s)
{
    if (!is_running(machine))
        machine->now_s = until_s;
    while (machine->now_s < until_s) {
        free_what_has_ended(machine);
        double end_s = least(machine->now_s + longest_step_s(machine), until_s);
        double step_s = end_s - machine->now_s;
        move_balloon(machine, step_s);
        allocate(machine, step_s);
        if (machine->swapped_mib > 0)
            swap_in(machine, step_s);
        read_files(machine, step_s);
        settle_pages(machine, step_s);
        machine->cpu_s += (IDLE_CPUS + machine->load.busy_cpus) * step_s;
        machine->since_boot.page_faults += machine->load.busy_cpus * step_s * PAGES_PER_MIB;
        machine->now_s = end_s;
    }
}

double machine_cpu_rate(const struct machine *machine)
{
    double cpus = IDLE_CPUS + machine->load.busy_cpus + reading_cpus(machine);
    if (unallocated_mib(machine) > 0)
        cpus += 1 + machine->load.allocate_rate / machine->build.touch_rate;
    if (is_deflating(machine) || is_inflating(machine))
        cpus += most(machine->build.inflate_rate / machine->build.deflate_rate, 1);
    return cpus;
}

static double claimed_available_mib(const struct machine *machine)
{
    if (machine->fault == FAULT_CLAIMS_NO_MEMORY)
        return 0;
    if (machine->fault == FAULT_OVERSTATES_AVAILABLE)
        return least(available_mib(machine) + PINNED_MIB, machine->size_mib * 0.9);
    return available_mib(machine);
}

/* Rounded to pages, as a driver counts them. */
static int64_t in_pages(double mib)
{
    return (int64_t)(mib * PAGES_PER_MIB) * (MIB / PAGES_PER_MIB);
}

void machine_statistics(const struct machine *machine, struct sample *sample)
{
    const struct build *build = &machine->build;
    bool is_windows = build->system == SYSTEM_WINDOWS;
    bool total_shrinks = !is_windows && !build->deflate_on_oom;
    double firmware_mib = build->kernel_mib / 3;

    sample->total_bytes =
        in_pages((total_shrinks ? machine->size_mib : build->maximum_mib) - firmware_mib);
    sample->available_bytes = in_pages(claimed_available_mib(machine));
    sample->free_bytes = in_pages(
        least(claimed_available_mib(machine), is_windows ? INFINITY : machine_free_mib(machine)));
    sample->cache_bytes = is_windows ? 50 * MIB : in_pages(cache_mib(machine) + machine->tmpfs_mib);
    sample->swap_in_bytes = in_pages(machine->since_boot.swap_in_mib);
    sample->swap_out_bytes = in_pages(machine->since_boot.swap_out_mib);
    sample->major_faults = (int64_t)(machine->since_boot.swap_in_mib * PAGES_PER_MIB / 8);
    sample->minor_faults = (int64_t)(machine->since_boot.page_faults +
                                     most(machine->now_s - machine->driver_loads_s, 0) / 10);
    sample->oom_kills = build->counts_oom_kills ? (int64_t)machine->since_boot.oom_kills : UNKNOWN;
}
