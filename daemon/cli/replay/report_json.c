#include "cli/replay/report.h"

#include "cli/replay/notes.h"

#include <jansson.h>

static json_t *score_json(const char *name, const struct score *score)
{
    return json_pack("{s:s, s:I, s:I, s:I, s:I, s:f, s:I, s:f, s:I, s:f, s:I, s:I, s:I}", "name",
                     name, "rows", (json_int_t)score->rows, "maximum_bytes",
                     (json_int_t)score->maximum_bytes, "used_bytes", (json_int_t)score->used_bytes,
                     "saved_bytes", (json_int_t)score->saved_bytes, "saved_share",
                     score_share_of_maximum(score, score->saved_bytes), "slack_bytes",
                     (json_int_t)score->slack_bytes, "slack_share",
                     score_share_of_maximum(score, score->slack_bytes), "shortfalls",
                     (json_int_t)score->shortfalls, "shortfall_share", score_shortfall_share(score),
                     "worst_shortfall_bytes", (json_int_t)score->worst_shortfall_bytes, "resizes",
                     (json_int_t)score->resizes, "moved_bytes", (json_int_t)score->moved_bytes);
}

static json_t *rivals_json(const GArray *rivals)
{
    json_t *list = json_array();
    for (guint i = 0; i < rivals->len; i++) {
        const struct rival *rival = &g_array_index(rivals, struct rival, i);
        json_t *object = score_json(rival->name, &rival->score);
        if (rival->at_equal_slack.rows > 0)
            json_object_set_new(object, "at_equal_slack",
                                score_json(rival->name, &rival->at_equal_slack));
        json_array_append_new(list, object);
    }
    return list;
}

static json_t *result_json(const struct result *result)
{
    json_t *object = score_json(result->name, &result->score);
    if (result->peers->len > 0)
        json_object_set_new(object, "peers", rivals_json(result->peers));
    if (result->models->len > 0)
        json_object_set_new(object, "models", rivals_json(result->models));
    return object;
}

static json_t *trace_json(const struct result *result)
{
    const struct trace *trace = &result->trace;
    g_autoptr(GPtrArray) notes = notes_on(result);
    json_t *sentences = json_array();
    for (guint i = 0; i < notes->len; i++)
        json_array_append_new(sentences, json_string(notes->pdata[i]));
    json_t *object = result_json(result);
    json_object_update_new(object,
                           json_pack("{s:f, s:f, s:f, s:s, s:o}", "start_s", trace->earliest_s,
                                     "end_s", trace->latest_s, "step_s", trace->usual_step_s,
                                     "columns", result->columns, "notes", sentences));
    return object;
}

void report_json(const GPtrArray *results)
{
    json_t *traces = json_array();
    for (guint i = 0; i < results->len; i++)
        json_array_append_new(traces, trace_json(results->pdata[i]));
    struct result *total = result_total(results);
    json_t *report = json_pack("{s:o, s:o}", "traces", traces, "total", result_json(total));
    json_dumpf(report, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(14));
    putchar('\n');
    json_decref(report);
    result_free(total);
}
