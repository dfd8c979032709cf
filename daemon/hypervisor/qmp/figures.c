#include "hypervisor/qmp/figures.h"

static const char *const statistic_names[STATISTIC_COUNT] = {
    [STATISTIC_TOTAL] = "stat-total-memory",
    [STATISTIC_AVAILABLE] = "stat-available-memory",
    [STATISTIC_FREE] = "stat-free-memory",
    [STATISTIC_CACHE] = "stat-disk-caches",
    [STATISTIC_SWAP_IN] = "stat-swap-in",
    [STATISTIC_SWAP_OUT] = "stat-swap-out",
    [STATISTIC_MAJOR_FAULTS] = "stat-major-faults",
    [STATISTIC_MINOR_FAULTS] = "stat-minor-faults",
    [STATISTIC_OOM_KILLS] = "stat-oom-kills",
    [STATISTIC_ALLOC_STALLS] = "stat-alloc-stalls",
    [STATISTIC_HUGETLB_ALLOCATIONS] = "stat-htlb-pgalloc",
    [STATISTIC_HUGETLB_FAILURES] = "stat-htlb-pgfail",
};

int64_t qmp_figure(const json_t *object, const char *key)
{
    const json_t *member = json_object_get(object, key);
    double value = json_is_number(member) ? json_number_value(member) : -1;
    if (value < 0 || value == (double)UINT64_MAX)
        return UNKNOWN;
    return value < (double)LARGEST_FIGURE ? (int64_t)value : LARGEST_FIGURE;
}

int64_t qmp_size(const json_t *object, const char *key)
{
    return clamp_bytes(qmp_figure(object, key), 0, LARGEST_SIZE_BYTES);
}

struct statistics qmp_statistics(const json_t *guest_stats)
{
    const json_t *figures = json_object_get(guest_stats, "stats");
    if (!json_is_object(figures))
        return no_statistics();
    struct statistics statistics = {.stamp_s = qmp_figure(guest_stats, "last-update")};
    for (size_t i = 0; i < STATISTIC_COUNT; i++)
        statistics.figures[i] = qmp_figure(figures, statistic_names[i]);
    return statistics;
}

int64_t qmp_disk_total(const json_t *disks, const char *counter)
{
    if (!json_is_array(disks))
        return UNKNOWN;
    int64_t total = 0;
    for (size_t i = 0; i < json_array_size(disks); i++) {
        const json_t *counters = json_object_get(json_array_get(disks, i), "stats");
        total += clamp_bytes(qmp_figure(counters, counter), 0, LARGEST_FIGURE - total);
    }
    return total;
}
