/* The answer to a Prometheus range query. Each series in it is a trace. */
#include "trace/json_walk.h"
#include "trace/reader.h"

#include <math.h>
#include <string.h>

#define DEEPEST_WRAPPING 4 /* {"data": {"result": [{ */

static const char *const vm_labels[] = {"vm", "domain", "name", "id", "instance"};

struct series {
    json_t *metric;
    struct spool *samples; /* in the query's own unit, as the metric may come after them */
};

struct prometheus_reader {
    struct reading *reading;
    struct json_walk walk;
    size_t series_count;
};

bool prometheus_detect(const struct input *input)
{
    const char *at = input->at;
    while (at < input->end && (g_ascii_isspace(*at) || *at == '['))
        at++;
    return at < input->end && *at == '{';
}

static bool parse_sample(const json_t *pair, struct trace_row *ret_sample)
{
    const json_t *time = json_array_get(pair, 0);
    const json_t *value = json_array_get(pair, 1);
    const char *text = json_string_value(value);
    struct number number = {json_number_value(value), ""};
    if (json_is_null(value) || (text && (number_is_missing(text) || strstr(text, "Inf"))))
        number.value = NAN;
    else if (text ? !number_parse(text, '.', &number) || *number.unit : !json_is_number(value))
        return false;
    *ret_sample = (struct trace_row){
        timestamp_from_count(json_number_value(time), TIME_UNIT_BY_SIZE), number.value, 0};
    return json_is_number(time);
}

static void read_samples(struct json_walk *walk, struct series *series)
{
    if (!series->samples)
        series->samples = spool_new(&walk->error);
    for (size_t count = 0; json_walk_next(walk, "[]", &count);) {
        g_autoptr(json_t) pair = json_walk_value(walk);
        struct trace_row sample;
        if (pair && parse_sample(pair, &sample))
            spool_append(series->samples, &sample);
        else if (pair)
            input_fail(&walk->error, "line %zu: sample %zu is not [time, \"number\"]", walk->line,
                       count);
    }
}

static const char *label(const struct series *series, const char *name)
{
    return json_string_value(json_object_get(series->metric, name));
}

static bool is_selected(const struct series *series, const char *vm)
{
    const char *key;
    json_t *value;
    json_object_foreach(series->metric, key, value)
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

static bool add_samples(struct reading *reading, const struct series *series, GError **error)
{
    const struct trace_options *options = reading->options;
    const char *metric = label(series, "__name__") ? label(series, "__name__") : "";
    double unit =
        options->unit_bytes != 0 ? options->unit_bytes : unit_bytes_in_name(metric, options->si);
    if (unit == UNIT_PERCENT)
        unit = options->maximum_bytes / 100;
    else if (unit == 0)
        unit = 1;
    /* Not plain "available": that is libvirt's word for the guest's total. */
    bool available = strstr(metric, "MemAvailable") || strstr(metric, "_usable");
    reading->trace.from_available = available;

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

static bool take_series(struct prometheus_reader *reader, const struct series *series,
                        GError **error)
{
    struct reading *reading = reader->reading;
    reader->series_count++;
    if (reading->options->vm && !is_selected(series, reading->options->vm))
        return true;
    if (reading->options->maximum_bytes == 0)
        return input_fail(error, "a Prometheus series does not hold the VM's size; give it, as in "
                                 "--max 8G");
    reading->trace.label = series_name(series, reader->series_count);
    return spool_seal(series->samples, error) && add_samples(reading, series, error) &&
           reading_finish(reading, error);
}

static void read_small_member(struct json_walk *walk, const char *key, struct series *series)
{
    g_autoptr(json_t) value = json_walk_value(walk);
    if (!value)
        return;
    if (strcmp(key, "metric") == 0 && !series->metric)
        series->metric = g_steal_pointer(&value);
    else if (strcmp(key, "error") == 0 && json_is_string(value))
        input_fail(&walk->error, "the query failed: %.200s", json_string_value(value));
    else if (strcmp(key, "value") == 0)
        input_fail(&walk->error, "holds one instant; ask /api/v1/query_range for a range");
}

/* The series may stand in a whole answer, in its "data", or in a bare list, as promtool's do. */
// NOLINTNEXTLINE(misc-no-recursion): bounded by DEEPEST_WRAPPING
static void read_container(struct prometheus_reader *reader, int depth)
{
    struct json_walk *walk = &reader->walk;
    if (depth > DEEPEST_WRAPPING) {
        input_fail(&walk->error, "line %zu: this is not a range query's answer", walk->line);
        return;
    }
    if (json_walk_peek(walk) == '[') {
        for (size_t count = 0; json_walk_next(walk, "[]", &count);)
            read_container(reader, depth + 1);
        return;
    }
    struct series series = {0};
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
    if (series.samples && !walk->error)
        take_series(reader, &series, &walk->error);
    json_decref(series.metric);
    g_clear_pointer(&series.samples, spool_free);
}

bool prometheus_read(struct reading *reading, GError **error)
{
    struct prometheus_reader reader = {.reading = reading,
                                       .walk = {.input = reading->input, .line = 1}};
    while (json_walk_peek(&reader.walk))
        read_container(&reader, 1);
    if (!reader.walk.error && reader.series_count == 0)
        input_fail(&reader.walk.error, "holds no series of a Prometheus range query");
    if (reader.walk.error)
        g_propagate_error(error, reader.walk.error);
    return !reader.walk.error;
}
