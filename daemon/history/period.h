/* What is known of one VM, or of the host, over a period. Periods merge into longer ones. */
#pragma once

/* Sums of MiB times seconds come with the seconds for which they were known. */
enum column {
    COLUMN_COVERED_S,
    COLUMN_NEED_PEAK_MIB,
    COLUMN_NEED_MIB_S,
    COLUMN_NEED_S,
    COLUMN_HOT_CACHE_PEAK_MIB,
    COLUMN_WORKING_PEAK_MIB,
    COLUMN_CACHED_PEAK_MIB,
    COLUMN_RESIDENT_PEAK_MIB,
    COLUMN_SIZE_LEAST_MIB,
    COLUMN_SIZE_PEAK_MIB,
    COLUMN_AVAILABLE_LEAST_MIB,
    COLUMN_SAVED_MIB_S,
    COLUMN_SAVED_S,
    COLUMN_DRY_RUN_S,
    COLUMN_TRIAL_LOW_MIB_S,
    COLUMN_TRIAL_HIGH_MIB_S,
    COLUMN_TRIAL_S,
    COLUMN_SQUEEZED_S,
    COLUMN_DISTRESSES,
    COLUMN_REREAD_MIB,
    COLUMN_COUNT,
};

enum merge {
    MERGE_SUM,
    MERGE_MAX,
    MERGE_MIN,
};

struct column_kind {
    const char *name; /* in the database */
    enum merge merge;
};

extern const struct column_kind column_kinds[COLUMN_COUNT];

struct period {
    double values[COLUMN_COUNT]; /* NAN where unknown */
};

struct period blank_period(void);
void period_merge(struct period *into, const struct period *other);

/* NAN if it was never known. */
double period_mean(const struct period *period, enum column sum, enum column seconds);
