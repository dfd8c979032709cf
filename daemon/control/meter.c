#include "control/meter.h"

#include <math.h>
#include <stdlib.h>

#define SILENCE_S 3.0     /* assumed */
#define CPU_MEMORY_S 20.0 /* assumed */

/* Windows casts its counters to 32 signed bits, so that they pass through huge values. */
static bool both_counted(int64_t before, int64_t after)
{
    return min_bytes(before, after) >= 0 && max_bytes(before, after) < INT64_MAX / 8;
}

static int64_t rise(int64_t before, int64_t after)
{
    return both_counted(before, after) ? clamp_bytes(after - before, 0, LARGEST_SIZE_BYTES) : 0;
}

static bool fell(int64_t before, int64_t after)
{
    return both_counted(before, after) && after < before;
}

static double cpu_s_since(const struct sample *before, const struct sample *after)
{
    bool is_known = both_counted(before->cpu_us, after->cpu_us);
    return is_known ? (double)rise(before->cpu_us, after->cpu_us) / 1e6 : INFINITY;
}

void meter_init(struct meter *meter)
{
    struct sample none = blank_sample(SAMPLE_FAILED, 0);
    *meter = (struct meter){.reading = {.rss_bytes = UNKNOWN, .resident_bytes = UNKNOWN},
                            .requested_s = -INFINITY,
                            .figures = none,
                            .disks = none,
                            .clock = none};
}

void meter_start_afresh(struct meter *meter)
{
    struct meter before = *meter;
    meter_init(meter);
    meter->reading.rss_bytes = before.reading.rss_bytes;
    meter->reading.resident_bytes = before.reading.resident_bytes;
    meter->requested_s = before.requested_s;
    meter->disks = before.disks;
    meter->is_actual_checked = true;
}

void meter_expect_a_gap(struct meter *meter)
{
    meter->reading.is_fresh = false;
    meter->unanswered_since_s = 0;
}

void meter_restore(struct meter *meter, int64_t minor_faults, const struct vm_facts *facts)
{
    meter->figures.minor_faults = minor_faults;
    meter->is_actual_checked = facts->system != SYSTEM_LINUX;
}

bool sample_has_sizes(const struct sample *sample, const struct vm_facts *facts)
{
    return sample->freshness != SAMPLE_FAILED &&
           min_bytes(sample->actual_before_bytes, sample->actual_after_bytes) > 0 &&
           max_bytes(sample->actual_before_bytes, sample->actual_after_bytes) <=
               facts->maximum_bytes;
}

static bool is_plausible(const struct sample *sample, const struct vm_facts *facts)
{
    int64_t most_bytes = facts->maximum_bytes + facts->virtio_mem_bytes;
    if (sample->available_bytes < 0 || sample->available_bytes > most_bytes ||
        sample->free_bytes > most_bytes || sample->cache_bytes > most_bytes)
        return false;
    return sample->total_bytes == UNKNOWN ||
           (sample->total_bytes >= sample->available_bytes && sample->total_bytes > 0 &&
            sample->total_bytes <= 2 * most_bytes);
}

static bool counters_fell(const struct sample *before, const struct sample *after)
{
    return fell(before->minor_faults, after->minor_faults) ||
           fell(before->major_faults, after->major_faults) ||
           fell(before->swap_in_bytes, after->swap_in_bytes) ||
           fell(before->swap_out_bytes, after->swap_out_bytes);
}

/* Without deflate-on-oom Linux's total follows the balloon, so a larger total shows a stale
 * `actual`. Other systems' totals never follow, so it is checked only once. */
static bool finds_actual_stale(struct meter *meter, const struct sample *sample,
                               const struct vm_facts *facts)
{
    if (meter->is_actual_checked || !meter->reading.was_balloon_still)
        return false;
    meter->is_actual_checked = true;
    return facts->system != SYSTEM_WINDOWS && !facts->deflate_on_oom_offered &&
           sample->total_bytes > sample->actual_after_bytes + facts->virtio_mem_bytes;
}

