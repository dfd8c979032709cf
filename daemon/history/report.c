#include "history/report.h"

#include "control/units.h"
#include "history/sizing.h"
#include "history/summary.h"
#include "text/text.h"

#include <math.h>

#define FURTHEST_CEILING_DAYS 365
#define LARGEST_COUNT 1e12

static json_t *json_whole(double number, int64_t factor)
{
    return fabs(number) <= LARGEST_COUNT ? json_integer(llround(number) * factor) : json_null();
}

json_t *json_bytes(double mib)
{
    return json_whole(mib, MIB);
}

void append_json(GString *out, json_t *document, size_t flags)
{
    json_dump_callback(document, append_to_string, out, JSON_COMPACT | JSON_ENSURE_ASCII | flags);
    json_decref(document);
}

static double saved_mib(const struct period *period)
{
    return period_mean(period, COLUMN_SAVED_MIB_S, COLUMN_SAVED_S);
}

static double trial_mib(const struct period *period, enum column end)
{
    return period_mean(period, end, COLUMN_TRIAL_S);
}

static json_t *trial_document(const struct period *total)
{
    if (!(total->values[COLUMN_DRY_RUN_S] > 0))
        return json_null();
    return json_pack("{so so so}", "covered_s", json_whole(total->values[COLUMN_DRY_RUN_S], 1),
                     "low_bytes", json_bytes(trial_mib(total, COLUMN_TRIAL_LOW_MIB_S)),
                     "high_bytes", json_bytes(trial_mib(total, COLUMN_TRIAL_HIGH_MIB_S)));
}

/* What a VM and the host have in common. */
static json_t *total_document(const struct period *total)
{
    const double *values = total->values;
    json_t *harm =
        json_pack("{so so so}", "squeezed_s", json_whole(ceil(values[COLUMN_SQUEEZED_S]), 1),
                  "distresses", json_whole(values[COLUMN_DISTRESSES], 1), "reread_bytes",
                  json_bytes(values[COLUMN_REREAD_MIB]));
    return json_pack("{so so so so so so so so so so}", "peak_with_all_cache_bytes",
                     json_bytes(values[COLUMN_CACHED_PEAK_MIB]), "covered_s",
                     json_whole(values[COLUMN_COVERED_S], 1), "peak_need_bytes",
                     json_bytes(values[COLUMN_NEED_PEAK_MIB]), "peak_hot_cache_bytes",
                     json_bytes(values[COLUMN_HOT_CACHE_PEAK_MIB]), "peak_working_set_bytes",
                     json_bytes(values[COLUMN_WORKING_PEAK_MIB]), "peak_resident_bytes",
                     json_bytes(values[COLUMN_RESIDENT_PEAK_MIB]), "least_size_bytes",
                     json_bytes(values[COLUMN_SIZE_LEAST_MIB]), "mean_saved_bytes",
                     json_bytes(saved_mib(total)), "imagined_saving", trial_document(total), "harm",
                     harm);
}

static void append_point(json_t *chart, const char *line, double mib)
{
    if (!json_object_get(chart, line))
        json_object_set_new(chart, line, json_array());
    json_array_append_new(json_object_get(chart, line), json_whole(mib, 1));
}

static json_t *host_document(const struct summary *summary)
{
    json_t *chart = json_object();
    for (size_t i = 0; i < summary->window.points; i++) {
        const struct period *period = &summary->host_chart[i];
        append_point(chart, "saved_mib", saved_mib(period));
        append_point(chart, "imagined_low_mib", trial_mib(period, COLUMN_TRIAL_LOW_MIB_S));
        append_point(chart, "imagined_high_mib", trial_mib(period, COLUMN_TRIAL_HIGH_MIB_S));
        append_point(chart, "working_set_mib", period->values[COLUMN_WORKING_PEAK_MIB]);
        append_point(chart, "resident_mib", period->values[COLUMN_RESIDENT_PEAK_MIB]);
        append_point(chart, "least_size_mib", period->values[COLUMN_SIZE_LEAST_MIB]);
        append_point(chart, "peak_size_mib", period->values[COLUMN_SIZE_PEAK_MIB]);
    }
    json_t *host = total_document(&summary->host_total);
    json_object_set_new(host, "least_available_bytes",
                        json_bytes(summary->host_total.values[COLUMN_AVAILABLE_LEAST_MIB]));
    json_object_set_new(host, "chart", chart);
    return host;
}

