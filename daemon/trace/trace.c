#include "trace/reader.h"

#include "control/units.h"
#include "text/text.h"
#include "trace/mixing.h"
#include "trace/recording_name.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define STEPS_SAMPLED 1001
#define GAP_STEPS 1.9 /* one lost row makes 2, and jitter seldom passes 1.5 */
#define ROWS_PER_PROGRESS 16384
#define HEAD_BYTES 1024

const char *reading_check_use(double used_bytes)
{
    if (used_bytes < 0)
        return "is negative";
    return used_bytes > (double)LARGEST_SIZE_BYTES ? "is above 64 TiB; check --unit" : nullptr;
}

const char *reading_check_maximum(double maximum_bytes)
{
    if (maximum_bytes > 0 && maximum_bytes < (double)MIB)
        return "is below 1 MiB; check --unit";
    return reading_check_use(maximum_bytes);
}

bool reading_refuse_table_options(const struct reading *reading, const char *format,
                                  bool has_series, GError **error)
{
    const struct trace_options *options = reading->options;
    const struct {
        bool is_misplaced;
        const char *name;
    } checks[] = {
        {options->time_column, "--time-column"},
        {options->maximum_column, "--max-column"},
        {options->vm_column, "--vm-column"},
        {options->style.time_unit, "--time-unit"},
        {options->style.decimal_mark == ',', "--decimal comma"},
        {options->used_column && !has_series, "--used-column"},
        {options->available_column && !has_series, "--available-column"},
        {options->unit_bytes != 0 && !has_series, "--unit"},
        {options->si && !has_series, "--si"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(checks); i++)
        if (checks[i].is_misplaced)
            return input_fail(error, "%s does not apply to %s", checks[i].name, format);
    return true;
}

void reading_note(struct reading *reading, enum oddity oddity, double time_s)
{
    if (reading->trace.oddities[oddity].count++ == 0)
        reading->trace.oddities[oddity].first_time_s = time_s;
}

bool reading_select(struct reading *reading, const char *vm, bool *ret_wanted, GError **error)
{
    char **label = &reading->trace.label;
    *ret_wanted = !reading->options->vm || strcmp(vm, reading->options->vm) == 0;
    if (!*ret_wanted || !*vm)
        return true;
    if (!*label)
        *label = g_strdup(vm);
    return strcmp(*label, vm) == 0 ||
           input_fail(error,
                      "holds several VMs, such as \"%.60s\" and \"%.60s\"; pick one with --vm",
                      *label, vm);
}

bool reading_add(struct reading *reading, struct trace_row row, GError **error)
{
    struct trace *trace = &reading->trace;
    if (trace->row_count == MOST_TRACE_ROWS)
        return input_fail(error, "has more than %d rows", MOST_TRACE_ROWS);
    if (trace->row_count == 0) {
        trace->rows = spool_new(error);
        if (!trace->rows)
            return false;
        trace->earliest_s = trace->latest_s = row.time_s;
    } else if (row.time_s < trace->last.time_s) {
        reading_note(reading, ODDITY_DISORDER, row.time_s);
    }
    if (!(row.maximum_bytes > 0)) {
        row.maximum_bytes = trace->last.maximum_bytes;
        if (row.maximum_bytes > 0 && !isnan(row.used_bytes))
            reading_note(reading, ODDITY_MISSING_MAXIMUM, row.time_s);
    }
    if (row.maximum_bytes == 0)
        row.used_bytes = NAN;
    trace->earliest_s = MIN(trace->earliest_s, row.time_s);
    trace->latest_s = MAX(trace->latest_s, row.time_s);
    if (!isnan(row.used_bytes))
        trace->value_count++;
    trace->last = row;
    spool_append(trace->rows, &row);

    const struct input *input = reading->input;
    if (++trace->row_count % ROWS_PER_PROGRESS == 0 && reading->receiver->progress)
        reading->receiver->progress(reading->receiver->context,
                                    input->file_bytes > 0 ? input->read_bytes / input->file_bytes
                                                          : 0);
    return true;
}

static int compare_doubles(const void *a, const void *b)
{
    double left = *(const double *)a;
    double right = *(const double *)b;
    return (left > right) - (left < right);
}

static double median_step_s(const struct trace *trace)
{
    double steps_s[STEPS_SAMPLED];
    size_t count = 0;
    double last_s = INFINITY;
    struct spool_cursor cursor;
    spool_start(trace->rows, &cursor);
    for (const struct trace_row *row; count < STEPS_SAMPLED && (row = spool_next(&cursor));) {
        if (row->time_s > last_s)
            steps_s[count++] = row->time_s - last_s;
        last_s = row->time_s;
    }
    qsort(steps_s, count, sizeof *steps_s, compare_doubles);
    return count ? steps_s[(count - 1) / 2] : 0;
}

bool trace_is_gap(const struct trace *trace, double step_s)
{
    return step_s > GAP_STEPS * trace->usual_step_s;
}

static void survey_rows(struct reading *reading)
{
    struct trace *trace = &reading->trace;
    trace->usual_step_s = median_step_s(trace);
    double last_s = NAN;
    double maximum_bytes = 0;
    struct spool_cursor cursor;
    spool_start(trace->rows, &cursor);
    for (const struct trace_row *row; (row = spool_next(&cursor));) {
        if (row->time_s == last_s)
            reading_note(reading, ODDITY_DUPLICATE, last_s);
        if (trace_is_gap(trace, row->time_s - last_s)) {
            reading_note(reading, ODDITY_GAP, last_s);
            trace->longest_gap_s = MAX(trace->longest_gap_s, row->time_s - last_s);
        }
        last_s = row->time_s;
        if (isnan(row->used_bytes)) {
            reading_note(reading, ODDITY_MISSING_VALUE, row->time_s);
            continue;
        }
        if (row->used_bytes > row->maximum_bytes)
            reading_note(reading, ODDITY_ABOVE_MAXIMUM, row->time_s);
        if (maximum_bytes > 0 && row->maximum_bytes != maximum_bytes)
            reading_note(reading, ODDITY_MAXIMUM_CHANGED, row->time_s);
        maximum_bytes = row->maximum_bytes;
        trace->highest_bytes = MAX(trace->highest_bytes, MAX(row->used_bytes, maximum_bytes));
    }
}

static void clear_trace(struct trace *trace)
{
    g_free(trace->label);
    g_free(trace->columns);
    g_clear_pointer(&trace->rows, spool_free);
    *trace = (struct trace){};
}

static bool prepare_trace(struct reading *reading, GError **error)
{
    struct trace *trace = &reading->trace;
    if (!spool_seal(trace->rows, error))
        return false;
    /* A recording's rows are in order even where the wall clock was set back. */
    bool may_sort = !reading->options->keep_order && !reading->is_recording;
    bool disordered = trace->oddities[ODDITY_DISORDER].count > 0;
    if (disordered && may_sort && !spool_sort_by_time(trace->rows, error))
        return false;
    trace->in_time_order = !disordered || may_sort;
    survey_rows(reading);
    return !reading->may_hide_vms || mixing_check_times(trace, error);
}

bool reading_finish(struct reading *reading, GError **error)
{
    const struct trace_receiver *receiver = reading->receiver;
    bool done = true;
    if (reading->trace.value_count > 0) {
        done = prepare_trace(reading, error) &&
               receiver->take(receiver->context, &reading->trace, error);
        reading->finished_count++;
    }
    clear_trace(&reading->trace);
    return done;
}

/* Output of other tools that is not read, and what to export in its place. */
static bool refuse_other_formats(const struct input *input, GError **error)
{
    static const char *const formats[][2] = {
        {"kbmemfree +kb|%user +%nice|^\\s*{\\s*\"sysstat\"|<sysstat",
         "is a report of sar or sadf in a form that is not read; export it with "
         "`sadf -d FILE -- -r ALL`"},
        {"^\\s*{\\s*\"?(about\\W+RRDtool|meta\\W[^}]*legend)|<xport>|<rrd>|^ +\\w.*\\n\\n *\\d+: ",
         "is rrdtool's output; save it as CSV with a column of times, or for a Proxmox VM run "
         "`" PROXMOX_EXPORT "`"},
        {"^\u250c", "is a table drawn for a terminal; add --output-format json to pvesh"},
    };
    g_autofree char *head = g_strndup(input->at, MIN((size_t)(input->end - input->at), HEAD_BYTES));
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        if (g_regex_match_simple(formats[i][0], head, G_REGEX_RAW, 0))
            return input_fail(error, "%s", formats[i][1]);
    return true;
}

static bool read_file(struct reading *reading, const char *path, GError **error)
{
    g_autoptr(Input) input = input_open(path, error);
    if (!input)
        return false;
    reading->input = input;
    uint64_t number;
    g_autofree char *stem = recording_split_path(path, &number);
    reading->is_recording = stem != nullptr;
    if (reading->is_recording && !memchr(input->at, '\n', (size_t)(input->end - input->at)))
        return true; /* cut off before its first row */
    if (!refuse_other_formats(input, error))
        return false;
    if (json_trace_detect(input))
        return json_trace_read(reading, error);
    char separator = sadf_detect(input);
    return separator ? sadf_read(reading, separator, error) : csv_read(reading, error);
}

bool trace_read(const char *const *paths, const struct trace_options *options,
                const struct trace_receiver *receiver, GError **error)
{
    struct reading reading = {.options = options, .receiver = receiver};
    /* A running daemon may have deleted a recording's oldest files since they were listed. */
    while (paths[1] && !g_file_test(*paths, G_FILE_TEST_EXISTS))
        paths++;
    bool done = read_file(&reading, *paths, error);
    while (done && paths[1])
        done = read_file(&reading, *++paths, error);
    done = done && reading_finish(&reading, error);
    clear_trace(&reading.trace);

    if (done && reading.finished_count == 0 && options->vm)
        done = input_fail(error, "has no rows for the VM \"%s\"", options->vm);
    else if (done && reading.finished_count == 0)
        done = input_fail(error, "has no rows of data: none gives both a use and a maximum");
    if (!done) {
        g_autofree char *name = printable_text(*paths);
        g_prefix_error(error, "%s: ", name);
    }
    return done;
}
