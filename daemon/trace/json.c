/* Traces in JSON: the answer to a Prometheus range query, in which each series is a trace, and
 * a Proxmox VM's rrddata, which is a list of rows. */
#include "trace/json_walk.h"
#include "trace/known_names.h"
#include "trace/reader.h"

#include <math.h>
#include <string.h>

#define DEEPEST_WRAPPING 4 /* {"data": {"result": [{ */

/* A use that never reaches this part of the maximum is not in bytes: KiB reach 1/1024 at most. */
#define LEAST_PEAK_SHARE (1.0 / 512)

/* As a column's name, it stands for any series. */
#define ANY_METRIC "value"

#define UNKNOWN_JSON \
    "this is not a range query's answer from Prometheus, nor Proxmox's rrddata; save it as CSV"

static const char *const vm_labels[] = {"vm", "domain", "name", "id", "instance"};

struct series {
    json_t *members;       /* all but the samples */
    struct spool *samples; /* in the query's own unit, as the metric may come after them */
    double highest;
};

struct json_reader {
    struct reading *reading;
    struct json_walk walk;
    size_t series_count;
    bool saw_metric; /* one that the options ask for, if they do */
    bool saw_proxmox_row;
};

bool json_trace_detect(const struct input *input)
{
    const char *at = input->at;
    while (at < input->end && (g_ascii_isspace(*at) || *at == '['))
        at++;
    return at < input->end && *at == '{';
}

/* A number, also in quotes. One that is absent or infinite is NAN. */
static bool parse_value(const json_t *value, double *ret_value)
{
    const char *text = json_string_value(value);
    struct number number = {json_number_value(value), ""};
    if (!value || json_is_null(value) || (text && (number_is_missing(text) || strstr(text, "Inf"))))
        number.value = NAN;
    else if (text ? !number_parse(text, '.', &number) || *number.unit : !json_is_number(value))
        return false;
    *ret_value = number.value;
    return true;
}

static bool parse_sample(const json_t *time, const json_t *value, struct trace_row *ret_sample)
{
    *ret_sample = (struct trace_row){
        .time_s = timestamp_from_count(json_number_value(time), TIME_UNIT_BY_SIZE)};
    return json_is_number(time) && parse_value(value, &ret_sample->used_bytes);
}

static void read_samples(struct json_walk *walk, struct series *series)
{
    if (!series->samples)
        series->samples = spool_new(&walk->error);
    for (size_t count = 0; json_walk_next(walk, "[]", &count);) {
        g_autoptr(json_t) pair = json_walk_value(walk);
        struct trace_row sample;
        if (json_array_size(pair) >= 2 &&
            parse_sample(json_array_get(pair, 0), json_array_get(pair, 1), &sample)) {
            spool_append(series->samples, &sample);
            series->highest = fmax(series->highest, sample.used_bytes);
        } else if (pair) {
            input_fail(&walk->error, "line %zu: sample %zu is not [time, \"number\"]", walk->line,
                       count);
        }
    }
}

static const char *label(const struct series *series, const char *name)
{
    return json_string_value(json_object_get(json_object_get(series->members, "metric"), name));
}

static bool is_selected(const struct series *series, const char *vm)
{
    const char *key;
    json_t *value;
    json_t *metric = json_object_get(series->members, "metric");
    json_object_foreach(metric, key, value)
    {
        if (g_strcmp0(json_string_value(value), vm) == 0)
            return true;
    }
    return false;
}

static char *series_name(const struct series *series, size_t place)
{
    for (size_t i = 0; i < G_N_ELEMENTS(vm_labels); i++)
        if (label(series, vm_labels[i]))
            return g_strdup(label(series, vm_labels[i]));
    return g_strdup_printf("series %zu", place);
}

