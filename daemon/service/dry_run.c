#include "service/dry_run.h"

void dry_run_init(struct dry_run *dry_run)
{
    *dry_run = (struct dry_run){
        .size_bytes = UNKNOWN, .resident_bytes = LARGEST_SIZE_BYTES, .disk_bytes = UNKNOWN};
}

void dry_run_take_order(struct dry_run *dry_run, int64_t target_bytes)
{
    dry_run->size_bytes = target_bytes;
}

static bool is_size(int64_t bytes)
{
    return bytes >= 0 && bytes <= LARGEST_SIZE_BYTES;
}

/* Disk traffic that did not enlarge the real cache replaced some of it, and would have refilled
 * the imagined one. Cache that the guest dropped would have been the evicted part. */
static void refill_cache(struct dry_run *dry_run, const struct sample *real)
{
    if (real->disk_read_bytes == UNKNOWN)
        return;
    int64_t disk_bytes = real->disk_read_bytes / 2 + max_bytes(real->disk_written_bytes, 0) / 2;
    if (dry_run->disk_bytes != UNKNOWN) {
        int64_t traffic_bytes = 2 * clamp_bytes(disk_bytes - dry_run->disk_bytes, 0, GIB * 1024);
        int64_t growth_bytes = real->cache_bytes - dry_run->cache_bytes;
        dry_run->evicted_bytes -= max_bytes(traffic_bytes - growth_bytes, 0);
    }
    dry_run->disk_bytes = disk_bytes;
    dry_run->cache_bytes = real->cache_bytes;
}

/* A balloon takes free pages first, then cache. Neither comes back when it deflates. */
static void follow_guest(struct dry_run *dry_run, const struct sample *real)
{
    int64_t actual_bytes = real->actual_after_bytes;
    if (!is_size(actual_bytes) || !is_size(real->free_bytes) || !is_size(real->available_bytes))
        return;
    if (is_size(real->cache_bytes)) {
        refill_cache(dry_run, real);
        int64_t reclaimable_bytes =
            clamp_bytes(real->available_bytes - real->free_bytes, 0, real->cache_bytes);
        int64_t beyond_free_bytes = actual_bytes - dry_run->size_bytes - real->free_bytes;
        dry_run->evicted_bytes =
            clamp_bytes(max_bytes(dry_run->evicted_bytes, beyond_free_bytes), 0, reclaimable_bytes);
    }
    int64_t used_bytes = actual_bytes - real->free_bytes - dry_run->evicted_bytes;
    dry_run->resident_bytes = clamp_bytes(dry_run->resident_bytes, used_bytes, dry_run->size_bytes);
}

struct sample dry_run_imagine(struct dry_run *dry_run, const struct sample *real)
{
    struct sample sample = *real;
    sample.imagined_bytes = dry_run->size_bytes;
    /* Whatever the guest suffers, no order of ours caused it. */
    sample.swap_in_bytes = sample.swap_out_bytes = sample.oom_kills = UNKNOWN;
    sample.alloc_stalls = sample.hugetlb_failures = UNKNOWN;
    if (dry_run->size_bytes == UNKNOWN)
        return sample;

    follow_guest(dry_run, real);
    if (is_size(real->cache_bytes) && is_size(real->free_bytes)) {
        int64_t evicted_bytes = min_bytes(dry_run->evicted_bytes, real->cache_bytes);
        sample.cache_bytes -= evicted_bytes;
        sample.free_bytes += evicted_bytes;
    }
    if (real->rss_bytes != UNKNOWN && is_size(real->actual_after_bytes)) {
        int64_t guest_rss_bytes = min_bytes(real->rss_bytes, real->actual_after_bytes);
        dry_run->freed_bytes = clamp_bytes(guest_rss_bytes - dry_run->resident_bytes,
                                           dry_run->evicted_bytes, guest_rss_bytes);
        dry_run->shared_bytes = real->ksm_bytes;
        sample.rss_bytes -= dry_run->freed_bytes;
        sample.ksm_bytes = min_bytes(sample.ksm_bytes, sample.rss_bytes);
    }
    return sample;
}

void dry_run_credit_host(const struct dry_run *dry_run, uint64_t limit_mask,
                         struct host_reading *host)
{
    if (host->available_bytes != UNKNOWN)
        host->available_bytes += dry_run->freed_bytes;
    for (int i = 0; limit_mask != 0; i++, limit_mask >>= 1)
        if (limit_mask & 1)
            host->limits[i].available_bytes += dry_run->freed_bytes;
}
