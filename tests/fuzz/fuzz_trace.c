/* Any bytes as a file for `aerostat replay` and `aerostat fit`, through to the plot. */
#include "fuzz/fuzzer.h"

#include "cli/fit/table_report.h"
#include "cli/replay/notes.h"
#include "cli/replay/result.h"

#include <math.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define MOST_CELLS_FITTED 200 /* The solvers have a fuzzer of their own. */

static void require(bool condition)
{
    if (!condition)
        abort();
}

static void check_rows(const struct trace *trace)
{
    struct spool_cursor cursor;
    spool_start(trace->rows, &cursor);
    size_t count = 0;
    double last_s = -INFINITY;
    for (const struct trace_row *row; (row = spool_next(&cursor)); count++) {
        require(isfinite(row->time_s) && row->time_s >= last_s);
        last_s = row->time_s;
        if (isnan(row->used_bytes))
            continue;
        require(row->used_bytes >= 0 && row->used_bytes <= (double)LARGEST_SIZE_BYTES);
        require(row->maximum_bytes >= MIB && row->maximum_bytes <= (double)LARGEST_SIZE_BYTES);
    }
    require(count == trace->row_count);
}

static bool replay(void *sink, const struct trace *trace, GError **)
{
    static struct config *config;
    if (!config)
        config = config_load("/dev/null", nullptr, nullptr);
    check_rows(trace);

    struct replay_subject subject = {trace, config, "vm"};
    struct progress progress = {};
    struct result *result = result_new(trace->label ? trace->label : "");
    struct chart *chart = chart_new(trace);
    result_replay(result, &subject, sink, chart, &progress);
    chart_write(chart, result->name, &result->score, sink);
    require(result->score.saved_bytes >= 0 && result->score.rows == trace->value_count);
    g_ptr_array_unref(notes_on(result));
    chart_free(chart);
    result_free(result);
    return true;
}

static void replay_file(const char *path, double maximum_bytes, FILE *sink)
{
    const char *paths[] = {path, nullptr};
    struct trace_options options = {.maximum_bytes = maximum_bytes};
    struct trace_receiver receiver = {.take = replay, .context = sink};
    g_autoptr(GError) error = nullptr;
    bool done = trace_read(paths, &options, &receiver, &error);
    require(done ? !error : error && g_utf8_validate(error->message, -1, nullptr));
}

static void fit_file(const char *path, FILE *sink)
{
    json_auto_t *params = json_object();
    struct fit_options options = {.params = params, .recency = "inverse"};
    g_autoptr(Input) input = input_open(path, nullptr);
    g_autoptr(Table) table = input ? table_open(input, &options.style, nullptr) : nullptr;
    struct columns columns = {};
    struct roles roles = {};
    struct study study = {};
    if (table && columns_load(&columns, table, nullptr) &&
        roles_assign(&roles, &columns, table, &options, nullptr) &&
        study_gather(&study, &columns, &roles, &options, DATE_ORDER_UNKNOWN, nullptr) &&
        study.x->len <= MOST_CELLS_FITTED && answer_find(&study, nullptr)) {
        fit_report_text(&study, &options, sink);
        fit_report_plot(&study, sink);
    }
    study_clear(&study);
    roles_clear(&roles);
    columns_clear(&columns);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
    int fd = memfd_create("trace", 0);
    FILE *sink = fopen("/dev/null", "we");
    require(fd >= 0 && sink && write(fd, data, size) == (ssize_t)size);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    replay_file(path, 0, sink);
    replay_file(path, 4.0 * GIB, sink);
    fit_file(path, sink);
    fclose(sink);
    close(fd);
    return 0;
}
