#include "cli/replay/report.h"

#include "cli/replay/notes.h"
#include "text/text.h"

#include <string.h>

static struct short_text mean_text(double bytes)
{
    return size_text((int64_t)bytes);
}

static void print_single(FILE *out, const struct result *result)
{
    const struct score *score = &result->score;
    const struct trace *trace = &result->trace;
    fprintf(out, "%s: %zu row%s over %s", result->name, trace->row_count,
            trace->row_count == 1 ? "" : "s",
            duration_text(trace->latest_s - trace->earliest_s).text);
    if (trace->usual_step_s > 0)
        fprintf(out, ", %s apart", duration_text(trace->usual_step_s).text);
    fprintf(out, "\n  Memory saved  %s of %s on average (%.1f%%)\n",
            mean_text(score->saved_bytes).text, mean_text(score->maximum_bytes).text,
            100 * score_share_of_maximum(score, score->saved_bytes));
    fprintf(out, "  Mean size     %s, for a use of %s; slack %s (%.1f%%)\n",
            mean_text(score->maximum_bytes - score->saved_bytes).text,
            mean_text(score->used_bytes).text, mean_text(score->slack_bytes).text,
            100 * score_share_of_maximum(score, score->slack_bytes));
    fprintf(out, "  Shortfalls    %zu", score->shortfalls);
    if (score->shortfalls > 0)
        fprintf(out, " (%.3f%% of rows), the worst by %s", 100 * score_shortfall_share(score),
                size_text(score->worst_shortfall_bytes).text);
    fprintf(out, "\n  Resizes       %zu\n", score->resizes);
    fprintf(out, "  Columns       %s\n", result->columns);
}

/* A line serves for the traces that follow it too, until their columns differ. */
static void print_columns(FILE *out, const GPtrArray *results)
{
    const char *last = nullptr;
    for (guint i = 0; i < results->len; i++) {
        const struct result *result = results->pdata[i];
        if (!last)
            fprintf(out, "\nColumns: %s\n", result->columns);
        else if (strcmp(last, result->columns) != 0)
            fprintf(out, "Columns from %s on: %s\n", result->name, result->columns);
        last = result->columns;
    }
}

/* The name comes last, as it may be of any width. */
static void print_heading(FILE *out, const char *last_columns)
{
    fprintf(out, "%15s %6s %17s %6s %8s  %s\n", "Memory saved", "Slack", "Shortfalls", "Worst",
            "Resizes", last_columns);
}

static void print_figures(FILE *out, const struct score *score)
{
    fprintf(out, "%8s %5.1f%% %5.1f%% %8zu %7.3f%% %6s %8zu  ", mean_text(score->saved_bytes).text,
            100 * score_share_of_maximum(score, score->saved_bytes),
            100 * score_share_of_maximum(score, score->slack_bytes), score->shortfalls,
            100 * score_shortfall_share(score),
            score->shortfalls ? size_text(score->worst_shortfall_bytes).text : "-", score->resizes);
}

static void print_line(FILE *out, const struct score *score, const char *name)
{
    print_figures(out, score);
    fprintf(out, "%s\n", name);
}

static void print_peers(FILE *out, const struct result *total)
{
    fputs("\nOther managers' rules, with the margins that they ship:\n", out);
    print_heading(out, "Rule");
    print_line(out, &total->score, "aerostat");
    for (guint i = 0; i < total->peers->len; i++) {
        const struct rival *peer = &g_array_index(total->peers, struct rival, i);
        print_line(out, &peer->score, peer->name);
    }
    fputs("\nThe same, each margin tuned in hindsight to aerostat's slack on each trace:\n", out);
    for (guint i = 0; i < total->peers->len; i++) {
        const struct rival *peer = &g_array_index(total->peers, struct rival, i);
        print_figures(out, &peer->at_equal_slack);
        fprintf(out, "%.*s\n", (int)strcspn(peer->name, ":"), peer->name);
    }
}

static void print_models(FILE *out, const struct result *total)
{
    fputs("\naerostat's models:\n", out);
    print_heading(out, "Model");
    for (guint i = 0; i < total->models->len; i++) {
        const struct rival *model = &g_array_index(total->models, struct rival, i);
        print_line(out, &model->score, model->name);
    }
}

static void print_notes(FILE *out, const GPtrArray *results)
{
    const char *separator = "\n";
    for (guint i = 0; i < results->len; i++) {
        const struct result *result = results->pdata[i];
        g_autoptr(GPtrArray) notes = notes_on(result);
        for (guint j = 0; j < notes->len; j++) {
            fprintf(out, "%s%s: %s\n", separator, results->len > 1 ? result->name : "Note",
                    (const char *)notes->pdata[j]);
            separator = "";
        }
    }
}

void report_text(const GPtrArray *results, FILE *out)
{
    struct result *total = result_total(results);
    if (results->len == 1) {
        print_single(out, results->pdata[0]);
    } else {
        print_heading(out, "Trace");
        for (guint i = 0; i < results->len; i++) {
            const struct result *result = results->pdata[i];
            print_line(out, &result->score, result->name);
        }
        print_figures(out, &total->score);
        fprintf(out, "all %u together\n", results->len);
        print_columns(out, results);
    }
    if (total->peers->len > 0)
        print_peers(out, total);
    if (total->models->len > 0)
        print_models(out, total);
    print_notes(out, results);
    result_free(total);
}
