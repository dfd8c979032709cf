/* Traces in a table: aerostat's own, and exports of spreadsheets and dashboards. */
#include "trace/csv_columns.h"
#include "trace/reader.h"

#include <math.h>
#include <string.h>

struct csv_reader {
    struct reading *reading;
    struct table *table;
    struct csv_columns columns;
};

/* `whole_bytes` is what a percentage is taken of. */
static bool read_size(const struct csv_reader *reader, const struct size_column *column,
                      double whole_bytes, double *ret_bytes, GError **error)
{
    struct number number;
    if (!table_number(reader->table, column->index, &number, error))
        return false;
    double unit =
        *number.unit ? unit_bytes(number.unit, reader->reading->options->si) : column->unit_bytes;
    if (unit == 0 && *number.unit)
        return table_fail(reader->table, column->index, "is not a size", error);
    if (unit == 0 && !isnan(number.value) && number.value != 0)
        return table_fail(reader->table, column->index,
                          "has no unit; add one, as in --unit bytes or --unit MiB", error);
    *ret_bytes = unit == UNIT_PERCENT ? number.value / 100 * whole_bytes : number.value * unit;
    return true;
}

static bool read_row(const struct csv_reader *reader, struct trace_row *row, GError **error)
{
    const struct csv_columns *columns = &reader->columns;
    struct table *table = reader->table;
    double given_bytes = reader->reading->options->maximum_bytes;
    size_t maximum = columns->maximum.index == NO_COLUMN ? 0 : columns->maximum.index;
    if (table->row.width <= MAX(columns->amount.index, maximum))
        return table_fail_width(table, error);
    if (!table_time(table, columns->time, columns->clock, &row->time_s, error))
        return false;

    double total_bytes = given_bytes;
    if (columns->maximum.index != NO_COLUMN) {
        if (!read_size(reader, &columns->maximum, NAN, &total_bytes, error))
            return false;
        const char *complaint = reading_check_maximum(total_bytes);
        if (complaint)
            return table_fail(table, columns->maximum.index, complaint, error);
    }
    row->maximum_bytes = given_bytes > 0 ? given_bytes : total_bytes;
    if (!(total_bytes > 0))
        total_bytes = given_bytes > 0 ? given_bytes : reader->reading->trace.last.maximum_bytes;

    if (!read_size(reader, &columns->amount, total_bytes, &row->used_bytes, error))
        return false;
    const char *complaint = reading_check_use(row->used_bytes);
    if (!complaint && columns->amount_is_available && row->used_bytes > total_bytes)
        complaint = "is more than the VM has";
    if (complaint)
        return table_fail(table, columns->amount.index, complaint, error);
    if (columns->amount_is_available)
        row->used_bytes = total_bytes - row->used_bytes;
    return true;
}

/* A last line with no line break may have been cut short by a crash, or still be on its way. In a
 * recording it always is; elsewhere the signs are a lost cell or a maximum that lost its end. */
static bool is_torn(const struct csv_reader *reader, const GString *last_maximum)
{
    const struct records *row = &reader->table->row;
    if (!row->unterminated)
        return false;
    if (reader->reading->is_recording)
        return true;
    const char *maximum = records_cell(row, reader->columns.maximum.index);
    return row->width < reader->table->column_count ||
           (strlen(maximum) < last_maximum->len && g_str_has_prefix(last_maximum->str, maximum));
}

static bool read_rows(const struct csv_reader *reader, GError **error)
{
    struct reading *reading = reader->reading;
    const struct records *cells = &reader->table->row;
    g_autoptr(GString) last_maximum = g_string_new(NULL);
    GError *fault = NULL;
    while (!fault && table_next(reader->table, &fault)) {
        if (is_torn(reader, last_maximum)) {
            reading_note(reading, ODDITY_TORN_ROW, reading->trace.last.time_s);
            break;
        }
        g_string_assign(last_maximum, records_cell(cells, reader->columns.maximum.index));
        bool wanted = true;
        if (reader->columns.vm != NO_COLUMN &&
            !reading_select(reading, records_cell(cells, reader->columns.vm), &wanted, &fault))
            break;
        struct trace_row row = {0};
        if (wanted && read_row(reader, &row, &fault))
            reading_add(reading, row, &fault);
    }
    for (size_t i = 0; i < reader->table->summary_rows; i++)
        reading_note(reading, ODDITY_SUMMARY_ROW, reading->trace.last.time_s);
    reading->trace.assumed_time_unit = reader->table->assumed_time_unit;
    if (fault)
        g_propagate_error(error, fault);
    return !fault;
}

bool csv_read(struct reading *reading, GError **error)
{
    g_autoptr(Table) table = table_open(reading->input, &reading->options->style, error);
    struct csv_reader reader = {.reading = reading, .table = table};
    if (!table || !csv_columns_find(table, reading->options, &reader.columns, error))
        return false;
    reading->trace.from_available = reader.columns.amount_is_available;
    return read_rows(&reader, error);
}
