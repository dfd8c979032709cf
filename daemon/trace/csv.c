/* Traces in a table: aerostat's own, and exports of spreadsheets and dashboards. */
#include "trace/mixing.h"
#include "trace/reader.h"

#include <math.h>
#include <string.h>

struct csv_reader {
    struct reading *reading;
    struct table *table;
    struct csv_columns columns;
    struct mixing_check mixing;
    bool may_be_mixed;
    bool saw_bare_size;
};

/* Leaves `*bytes` as it is if no column has the role. A share is taken of `whole_bytes`. */
static bool read_size(struct csv_reader *reader, enum name_role role, double whole_bytes,
                      double *bytes, GError **error)
{
    size_t column = reader->columns.index[role];
    struct number number;
    if (column == NO_COLUMN)
        return true;
    if (column >= reader->table->row.width)
        return table_fail_width(reader->table, error);
    if (!table_number(reader->table, column, &number, error))
        return false;
    reader->saw_bare_size |= !*number.unit && !isnan(number.value);
    double unit = *number.unit ? unit_bytes(number.unit, reader->reading->options->si)
                               : reader->columns.unit_bytes[role];
    if (unit == 0 && *number.unit)
        return table_fail(reader->table, column, "is not a size", error);
    if (unit == 0 && !isnan(number.value) && number.value != 0)
        return table_fail(reader->table, column,
                          "has no unit; add --unit with bytes, KiB, MiB, GiB, percent or fraction",
                          error);
    *bytes = number.value * unit_size_bytes(unit, whole_bytes);
    const char *complaint =
        role == ROLE_AMOUNT ? reading_check_use(*bytes) : reading_check_maximum(*bytes);
    return !complaint || table_fail(reader->table, column, complaint, error);
}

static bool read_row(struct csv_reader *reader, struct trace_row *row, GError **error)
{
    const struct csv_columns *columns = &reader->columns;
    double given_bytes = reader->reading->options->maximum_bytes;
    double total_bytes = given_bytes;
    if (!table_time(reader->table, columns->index[ROLE_TIME], columns->clock, &row->time_s,
                    error) ||
        !read_size(reader, ROLE_MAXIMUM, NAN, &total_bytes, error))
        return false;
    row->maximum_bytes = given_bytes > 0 ? given_bytes : total_bytes;
    if (!(total_bytes > 0))
        total_bytes = given_bytes > 0 ? given_bytes : reader->reading->trace.last.maximum_bytes;

    if (!read_size(reader, ROLE_CURRENT, NAN, &total_bytes, error) ||
        !read_size(reader, ROLE_AMOUNT, total_bytes, &row->used_bytes, error))
        return false;
    if (columns->amount_is_available)
        row->used_bytes = total_bytes > 0 ? total_bytes - row->used_bytes : NAN;
    return !(row->used_bytes < 0) ||
           table_fail(reader->table, columns->index[ROLE_AMOUNT], "is more than the VM has", error);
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
    const char *maximum = records_cell(row, reader->columns.index[ROLE_MAXIMUM]);
    return row->width < reader->table->column_count ||
           (strlen(maximum) < last_maximum->len && g_str_has_prefix(last_maximum->str, maximum));
}

static bool add_row(struct csv_reader *reader, GError **error)
{
    struct reading *reading = reader->reading;
    size_t vm = reader->columns.index[ROLE_VM];
    bool wanted = true;
    if (vm != NO_COLUMN &&
        !reading_select(reading, records_cell(&reader->table->row, vm), &wanted, error))
        return false;
    struct trace_row row = {};
    return !wanted || (read_row(reader, &row, error) &&
                       (!reader->may_be_mixed ||
                        mixing_check_row(&reader->mixing, &reading->trace, row.time_s, error)) &&
                       reading_add(reading, row, error));
}

/* Starts with the row at which the table stands. */
static bool read_rows(struct csv_reader *reader, GError **error)
{
    struct reading *reading = reader->reading;
    g_autoptr(GString) last_maximum = g_string_new(nullptr);
    GError *fault = nullptr;
    do {
        if (is_torn(reader, last_maximum)) {
            reading_note(reading, ODDITY_TORN_ROW, reading->trace.last.time_s);
            break;
        }
        g_string_assign(last_maximum,
                        records_cell(&reader->table->row, reader->columns.index[ROLE_MAXIMUM]));
    } while (add_row(reader, &fault) && table_next(reader->table, &fault));
    if (fault)
        g_propagate_error(error, fault);
    return !fault;
}

static bool check_whole(const struct csv_reader *reader, GError **error)
{
    const struct trace_options *options = reader->reading->options;
    const struct trace *trace = &reader->reading->trace;
    if (options->vm && trace->row_count == 0)
        return input_fail(error,
                          "has no rows for the VM \"%s\" in column \"%.60s\"; --vm-column names "
                          "another",
                          options->vm, reader->table->names[reader->columns.index[ROLE_VM]]);
    if (options->unit_bytes != 0 && trace->value_count > 0 && !reader->saw_bare_size)
        return input_fail(error, "--unit does not apply, as each size has its own");
    return !reader->may_be_mixed || mixing_check_end(&reader->mixing, trace, error);
}

static void describe_trace(const struct csv_reader *reader)
{
    struct trace *trace = &reader->reading->trace;
    for (size_t i = 0; i < reader->table->summary_rows; i++)
        reading_note(reader->reading, ODDITY_SUMMARY_ROW, trace->last.time_s);
    trace->assumed_time_unit = reader->table->assumed_time_unit;
    trace->from_available = reader->columns.amount_is_available;
    trace->use_includes_cache = reader->columns.use_includes_cache;
    g_free(trace->columns);
    trace->columns =
        csv_columns_describe(&reader->columns, reader->table, reader->reading->options);
}

bool csv_read(struct reading *reading, GError **error)
{
    const struct trace_options *options = reading->options;
    g_autoptr(Table) table = table_open(reading->input, &options->style, error);
    if (!table)
        return false;
    GError *fault = nullptr;
    bool has_rows = table_next(table, &fault);
    if (fault) {
        g_propagate_error(error, fault);
        return false;
    }

    struct csv_reader reader = {.reading = reading,
                                .table = table,
                                .may_be_mixed = g_strcmp0(options->vm_column, NO_VM_COLUMN) != 0};
    if (!csv_columns_find(table, options, &reader.columns, error))
        return false;
    if (!has_rows)
        return true;
    mixing_check_init(&reader.mixing, table, &reader.columns);
    bool done = read_rows(&reader, error) && check_whole(&reader, error);
    reading->may_hide_vms = reader.may_be_mixed && reader.mixing.has_unused_columns;
    mixing_check_clear(&reader.mixing);
    describe_trace(&reader);
    return done;
}