/* A series without a name is a query's result, and counts as use. */
static bool find_meaning(struct reading *reading, const char *metric, GError **error)
{
    const struct trace_options *options = reading->options;
    const struct known_name *known = known_name_find(metric);
    struct trace *trace = &reading->trace;
    if (options->used_column || options->available_column || strcmp(metric, ANY_METRIC) == 0)
        trace->from_available = options->available_column != nullptr;
    else if (known && known->role == ROLE_AMOUNT)
        trace->from_available = known->is_available;
    else
        return input_fail(error,
                          "cannot tell what the metric \"%.100s\" holds; name the one to read "
                          "with --used-column or --available-column",
                          metric);
    trace->use_includes_cache = known && known->use_includes_cache;
    trace->columns = g_strdup_printf("%s \"%.100s\", maximum from --max",
                                     trace->from_available ? "available" : "use", metric);
    return true;
}

static bool add_samples(struct reading *reading, const struct series *series, const char *metric,
                        GError **error)
{
    const struct trace_options *options = reading->options;
    double unit =
        options->unit_bytes != 0 ? options->unit_bytes : unit_bytes_in_name(metric, options->si);
    if (unit == 0 && series->highest > 0 &&
        series->highest < LEAST_PEAK_SHARE * options->maximum_bytes)
        return input_fail(error,
                          "its values reach only %g, which is little for bytes; add --unit with "
                          "bytes, KiB, MiB, GiB, percent or fraction",
                          series->highest);
    unit = unit == 0 ? 1 : unit_size_bytes(unit, options->maximum_bytes);
    bool available = reading->trace.from_available;

    struct spool_cursor cursor;
    spool_start(series->samples, &cursor);
    for (const struct trace_row *sample; (sample = spool_next(&cursor));) {
        double bytes = sample->used_bytes * unit;
        const char *complaint = reading_check_use(bytes);
        if (!complaint && available && bytes > options->maximum_bytes)
            complaint = "is more than --max";
        if (complaint)
            return input_fail(error, "the value %g at time %.15g %s", sample->used_bytes,
                              sample->time_s, complaint);
        struct trace_row row = {sample->time_s, available ? options->maximum_bytes - bytes : bytes,
                                options->maximum_bytes};
        if (!reading_add(reading, row, error))
            return false;
    }
    return true;
}

static bool take_series(struct json_reader *reader, const struct series *series, GError **error)
{
    struct reading *reading = reader->reading;
    const struct trace_options *options = reading->options;
    const char *metric = label(series, "__name__") ? label(series, "__name__") : ANY_METRIC;
    const char *wanted = options->used_column ? options->used_column : options->available_column;
    reader->series_count++;
    if (wanted && strcmp(wanted, ANY_METRIC) != 0 && strcmp(wanted, metric) != 0)
        return true;
    reader->saw_metric = true;
    if (options->vm && !is_selected(series, options->vm))
        return true;
    if (!reading_refuse_table_options(reading, "a Prometheus series", true, error))
        return false;
    if (options->maximum_bytes == 0)
        return input_fail(error, "a Prometheus series does not hold the VM's size; give it, as in "
                                 "--max 8G");
    if (!reading_finish(reading, error))
        return false;
    reading->trace.label = series_name(series, reader->series_count);
    return find_meaning(reading, metric, error) && spool_seal(series->samples, error) &&
           add_samples(reading, series, metric, error) && reading_finish(reading, error);
}

/* Sizes are in bytes. While the VM is off, Proxmox leaves "mem" out or gives 0. */
static bool take_proxmox_row(struct json_reader *reader, const json_t *members, GError **error)
{
    struct reading *reading = reader->reading;
    struct trace_row row;
    if (!parse_sample(json_object_get(members, "time"), json_object_get(members, "mem"), &row) ||
        !parse_value(json_object_get(members, "maxmem"), &row.maximum_bytes) ||
        reading_check_use(row.used_bytes) || reading_check_maximum(row.maximum_bytes))
        return input_fail(error,
                          "line %zu: \"time\", \"mem\" and \"maxmem\" are not seconds and "
                          "bytes, as in Proxmox's rrddata",
                          reader->walk.line);
    if (!reading_refuse_table_options(reading, "Proxmox's rrddata", false, error))
        return false;
    if (reading->options->vm)
        return input_fail(error, "--vm does not apply to Proxmox's rrddata, which is of one VM");

    double given_bytes = reading->options->maximum_bytes;
    if (!reading->trace.columns)
        reading->trace.columns =
            g_strconcat("time \"time\", use \"mem\", maximum ",
                        given_bytes > 0 ? "from --max" : "\"maxmem\"", nullptr);
    reading->trace.use_includes_cache = reader->saw_proxmox_row = true;
    row.maximum_bytes = given_bytes > 0 ? given_bytes : row.maximum_bytes;
    row.used_bytes = row.used_bytes > 0 ? row.used_bytes : NAN;
    return reading_add(reading, row, error);
}