static json_t *vm_chart(const struct vm_summary *vm, const struct window *window)
{
    json_t *chart = json_object();
    for (size_t i = 0; i < window->points; i++) {
        append_point(chart, "working_set_mib", vm->chart[i].working_mib);
        append_point(chart, "resident_mib", vm->chart[i].resident_mib);
        append_point(chart, "least_size_mib", vm->chart[i].least_size_mib);
        append_point(chart, "peak_size_mib", vm->chart[i].peak_size_mib);
    }
    return chart;
}

static json_t *busiest_hour(struct forecaster *forecaster, const struct vm_summary *vm,
                            int64_t wall_s)
{
    double daily_mib[DAY_HOURS];
    forecast_hours(forecaster, vm->working_hours_mib, daily_mib);
    int crest = pattern_crest(daily_mib, DAY_HOURS);
    /* The series is whole days long, so it starts with the hour after this one. */
    return crest < 0 ? json_null() : json_integer((wall_s / HOUR_S + 1 + crest) % DAY_HOURS);
}

static const char *busiest_weekday(const struct forecast *forecast, int64_t wall_s)
{
    static const char *const since_1970[WEEK_DAYS] = {"Thursday", "Friday",  "Saturday", "Sunday",
                                                      "Monday",   "Tuesday", "Wednesday"};
    int crest = pattern_crest(forecast->weekly_mib, WEEK_DAYS);
    return crest < 0 ? nullptr : since_1970[(wall_s / DAY_S + 1 + crest) % WEEK_DAYS];
}

static json_t *forecast_document(struct forecaster *forecaster, const struct vm_summary *vm,
                                 int64_t wall_s)
{
    struct forecast need = forecast_days(forecaster, vm->need_days);
    struct forecast working = forecast_days(forecaster, vm->working_days);
    double size_mib = recommended_mib(&need, &working);
    if (isnan(size_mib))
        return json_null();
    double days_left = forecast_days_until(&need, vm->vm.ceiling_mib);
    bool reaches_ceiling = vm->vm.ceiling_mib > 0 && days_left <= FURTHEST_CEILING_DAYS;
    return json_pack("{so so sb so so so ss?}", "recommended_bytes", json_bytes(size_mib),
                     "history_s", json_whole(working.covered_s, 1), "provisional",
                     working.covered_s < SETTLED_HISTORY_S, "growth_bytes_per_day",
                     json_whole(need.growth_mib_per_day * KIB, KIB), "reaches_ceiling_s",
                     json_whole(reaches_ceiling ? (double)wall_s + days_left * DAY_S : NAN, 1),
                     "busiest_hour_utc", busiest_hour(forecaster, vm, wall_s), "busiest_weekday",
                     busiest_weekday(&working, wall_s));
}

static json_t *vm_document(struct forecaster *forecaster, const struct summary *summary,
                           const struct vm_summary *vm, const struct report_query *query)
{
    json_t *document =
        json_pack("{ss ss so so sb}", "name", vm->vm.name, "key", vm->vm.key, "configured_bytes",
                  json_bytes(vm->vm.configured_mib), "ceiling_bytes",
                  json_bytes(vm->vm.ceiling_mib), "gone", vm->last_start_s < summary->last_start_s);
    json_object_update_new(document, total_document(&vm->total));
    json_object_set_new(document, "forecast", forecast_document(forecaster, vm, query->wall_s));
    if (query->with_charts)
        json_object_set_new(document, "chart", vm_chart(vm, &summary->window));
    return document;
}

GString *compose_report(struct store *store, const struct report_query *query, GError **error)
{
    struct summary *summary = summary_read(store, query->wall_s, query->since_s, error);
    if (!summary)
        return nullptr;
    const struct window *window = &summary->window;
    GString *text = g_string_new("{");
    append_json(text,
                json_pack("{sI sI sI sb so}", "from_s", (json_int_t)window->from_s, "to_s",
                          (json_int_t)window->to_s, "step_s", (json_int_t)window->step_s,
                          "has_more_vms", summary->has_more_vms, "host", host_document(summary)),
                JSON_EMBED);

    /* One VM at a time: as a tree, the whole document would take ten times the memory. */
    g_string_append(text, ",\"vms\":[");
    struct forecaster *forecaster = forecaster_new();
    for (guint i = 0; i < summary->vms->len; i++) {
        g_string_append(text, i ? "," : "");
        append_json(text, vm_document(forecaster, summary, summary->vms->pdata[i], query), 0);
    }
    forecaster_free(forecaster);
    summary_free(summary);
    return g_string_append(text, "]}\n");
}
