/* sysstat's memory report, as `sadf -d FILE -- -r` prints it. Use is the total less what is
 * available, as in the daemon; sysstat's own kbmemused has meant three different things. */
#include "trace/reader.h"

#include "control/units.h"

#include <math.h>
#include <string.h>

#define HEADER_START "# hostname;interval;timestamp;"
#define HEADER_REACH_BYTES 4096 /* restart marks and comments may come first */
#define PERCENT_ROUNDING 0.005
#define STEADY_TOTAL_SHARE 0.01 /* a smaller change is rounding, not hotplug */

enum {
    HOST_CELL,
    INTERVAL_CELL,
    TIME_CELL,
};

enum field {
    FREE,
    USED,
    USED_PERCENT,
    BUFFERS,
    CACHED,
    AVAILABLE, /* From here on, older versions or plain -r lack them. */
    SLAB,
    FIELD_COUNT,
};

static const char *const field_names[FIELD_COUNT] = {
    "kbmemfree", "kbmemused", "%memused", "kbbuffers", "kbcached", "kbavail", "kbslab"};

struct sadf_reader {
    struct reading *reading;
    struct records row;
    size_t columns[FIELD_COUNT];
    size_t width; /* 0 outside a memory section */
    bool saw_memory;
    double total_kib;
};

bool sadf_detect(const struct input *input)
{
    size_t length = MIN((size_t)(input->end - input->at), HEADER_REACH_BYTES);
    return memmem(input->at, length, HEADER_START, strlen(HEADER_START)) != NULL;
}

static void read_header(struct sadf_reader *reader)
{
    reader->width = reader->row.cell_count;
    for (size_t field = 0; field < FIELD_COUNT; field++) {
        reader->columns[field] = NO_COLUMN;
        for (size_t i = 0; i < reader->row.cell_count; i++)
            if (g_ascii_strcasecmp(records_cell(&reader->row, i), field_names[field]) == 0)
                reader->columns[field] = i;
        if (field < AVAILABLE && reader->columns[field] == NO_COLUMN)
            reader->width = 0;
    }
    reader->saw_memory |= reader->width > 0;
}

/* The report has no total. %memused bounds it, and the parts' sum is exact where it fits those. */
static void update_total(struct sadf_reader *reader, const double *values)
{
    double used = 100 * values[USED];
    double percent = values[USED_PERCENT];
    double low = used / (percent + PERCENT_ROUNDING);
    double high = percent > PERCENT_ROUNDING ? used / (percent - PERCENT_ROUNDING) : INFINITY;
    if (reader->total_kib > 0 && reader->total_kib >= low * (1 - STEADY_TOTAL_SHARE) &&
        reader->total_kib <= high * (1 + STEADY_TOTAL_SHARE))
        return;

    const double sums[] = {
        values[FREE] + values[USED] + values[BUFFERS] + values[CACHED] + values[SLAB],
        values[AVAILABLE] + values[USED],
        values[FREE] + values[USED],
    };
    for (size_t i = 0; i < G_N_ELEMENTS(sums); i++)
        if (sums[i] >= low && sums[i] <= high) {
            reader->total_kib = sums[i];
            return;
        }
    reader->total_kib = isfinite(high) ? round(used / percent) : sums[0];
}

static bool read_values(const struct sadf_reader *reader, double *ret_values, GError **error)
{
    for (size_t field = 0; field < FIELD_COUNT; field++) {
        const char *text = records_cell(&reader->row, reader->columns[field]);
        struct number number = {0, ""};
        if (reader->columns[field] != NO_COLUMN &&
            (!number_parse(text, strchr(text, ',') ? ',' : '.', &number) || *number.unit ||
             reading_check_use(number.value * (double)KIB)))
            return input_fail(error, "line %zu: \"%.60s\" is no value for %s", reader->row.line,
                              text, field_names[field]);
        ret_values[field] = number.value;
    }
    if (reader->columns[AVAILABLE] == NO_COLUMN)
        ret_values[AVAILABLE] = ret_values[FREE] + ret_values[BUFFERS] + ret_values[CACHED];
    return true;
}

static bool read_time(const struct sadf_reader *reader, double *ret_time_s, GError **error)
{
    const char *text = records_cell(&reader->row, TIME_CELL);
    enum date_order order = reader->reading->options->style.date_order;
    struct number number;
    if (number_parse(text, '.', &number)) {
        *ret_time_s = timestamp_from_count(number.value);
        return true;
    }
    return timestamp_parse(text, &order, ret_time_s) == TIMESTAMP_DATE ||
           input_fail(error, "line %zu: \"%.60s\" is not a time", reader->row.line, text);
}

static bool read_row(struct sadf_reader *reader, GError **error)
{
    struct reading *reading = reader->reading;
    const struct records *cells = &reader->row;
    if (cells->cell_count < reader->width && cells->unterminated) {
        reading_note(reading, ODDITY_TORN_ROW, reading->trace.last.time_s);
        return true;
    }
    if (cells->cell_count != reader->width)
        return input_fail(error, "line %zu has %zu cells, but its header has %zu", cells->line,
                          cells->cell_count, reader->width);
    bool wanted;
    if (!reading_select(reading, records_cell(cells, HOST_CELL), &wanted, error))
        return false;
    if (!wanted)
        return true;

    double values[FIELD_COUNT] = {0};
    struct trace_row row;
    if (!read_time(reader, &row.time_s, error) || !read_values(reader, values, error))
        return false;
    update_total(reader, values);
    double total_bytes = reader->total_kib * (double)KIB;
    if (reading_check_maximum(total_bytes))
        return input_fail(error, "line %zu: kbmemused and %%memused give no plausible total",
                          cells->line);
    row.used_bytes = MAX(total_bytes - values[AVAILABLE] * (double)KIB, 0);
    row.maximum_bytes =
        reading->options->maximum_bytes > 0 ? reading->options->maximum_bytes : total_bytes;
    return reading_add(reading, row, error);
}

bool sadf_read(struct reading *reading, GError **error)
{
    struct sadf_reader reader = {.reading = reading};
    records_init(&reader.row, reading->input, ';');
    GError *fault = NULL;
    while (!fault && records_next(&reader.row, &fault)) {
        const char *first = records_cell(&reader.row, HOST_CELL);
        bool is_mark = strcmp(records_cell(&reader.row, INTERVAL_CELL), "-1") == 0; /* a restart */
        if (strcmp(first, "# hostname") == 0)
            read_header(&reader);
        else if (reader.width > 0 && !is_mark && *first != '#')
            read_row(&reader, &fault);
    }
    records_clear(&reader.row);
    if (!fault && !reader.saw_memory)
        input_fail(&fault, "has no memory figures; make it with `sadf -d FILE -- -r ALL`");
    if (fault)
        g_propagate_error(error, fault);
    return !fault;
}