static void take_object(struct json_reader *reader, const struct series *object)
{
    GError **error = &reader->walk.error;
    const json_t *members = object->members;
    const char *failure = json_string_value(json_object_get(members, "error"));
    if (failure)
        input_fail(error, "the query failed: %.200s", failure);
    else if (object->samples)
        take_series(reader, object, error);
    else if (json_is_array(json_object_get(members, "value")))
        input_fail(error, "holds one instant; ask /api/v1/query_range for a range");
    else if (json_object_get(members, "memtotal"))
        input_fail(error, "is a Proxmox node's history; for a VM's, run `" PROXMOX_EXPORT "`");
    else if (json_object_get(members, "time") && json_object_get(members, "maxmem"))
        take_proxmox_row(reader, members, error);
}

static void read_small_member(struct json_walk *walk, const char *key, struct series *object)
{
    static const char *const kept[] = {"metric", "error",  "value",    "time",
                                       "mem",    "maxmem", "memtotal", nullptr};
    g_autoptr(json_t) value = json_walk_value(walk);
    if (value && g_strv_contains(kept, key))
        json_object_set(object->members, key, value);
}

/* The series may stand in a whole answer, in its "data", or in a bare list, as promtool's do. */
// NOLINTNEXTLINE(misc-no-recursion): bounded by DEEPEST_WRAPPING
static void read_container(struct json_reader *reader, int depth)
{
    struct json_walk *walk = &reader->walk;
    if (depth > DEEPEST_WRAPPING) {
        input_fail(&walk->error, "line %zu: " UNKNOWN_JSON, walk->line);
        return;
    }
    if (json_walk_peek(walk) == '[') {
        for (size_t count = 0; json_walk_next(walk, "[]", &count);)
            read_container(reader, depth + 1);
        if (!walk->error) /* Each list of Proxmox rows is a VM of its own. */
            reading_finish(reader->reading, &walk->error);
        return;
    }
    if (!strchr("{", json_walk_peek(walk))) {
        input_fail(&walk->error, "line %zu: " UNKNOWN_JSON, walk->line);
        return;
    }
    struct series series = {.members = json_object()};
    for (size_t count = 0; json_walk_next(walk, "{}", &count);) {
        g_autoptr(json_t) name = json_walk_key(walk);
        const char *key = json_string_value(name);
        if (!key)
            break;
        if (strcmp(key, "data") == 0 || strcmp(key, "result") == 0)
            read_container(reader, depth + 1);
        else if (strcmp(key, "values") == 0)
            read_samples(walk, &series);
        else
            read_small_member(walk, key, &series);
    }
    if (!walk->error)
        take_object(reader, &series);
    json_decref(series.members);
    g_clear_pointer(&series.samples, spool_free);
}

bool json_trace_read(struct reading *reading, GError **error)
{
    struct json_reader reader = {.reading = reading, .walk = {.input = reading->input, .line = 1}};
    while (json_walk_peek(&reader.walk))
        read_container(&reader, 1);
    if (!reader.walk.error && reader.series_count == 0 && !reader.saw_proxmox_row)
        input_fail(&reader.walk.error, "holds no series of a Prometheus range query, and no rows "
                                       "of Proxmox's rrddata; save other data as CSV");
    if (!reader.walk.error && reader.series_count > 0 && !reader.saw_metric)
        input_fail(&reader.walk.error,
                   "has no metric of the given name; \"" ANY_METRIC "\" stands for any");
    if (reader.walk.error)
        g_propagate_error(error, reader.walk.error);
    return !reader.walk.error;
}