/* The statistics may be as old as the sample before, so its size bounds the need too. */
static void read_need(struct reading *reading, const struct sample *sample, int64_t earlier_bytes,
                      int64_t noise_bytes)
{
    int64_t larger_bytes = max_bytes(sample->actual_before_bytes, sample->actual_after_bytes);
    int64_t smaller_bytes = min_bytes(sample->actual_before_bytes, sample->actual_after_bytes);
    int64_t least_bytes = min_bytes(smaller_bytes, earlier_bytes) - sample->available_bytes;
    int64_t most_bytes = max_bytes(larger_bytes, earlier_bytes) - sample->available_bytes;
    int64_t likely_bytes = reading->is_known ? reading->need_bytes : most_bytes;

    reading->was_balloon_still = least_bytes == most_bytes;
    reading->worst_need_bytes = max_bytes(most_bytes, 0);
    reading->need_bytes = max_bytes(clamp_bytes(likely_bytes, least_bytes, most_bytes), 0);
    reading->urgent_need_bytes = max_bytes(larger_bytes - sample->available_bytes, 0);
    reading->proven_need_bytes = clamp_bytes(
        reading->is_known ? reading->proven_need_bytes : most_bytes,
        max_bytes(smaller_bytes - sample->available_bytes, 0), reading->worst_need_bytes);
    if (!reading->is_known ||
        llabs(reading->urgent_need_bytes - reading->steady_need_bytes) > noise_bytes)
        reading->steady_need_bytes = reading->urgent_need_bytes;
}

/* `disk-caches` counts tmpfs, which cannot be reclaimed; "available" does not. Windows counts its
 * standby cache as free, so any of its available memory may be cache. */
static void read_cache(struct reading *reading, const struct sample *sample,
                       const struct vm_facts *facts)
{
    int64_t reported_bytes = max_bytes(sample->cache_bytes, 0);
    int64_t unfree_bytes = sample->available_bytes - max_bytes(sample->free_bytes, 0);
    reading->cache_bytes = clamp_bytes(unfree_bytes, 0, reported_bytes);
    reading->cache_room_bytes =
        reading->cache_bytes + min_bytes(watermark_room_bytes(facts), reported_bytes);
    if (facts->system != SYSTEM_WINDOWS)
        return;
    int64_t size_bytes = reading->is_imagined ? sample->imagined_bytes : sample->actual_after_bytes;
    reading->cache_bytes = reading->cache_room_bytes =
        clamp_bytes(size_bytes - reading->steady_need_bytes, 0, sample->available_bytes);
}

/* Windows counts file reads as swap-in. */
static struct guest_counts count_since(const struct sample *before, const struct sample *sample,
                                       bool is_windows)
{
    return (struct guest_counts){
        .elapsed_s = sample->requested_s - before->requested_s,
        .cpu_s = cpu_s_since(before, sample),
        .swapped_bytes = (is_windows ? 0 : rise(before->swap_in_bytes, sample->swap_in_bytes)) +
                         rise(before->swap_out_bytes, sample->swap_out_bytes),
        .oom_kills = rise(before->oom_kills, sample->oom_kills),
        .alloc_stalls = rise(before->alloc_stalls, sample->alloc_stalls),
        .hugetlb_failures = rise(before->hugetlb_failures, sample->hugetlb_failures)};
}

static enum meter_event read_figures(struct meter *meter, const struct sample *sample,
                                     const struct vm_facts *facts, const struct vm_policy *policy)
{
    struct reading *reading = &meter->reading;
    int64_t earlier_bytes =
        meter->last_actual_bytes ? meter->last_actual_bytes : sample->actual_before_bytes;
    meter->last_actual_bytes = sample->actual_after_bytes;
    if (!is_plausible(sample, facts))
        return METER_SILENT;

    /* Old statistics beside a new size would give a wrong need. Changed ones may still grow it. */
    bool is_fresh = sample->freshness == SAMPLE_FRESH;
    if (!is_fresh && (!reading->is_known || sample->available_bytes == reading->available_bytes))
        return sample->freshness == SAMPLE_STALE ? METER_SILENT : METER_NOTHING_NEW;

    int64_t largest_bytes = max_bytes(
        earlier_bytes, max_bytes(sample->actual_before_bytes, sample->actual_after_bytes));
    if (sample->available_bytes > largest_bytes + facts->virtio_mem_bytes)
        return is_fresh ? METER_ACTUAL_STALE : METER_SILENT;
    if (counters_fell(&meter->figures, sample))
        return METER_REBOOTED;

    /* Measured: Linux's per-CPU page lists make the need swing by 50 MiB around each resize. */
    read_need(reading, sample, earlier_bytes, policy->min_headroom_bytes / 2);
    read_cache(reading, sample, facts);
    if (reading->is_known)
        reading->counts = count_since(&meter->figures, sample, facts->system == SYSTEM_WINDOWS);
    reading->total_bytes = sample->total_bytes > 0 ? sample->total_bytes : facts->maximum_bytes;
    reading->available_bytes = sample->available_bytes;
    reading->requested_s = sample->requested_s;
    reading->is_fresh = is_fresh;
    reading->is_known = reading->is_new = true;
    meter->figures = *sample;
    return finds_actual_stale(meter, sample, facts) ? METER_ACTUAL_STALE : METER_NEW_FIGURES;
}

