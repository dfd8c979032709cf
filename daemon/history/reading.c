#include "history/reading.h"

#include <stddef.h>

struct range {
    double low_mib;
    double high_mib;
};

static int64_t present_size_bytes(const struct vm_reading *vm)
{
    return vm->size_bytes == UNKNOWN ? vm->configured_bytes : vm->size_bytes;
}

/* Resident memory that is free in the guest, beyond what a shrink would leave, and as far as the
 * controller would have taken it. What free page reporting or KSM frees is no saving of ours. */
static int64_t sure_saving_bytes(const struct vm_reading *vm)
{
    if (vm->reports_free_pages || vm->cache_bytes == UNKNOWN)
        return 0;
    int64_t kept_bytes =
        max_bytes(vm->need_bytes + vm->cache_bytes + vm->headroom_bytes, vm->floor_bytes);
    int64_t touched_bytes =
        min_bytes(vm->resident_bytes - QEMU_OVERHEAD_BYTES, present_size_bytes(vm));
    return min_bytes(touched_bytes - kept_bytes, vm->imagined_saved_bytes) -
           max_bytes(vm->shared_bytes, 0);
}

/* All but the need and the cache that is known to stay. A spell of reads makes all cache look hot,
 * but does not bring back what was taken before it. */
static int64_t best_saving_bytes(const struct vm_reading *vm)
{
    int64_t kept_cache_bytes = vm->keeps_cache ? vm->cache_bytes : vm->hot_cache_bytes;
    return max_bytes(vm->resident_bytes - vm->need_bytes - max_bytes(kept_cache_bytes, 0),
                     vm->imagined_saved_bytes);
}

/* What the host would get back. Only a real probe tells how much of the cache could go. */
static struct range trial_range(const struct vm_reading *vm)
{
    /* Up to its first shrink, a dry run sees and does just what a real one would. */
    if (vm->yield != YIELD_ALWAYS || !vm->was_shrunk)
        return (struct range){0, 0};
    if (vm->resident_bytes == UNKNOWN || vm->need_bytes == UNKNOWN)
        return (struct range){NAN, NAN};

    int64_t least_kept_bytes =
        vm->need_bytes + (vm->keeps_cache ? max_bytes(vm->cache_bytes, 0) : 0);
    int64_t largest_balloon_bytes =
        max_bytes(present_size_bytes(vm) - max_bytes(least_kept_bytes, vm->floor_bytes), 0);
    return (struct range){to_mib(clamp_bytes(sure_saving_bytes(vm), 0, largest_balloon_bytes)),
                          to_mib(clamp_bytes(best_saving_bytes(vm), 0, largest_balloon_bytes))};
}

static double increase(int64_t count, int64_t before)
{
    if (count == UNKNOWN || before == UNKNOWN)
        return NAN;
    return (double)(count >= before ? count - before : count);
}

static void set_mean(struct period *period, enum column sum, enum column seconds, double mib,
                     double elapsed_s)
{
    period->values[sum] = mib * elapsed_s;
    period->values[seconds] = isnan(mib) ? NAN : elapsed_s;
}

struct period vm_period(const struct vm_reading *vm, const struct harm_counters *before,
                        bool dry_run, double elapsed_s)
{
    struct period period = blank_period();
    double *values = period.values;
    double need_mib = ceil(to_mib(vm->need_bytes));
    double hot_cache_mib = isnan(need_mib) ? NAN : ceil(to_mib(vm->hot_cache_bytes));
    values[COLUMN_COVERED_S] = elapsed_s;
    values[COLUMN_NEED_PEAK_MIB] = need_mib;
    values[COLUMN_HOT_CACHE_PEAK_MIB] = hot_cache_mib;
    values[COLUMN_WORKING_PEAK_MIB] = need_mib + (isnan(hot_cache_mib) ? 0 : hot_cache_mib);
    values[COLUMN_CACHED_PEAK_MIB] = need_mib + ceil(to_mib(vm->cache_bytes));
    values[COLUMN_RESIDENT_PEAK_MIB] = ceil(to_mib(vm->resident_bytes));
    values[COLUMN_SIZE_LEAST_MIB] = values[COLUMN_SIZE_PEAK_MIB] = round(to_mib(vm->size_bytes));
    set_mean(&period, COLUMN_NEED_MIB_S, COLUMN_NEED_S, need_mib, elapsed_s);

    /* A dry run neither saves nor harms. What it imagines has columns of its own. */
    if (dry_run) {
        struct range range = trial_range(vm);
        values[COLUMN_DRY_RUN_S] = elapsed_s;
        set_mean(&period, COLUMN_TRIAL_LOW_MIB_S, COLUMN_TRIAL_S, range.low_mib, elapsed_s);
        set_mean(&period, COLUMN_TRIAL_HIGH_MIB_S, COLUMN_TRIAL_S, range.high_mib, elapsed_s);
        return period;
    }
    set_mean(&period, COLUMN_SAVED_MIB_S, COLUMN_SAVED_S, to_mib(vm->saved_bytes), elapsed_s);
    values[COLUMN_SQUEEZED_S] = vm->squeezed ? elapsed_s : 0;
    values[COLUMN_DISTRESSES] = increase(vm->harm.distresses, before->distresses);
    values[COLUMN_REREAD_MIB] = increase(vm->harm.reread_bytes, before->reread_bytes) / MIB;
    return period;
}

void period_add_vm(struct period *sum, const struct period *vm)
{
    for (enum column column = 0; column < COLUMN_COUNT; column++) {
        double *total = &sum->values[column];
        if (!isnan(vm->values[column]))
            *total = vm->values[column] + (isnan(*total) ? 0 : *total);
    }
}

struct period host_period(const struct period *sum, const struct host_figures *host,
                          double elapsed_s)
{
    struct period period = *sum;
    double *values = period.values;
    static const enum column durations[] = {COLUMN_NEED_S, COLUMN_SAVED_S, COLUMN_TRIAL_S};
    for (size_t i = 0; i < sizeof durations / sizeof *durations; i++)
        if (!isnan(values[durations[i]]))
            values[durations[i]] = elapsed_s;
    values[COLUMN_COVERED_S] = elapsed_s;
    values[COLUMN_DRY_RUN_S] = host->dry_run ? elapsed_s : NAN;
    values[COLUMN_AVAILABLE_LEAST_MIB] = floor(to_mib(host->available_bytes));
    if (!host->dry_run)
        values[COLUMN_SQUEEZED_S] = host->shortage ? elapsed_s : 0;
    return period;
}
