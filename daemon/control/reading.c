#include "control/reading.h"

/* "Available" leaves out the kernel's reserves and "free" does not, so their difference
 * understates the reclaimable cache by up to about this much. */
#define KERNEL_RESERVES_BYTES (128 * MIB)

/* Windows casts its counters to 32 signed bits, so that they pass through huge values. */
#define LARGEST_COUNTER (INT64_C(1) << 60)

static bool both_counted(int64_t before, int64_t after)
{
    return before >= 0 && after >= 0 && before < LARGEST_COUNTER && after < LARGEST_COUNTER;
}

int64_t counter_rise(int64_t before, int64_t after)
{
    return both_counted(before, after) ? clamp_bytes(after - before, 0, LARGEST_SIZE_BYTES) : 0;
}

static bool counters_fell(const struct sample *before, const struct sample *after)
{
    const int64_t pairs[][2] = {
        {before->minor_faults, after->minor_faults},
        {before->major_faults, after->major_faults},
        {before->swap_in_bytes, after->swap_in_bytes},
        {before->swap_out_bytes, after->swap_out_bytes},
    };
    for (unsigned i = 0; i < sizeof pairs / sizeof *pairs; i++)
        if (both_counted(pairs[i][0], pairs[i][1]) && pairs[i][1] < pairs[i][0])
            return true;
    return false;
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
    if (sample->available_bytes < 0 || sample->available_bytes > most_bytes)
        return false;
    if (sample->free_bytes > most_bytes || sample->cache_bytes > most_bytes)
        return false;
    return sample->total_bytes == UNKNOWN ||
           (sample->total_bytes >= sample->available_bytes && sample->total_bytes > 0 &&
            sample->total_bytes <= 2 * most_bytes);
}

static void read_need(struct reading *reading, const struct sample *sample, int64_t earlier_bytes)
{
    int64_t larger_bytes = max_bytes(sample->actual_before_bytes, sample->actual_after_bytes);
    int64_t smaller_bytes = min_bytes(sample->actual_before_bytes, sample->actual_after_bytes);

    /* The statistics may be as old as the sample before, so its size bounds the need too. */
    int64_t least_bytes = min_bytes(smaller_bytes, earlier_bytes) - sample->available_bytes;
    int64_t most_bytes = max_bytes(larger_bytes, earlier_bytes) - sample->available_bytes;
    int64_t likely_bytes = reading->known ? reading->need_bytes : most_bytes;

    reading->balloon_still = least_bytes == most_bytes;
    reading->worst_need_bytes = max_bytes(most_bytes, 0);
    reading->need_bytes = max_bytes(clamp_bytes(likely_bytes, least_bytes, most_bytes), 0);
    reading->urgent_need_bytes = max_bytes(larger_bytes - sample->available_bytes, 0);
    reading->available_bytes = sample->available_bytes;
}

/* `disk-caches` counts tmpfs, which cannot be reclaimed; "available" does not. */
static void read_cache(struct reading *reading, const struct sample *sample)
{
    int64_t most_bytes = min_bytes(sample->cache_bytes, sample->available_bytes);
    int64_t unfree_bytes = sample->available_bytes - max_bytes(sample->free_bytes, 0);
    reading->cache_bytes = clamp_bytes(unfree_bytes + KERNEL_RESERVES_BYTES, 0, most_bytes);
    reading->sure_cache_bytes = max_bytes(min_bytes(unfree_bytes, most_bytes), 0);
}

static void read_counters(struct reading *reading, const struct sample *sample)
{
    const struct sample *before = reading->known ? &reading->last : sample;
    reading->elapsed_s = sample->requested_s - before->requested_s;
    reading->swapped_bytes = counter_rise(before->swap_in_bytes, sample->swap_in_bytes) +
                             counter_rise(before->swap_out_bytes, sample->swap_out_bytes);
    reading->major_faults = counter_rise(before->major_faults, sample->major_faults);
    reading->oom_kills = counter_rise(before->oom_kills, sample->oom_kills);
    reading->alloc_stalls = counter_rise(before->alloc_stalls, sample->alloc_stalls);
}

enum verdict reading_take(struct reading *reading, const struct sample *sample,
                          const struct vm_facts *facts)
{
    if (!sample_has_sizes(sample, facts))
        return VERDICT_NO_ANSWER;
    int64_t earlier_bytes =
        reading->last_actual_bytes ? reading->last_actual_bytes : sample->actual_before_bytes;
    reading->last_actual_bytes = sample->actual_after_bytes;
    if (!is_plausible(sample, facts))
        return VERDICT_NO_ANSWER;

    /* Old statistics beside a new size would give a wrong need. Changed ones may still grow it. */
    bool fresh = sample->freshness == SAMPLE_FRESH;
    bool changed = reading->known && sample->available_bytes != reading->last.available_bytes;
    if (!fresh && !changed)
        return sample->freshness == SAMPLE_STALE ? VERDICT_NO_ANSWER : VERDICT_NOTHING_NEW;

    int64_t largest_bytes = max_bytes(
        earlier_bytes, max_bytes(sample->actual_before_bytes, sample->actual_after_bytes));
    if (sample->available_bytes > largest_bytes + facts->virtio_mem_bytes)
        return fresh ? VERDICT_REBOOTED : VERDICT_NO_ANSWER;
    if (reading->known && counters_fell(&reading->last, sample))
        return VERDICT_REBOOTED;

    read_need(reading, sample, earlier_bytes);
    read_cache(reading, sample);
    read_counters(reading, sample);
    reading->known = true;
    reading->fresh = fresh;
    reading->requested_s = sample->requested_s;
    reading->last = *sample;
    return VERDICT_NEW_FIGURES;
}
