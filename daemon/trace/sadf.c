/* sysstat's memory report, as `sadf -d FILE -- -r` prints it. Use is the total less what is
 * available, as in the daemon; sysstat's own kbmemused has meant three different things. */
#include "trace/reader.h"

#include "control/units.h"

#include <math.h>
#include <string.h>

#define SEPARATORS ";,\t"    /* the last two once it has been through a spreadsheet */
#define HEADER_REACH_ROWS 20 /* restart marks and comments may come first */
#define PERCENT_ROUNDING 0.005
#define STEADY_TOTAL_SHARE 0.01 /* a smaller change is rounding, not hotplug */

enum field {
    HOST,
    INTERVAL,
    TIME,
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
    "hostname", "interval",  "timestamp", "kbmemfree", "kbmemused",
    "%memused", "kbbuffers", "kbcached",  "kbavail",   "kbslab"};

struct sadf_reader {
    struct reading *reading;
    struct records row;
    size_t columns[FIELD_COUNT];
    size_t width; /* 0 outside a memory section */
    bool saw_memory;
    double total_kib;
};

static size_t find_field(const struct records *header, enum field field)
{
    for (size_t i = 0; i < header->cell_count; i++) {
        const char *name = records_cell(header, i);
        if (g_ascii_strcasecmp(name + strspn(name, "# "), field_names[field]) == 0)
            return i;
    }
    return NO_COLUMN;
}

static bool is_header(const struct records *row)
{
    return find_field(row, HOST) != NO_COLUMN && find_field(row, INTERVAL) != NO_COLUMN &&
           find_field(row, TIME) != NO_COLUMN;
}

char sadf_detect(const struct input *input)
{
    for (const char *separator = SEPARATORS; *separator; separator++) {
        struct input preview = input_preview(input);
        g_auto(Records) row;
        records_init(&row, &preview, *separator);
        for (int count = 0; count < HEADER_REACH_ROWS && records_next(&row, nullptr); count++)
            if (is_header(&row) &&
                (*records_cell(&row, 0) == '#' || find_field(&row, USED) != NO_COLUMN))
                return *separator;
    }
    return '\0';
}

static const char *field_text(const struct sadf_reader *reader, enum field field)
{
    return records_cell(&reader->row, reader->columns[field]);
}

static void read_header(struct sadf_reader *reader)
{
    reader->width = reader->row.cell_count;
    for (enum field field = 0; field < FIELD_COUNT; field++) {
        reader->columns[field] = find_field(&reader->row, field);
        if (field < AVAILABLE && reader->columns[field] == NO_COLUMN)
            reader->width = 0;
    }
    if (reader->width == 0)
        return;
    reader->saw_memory = true;
    g_free(reader->reading->trace.columns);
    reader->reading->trace.columns = g_strdup_printf(
        "time \"timestamp\", VM \"hostname\", available %s, total from \"kbmemused\" and "
        "\"%%memused\"",
        reader->columns[AVAILABLE] != NO_COLUMN ? "\"kbavail\""
                                                : "\"kbmemfree\" + \"kbbuffers\" + \"kbcached\"");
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

/* The mark follows the locale. Only the percentage has decimals; elsewhere it groups thousands. */
static bool parse_field(enum field field, const char *text, struct number *ret_number)
{
    bool has_comma = strchr(text, ',') != nullptr;
    if (field == USED_PERCENT)
        return number_parse(text, has_comma ? ',' : '.', ret_number) &&
               (!*ret_number->unit || *ret_number->unit == '%');
    return number_parse(text, has_comma ? '.' : ',', ret_number) && !*ret_number->unit;
}

static bool read_values(const struct sadf_reader *reader, double *ret_values, GError **error)
{
    for (enum field field = FREE; field < FIELD_COUNT; field++) {
        const char *text = field_text(reader, field);
        struct number number = {0, ""};
        if (reader->columns[field] != NO_COLUMN &&
            (!parse_field(field, text, &number) || reading_check_use(number.value * (double)KIB)))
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
    const char *text = field_text(reader, TIME);
    enum date_order order = reader->reading->options->style.date_order;
    struct number number;
    if (number_parse(text, '.', &number)) {
        *ret_time_s = timestamp_from_count(number.value, TIME_UNIT_BY_SIZE);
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
    if (!reading_select(reading, field_text(reader, HOST), &wanted, error))
        return false;
    if (!wanted)
        return true;

    double values[FIELD_COUNT] = {};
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

bool sadf_read(struct reading *reading, char separator, GError **error)
{
    if (!reading_refuse_table_options(reading, "sadf's output", false, error))
        return false;
    struct sadf_reader reader = {.reading = reading};
    records_init(&reader.row, reading->input, separator);
    GError *fault = nullptr;
    while (!fault && records_next(&reader.row, &fault)) {
        bool is_mark = strcmp(field_text(&reader, INTERVAL), "-1") == 0; /* a restart or comment */
        if (is_header(&reader.row))
            read_header(&reader);
        else if (reader.width > 0 && !is_mark && *records_cell(&reader.row, 0) != '#')
            read_row(&reader, &fault);
    }
    records_clear(&reader.row);
    if (!fault && !reader.saw_memory)
        input_fail(&fault, "has no memory figures; make it with `sadf -d FILE -- -r ALL`");
    if (fault)
        g_propagate_error(error, fault);
    return !fault;
}
