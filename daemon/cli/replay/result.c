#include "cli/replay/result.h"

#include "cli/replay/driver.h"
#include "cli/replay/peers.h"
#include "config/settings.h"
#include "text/text.h"

#define ROWS_PER_PROGRESS 1024

struct run {
    const char *activity;
    const enum forecast_model *model;
    FILE *series;
    struct chart *chart;
};

struct result *result_new(const char *untrusted_name)
{
    struct result *result = g_new0(struct result, 1);
    result->name = printable_text(untrusted_name);
    result->peers = g_array_new(FALSE, TRUE, sizeof(struct rival));
    result->models = g_array_new(FALSE, TRUE, sizeof(struct rival));
    return result;
}

void result_free(void *data)
{
    struct result *result = data;
    g_free(result->name);
    g_free(result->columns);
    g_array_unref(result->peers);
    g_array_unref(result->models);
    g_free(result);
}

/* Whole numbers, which most are, print several times faster as integers. */
static void write_cell(FILE *series, double value, char ending)
{
    if (value == (double)(long long)value)
        fprintf(series, "%lld%c", (long long)value, ending);
    else
        fprintf(series, "%.15g%c", value, ending);
}

static void write_series_row(FILE *series, const struct step *step, int64_t size_bytes)
{
    const int64_t sizes_bytes[] = {step->used_bytes, step->maximum_bytes, size_bytes,
                                   step->policy.floor_bytes};
    write_cell(series, step->time_s, ',');
    for (size_t i = 0; i < G_N_ELEMENTS(sizes_bytes); i++) {
        char ending = i + 1 < G_N_ELEMENTS(sizes_bytes) ? ',' : '\n';
        if (step->has_value || (i > 0 && step->maximum_bytes > 0))
            write_cell(series, (double)sizes_bytes[i] / MIB, ending);
        else
            fputc(ending, series);
    }
}

static struct score run_controller(const struct run *run, const struct replay_subject *subject,
                                   struct progress *progress)
{
    struct score score = {};
    struct driver driver;
    struct steps steps;
    driver_init(&driver, subject->config, run->model);
    steps_start(&steps, subject);
    size_t row = 0;
    for (const struct step *step; (step = steps_next(&steps)); row++) {
        if (row % ROWS_PER_PROGRESS == 0)
            progress_show(progress, run->activity, (double)row / (double)subject->trace->row_count);
        if (step->has_value) {
            bool ran_short = score_add(&score, step, driver_step(&driver, step));
            if (run->chart)
                chart_add(run->chart, step, score.size_bytes, ran_short);
        }
        if (run->series)
            write_series_row(run->series, step,
                             score.rows ? score.size_bytes : step->maximum_bytes);
    }
    driver_clear(&driver);
    score_finish(&score);
    return score;
}

static const char *why_left_alone(const struct replay_subject *subject)
{
    struct steps steps;
    steps_start(&steps, subject);
    const struct step *step = steps_next(&steps);
    while (!step->has_value)
        step = steps_next(&steps);
    if (step->policy.floor_bytes >= step->policy.ceiling_bytes)
        return "its floor is at or above its ceiling";
    if (step->policy.reclaim == RECLAIM_PRESSURE)
        return "reclaim is pressure, and replay's host is never short";
    return step->policy.reclaim == RECLAIM_NEVER ? "reclaim is never" : nullptr;
}

void result_replay(struct result *result, const struct replay_subject *subject, FILE *series,
                   struct chart *chart, struct progress *progress)
{
    if (series)
        fputs("time,used_mib,max_mib,target_mib,floor_mib\n", series);
    struct run run = {.activity = "replaying", .series = series, .chart = chart};
    result->score = run_controller(&run, subject, progress);
    result->left_alone = result->score.resizes == 0 ? why_left_alone(subject) : nullptr;
    result->trace = *subject->trace;
    result->columns = printable_text(subject->trace->columns);
    result->trace.label = result->trace.columns = nullptr;
    result->trace.rows = nullptr;
}

void result_compare_peers(struct result *result, const struct replay_subject *subject,
                          struct progress *progress)
{
    for (size_t peer = 0; peer < peer_count(); peer++) {
        progress_show(progress, "other rules", (double)peer / (double)peer_count());
        struct rival rival = {peer_name(peer), peer_score(peer, subject),
                              peer_score_at_equal_slack(peer, subject, &result->score)};
        g_array_append_val(result->peers, rival);
    }
}

void result_compare_models(struct result *result, const struct replay_subject *subject,
                           struct progress *progress)
{
    const char *const *model_names = settings[KEY_MODEL].choices;
    for (enum forecast_model model = 0; model_names[model]; model++) {
        struct run run = {.activity = model_names[model], .model = &model};
        struct rival rival = {.name = model_names[model],
                              .score = run_controller(&run, subject, progress)};
        g_array_append_val(result->models, rival);
    }
}

static void merge_rivals(GArray *totals, const GArray *rivals)
{
    g_array_set_size(totals, rivals->len);
    for (guint i = 0; i < rivals->len; i++) {
        struct rival *total = &g_array_index(totals, struct rival, i);
        const struct rival *rival = &g_array_index(rivals, struct rival, i);
        total->name = rival->name;
        score_merge(&total->score, &rival->score);
        score_merge(&total->at_equal_slack, &rival->at_equal_slack);
    }
}

struct result *result_total(const GPtrArray *results)
{
    struct result *total = result_new("all");
    for (guint i = 0; i < results->len; i++) {
        const struct result *result = results->pdata[i];
        score_merge(&total->score, &result->score);
        merge_rivals(total->peers, result->peers);
        merge_rivals(total->models, result->models);
    }
    return total;
}
