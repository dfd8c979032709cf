#include "cli/replay/report.h"

#include "text/text.h"

static struct short_text mean_text(double bytes)
{
    return size_text((int64_t)bytes);
}

static void print_single(const struct result *result)
{
    const struct score *score = &result->score;
    const struct trace *trace = &result->trace;
    printf("%s: %zu row%s over %s", result->name, trace->row_count,
           trace->row_count == 1 ? "" : "s",
           duration_text(trace->latest_s - trace->earliest_s).text);
    if (trace->usual_step_s > 0)
        printf(", %s apart", duration_text(trace->usual_step_s).text);
    printf("\n  Memory saved  %s of %s on average (%.1f%%)\n", mean_text(score->saved_bytes).text,
           mean_text(score->maximum_bytes).text,
           100 * score_share_of_maximum(score, score->saved_bytes));
    printf("  Mean size     %s, for a use of %s; slack %s (%.1f%%)\n",
           mean_text(score->maximum_bytes - score->saved_bytes).text,
           mean_text(score->used_bytes).text, mean_text(score->slack_bytes).text,
           100 * score_share_of_maximum(score, score->slack_bytes));
    printf("  Shortfalls    %zu", score->shortfalls);
    if (score->shortfalls > 0)
        printf(" (%.3f%% of rows), the worst by %s", 100 * score_shortfall_share(score),
               size_text(score->worst_shortfall_bytes).text);
    printf("\n  Resizes       %zu\n", score->resizes);
}

/* The name comes last, as it may be of any width. */
static void print_heading(const char *last_columns)
{
    printf("%15s %6s %17s %6s %8s  %s\n", "Memory saved", "Slack", "Shortfalls", "Worst", "Resizes",
           last_columns);
}

static void print_figures(const struct score *score)
{
    printf("%8s %5.1f%% %5.1f%% %8zu %7.3f%% %6s %8zu  ", mean_text(score->saved_bytes).text,
           100 * score_share_of_maximum(score, score->saved_bytes),
           100 * score_share_of_maximum(score, score->slack_bytes), score->shortfalls,
           100 * score_shortfall_share(score),
           score->shortfalls ? size_text(score->worst_shortfall_bytes).text : "-", score->resizes);
}

static void print_line(const struct score *score, const char *name)
{
    print_figures(score);
    puts(name);
}

static void print_peers(const struct result *total)
{
    puts("\nOther managers' rules, with the margins that they ship:");
    print_heading("Rule");
    print_line(&total->score, "aerostat");
    for (guint i = 0; i < total->peers->len; i++) {
        const struct rival *peer = &g_array_index(total->peers, struct rival, i);
        print_line(&peer->score, peer->name);
    }
    puts("\nThe same, each margin tuned in hindsight to aerostat's slack on each trace:");
    for (guint i = 0; i < total->peers->len; i++) {
        const struct rival *peer = &g_array_index(total->peers, struct rival, i);
        print_figures(&peer->at_equal_slack);
        printf("%.*s\n", (int)strcspn(peer->name, ":"), peer->name);
    }
}

static void print_models(const struct result *total)
{
    puts("\naerostat's models:");
    print_heading("Model");
    for (guint i = 0; i < total->models->len; i++) {
        const struct rival *model = &g_array_index(total->models, struct rival, i);
        print_line(&model->score, model->name);
    }
}

void report_text(const GPtrArray *results)
{
    struct result *total = result_total(results);
    if (results->len == 1) {
        print_single(results->pdata[0]);
    } else {
        print_heading("Trace");
        for (guint i = 0; i < results->len; i++) {
            const struct result *result = results->pdata[i];
            print_line(&result->score, result->name);
        }
        print_figures(&total->score);
        printf("all %u together\n", results->len);
    }
    if (total->peers->len > 0)
        print_peers(total);
    if (total->models->len > 0)
        print_models(total);
    result_free(total);
}
