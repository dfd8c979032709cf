#include "history/period.h"

#include <math.h>

const struct column_kind column_kinds[COLUMN_COUNT] = {
    [COLUMN_COVERED_S] = {"covered_s", MERGE_SUM},
    [COLUMN_NEED_PEAK_MIB] = {"need_peak_mib", MERGE_MAX},
    [COLUMN_NEED_MIB_S] = {"need_mib_s", MERGE_SUM},
    [COLUMN_NEED_S] = {"need_s", MERGE_SUM},
    [COLUMN_HOT_CACHE_PEAK_MIB] = {"hot_cache_peak_mib", MERGE_MAX},
    [COLUMN_WORKING_PEAK_MIB] = {"working_peak_mib", MERGE_MAX},
    [COLUMN_CACHED_PEAK_MIB] = {"cached_peak_mib", MERGE_MAX},
    [COLUMN_RESIDENT_PEAK_MIB] = {"resident_peak_mib", MERGE_MAX},
    [COLUMN_SIZE_LEAST_MIB] = {"size_least_mib", MERGE_MIN},
    [COLUMN_SIZE_PEAK_MIB] = {"size_peak_mib", MERGE_MAX},
    [COLUMN_AVAILABLE_LEAST_MIB] = {"available_least_mib", MERGE_MIN},
    [COLUMN_SAVED_MIB_S] = {"saved_mib_s", MERGE_SUM},
    [COLUMN_SAVED_S] = {"saved_s", MERGE_SUM},
    [COLUMN_DRY_RUN_S] = {"dry_run_s", MERGE_SUM},
    [COLUMN_TRIAL_LOW_MIB_S] = {"trial_low_mib_s", MERGE_SUM},
    [COLUMN_TRIAL_HIGH_MIB_S] = {"trial_high_mib_s", MERGE_SUM},
    [COLUMN_TRIAL_S] = {"trial_s", MERGE_SUM},
    [COLUMN_SQUEEZED_S] = {"squeezed_s", MERGE_SUM},
    [COLUMN_DISTRESSES] = {"distresses", MERGE_SUM},
    [COLUMN_REREAD_MIB] = {"reread_mib", MERGE_SUM},
};

struct period blank_period(void)
{
    struct period period;
    for (enum column column = 0; column < COLUMN_COUNT; column++)
        period.values[column] = NAN;
    return period;
}

static double merged(enum merge merge, double value, double other)
{
    if (isnan(value) || isnan(other))
        return isnan(value) ? other : value;
    if (merge == MERGE_SUM)
        return value + other;
    return (merge == MERGE_MAX) == (value > other) ? value : other;
}

void period_merge(struct period *into, const struct period *other)
{
    for (enum column column = 0; column < COLUMN_COUNT; column++)
        into->values[column] =
            merged(column_kinds[column].merge, into->values[column], other->values[column]);
}

double period_mean(const struct period *period, enum column sum, enum column seconds)
{
    return period->values[seconds] > 0 ? period->values[sum] / period->values[seconds] : NAN;
}