/* Major faults stand in for reads that no disk sees, as of a file mapped over the network. */
static void read_disks(struct meter *meter, const struct sample *sample)
{
    const struct sample *before = &meter->disks;
    if (before->disk_read_bytes != UNKNOWN)
        meter->reading.disks = (struct disk_counts){
            .elapsed_s = sample->requested_s - before->requested_s,
            .read_bytes = rise(before->disk_read_bytes, sample->disk_read_bytes),
            .read_requests = max_bytes(rise(before->disk_read_requests, sample->disk_read_requests),
                                       rise(before->major_faults, sample->major_faults)),
            .written_bytes = rise(before->disk_written_bytes, sample->disk_written_bytes)};
    meter->reading.has_disk_counters = true;
    meter->disks = *sample;
}

/* What the guest says that it uses has been touched, whether or not QEMU's RSS can be read. But
 * Windows' cache is our guess, and counting on memory that it has not touched would spare the
 * guests that can free some. */
static void read_process(struct meter *meter, const struct sample *sample,
                         const struct vm_facts *facts)
{
    struct reading *reading = &meter->reading;
    double elapsed_s = sample->requested_s - meter->clock.requested_s;
    double cpu_s = cpu_s_since(&meter->clock, sample);
    if (isfinite(cpu_s) && elapsed_s > 0 &&
        meter->clock.actual_after_bytes == sample->actual_after_bytes)
        reading->cpu_share =
            drift_toward(reading->cpu_share, fmin(cpu_s / elapsed_s, 1), elapsed_s, CPU_MEMORY_S);
    meter->clock = *sample;

    if (sample->rss_bytes != UNKNOWN) {
        reading->rss_bytes = sample->rss_bytes;
        reading->ksm_bytes = max_bytes(sample->ksm_bytes, 0);
    }
    bool trusts_cache = facts->system != SYSTEM_WINDOWS || reading->rss_bytes == UNKNOWN;
    int64_t cache_bytes = trusts_cache ? reading->cache_bytes : 0;
    int64_t used_bytes = reading->is_known ? reading->need_bytes + cache_bytes : UNKNOWN;
    int64_t touched_bytes = max_bytes(reading->rss_bytes, used_bytes);
    if (touched_bytes != UNKNOWN)
        reading->resident_bytes = min_bytes(touched_bytes, sample->actual_after_bytes);
}

static enum meter_event time_silence(struct meter *meter, enum meter_event event)
{
    bool is_unreachable = event == METER_UNREACHABLE;
    if (meter->unanswered_since_s == 0 || is_unreachable != meter->is_unreachable)
        meter->unanswered_since_s = meter->requested_s;
    meter->is_unreachable = is_unreachable;
    meter->has_missed_news = true;
    return meter->requested_s >= meter->unanswered_since_s + SILENCE_S ? event : METER_NOTHING_NEW;
}

enum meter_event meter_take(struct meter *meter, const struct sample *sample,
                            const struct vm_facts *facts, const struct vm_policy *policy)
{
    struct reading *reading = &meter->reading;
    meter->requested_s = sample->requested_s;
    reading->is_new = false;
    reading->counts = (struct guest_counts){};
    reading->disks = (struct disk_counts){};
    if (!sample_has_sizes(sample, facts))
        return time_silence(meter,
                            sample->freshness == SAMPLE_FAILED ? METER_UNREACHABLE : METER_SILENT);

    reading->is_imagined = sample->imagined_bytes != UNKNOWN;
    enum meter_event event = read_figures(meter, sample, facts, policy);
    if (sample->disk_read_bytes != UNKNOWN)
        read_disks(meter, sample);
    read_process(meter, sample, facts);
    if (event == METER_SILENT)
        return time_silence(meter, event);

    meter->has_missed_news = meter->figures.actual_after_bytes != sample->actual_after_bytes;
    if (event != METER_NOTHING_NEW) {
        double asked_s = meter->unanswered_since_s;
        reading->latency_s = sample->received_s - (asked_s > 0 ? asked_s : sample->requested_s);
        meter->unanswered_since_s = 0;
    }
    return event;
}
