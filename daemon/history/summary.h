/* The stored periods that a report needs, gathered for each VM. */
#pragma once

#include "history/forecast.h"
#include "history/store.h"

constexpr int MOST_CHART_POINTS = 96;
constexpr int MOST_REPORTED_VMS = 2000; /* the most recently seen */

/* Periods are whole, so it starts at or before the time asked for. */
struct window {
    enum tier tier;
    int64_t from_s;
    int64_t to_s;
    int64_t step_s; /* between a chart's points */
    size_t points;
};

/* NAN where unknown. */
struct chart_point {
    float working_mib;
    float resident_mib;
    float least_size_mib;
    float peak_size_mib;
};

struct vm_summary {
    struct stored_vm vm;
    int64_t last_start_s; /* of its newest period */
    struct period total;
    struct chart_point *chart;

    /* The forecast's inputs end with the window, but do not depend on its length. */
    struct day need_days[FORECAST_DAYS];
    struct day working_days[FORECAST_DAYS];
    float working_hours_mib[FORECAST_HOURS];
};

struct summary {
    struct window window;
    struct period host_total;
    struct period host_chart[MOST_CHART_POINTS];
    int64_t last_start_s; /* of the newest period of the host */
    GPtrArray *vms;       /* of struct vm_summary, by name */
    bool has_more_vms;
};

/* A null store is an empty one. */
struct summary *summary_read(struct store *store, int64_t wall_s, int64_t since_s, GError **error);
void summary_free(struct summary *summary);

/* The start of the first of `count` periods, of which the last holds `wall_s`. */
int64_t series_start_s(int64_t wall_s, int64_t span_s, int64_t count);
