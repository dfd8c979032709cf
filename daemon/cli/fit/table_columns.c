#include "cli/fit/table_columns.h"

#include "cli/fit/problem.h"
#include "control/units.h"
#include "text/text.h"

#include <math.h>
#include <string.h>

#define LONGEST_LABEL 256

/* Sizes are brought to one unit, since dashboards print "900 MiB" above "1.1 GiB". */
static struct number in_common_unit(struct number number)
{
    double bytes = *number.unit ? unit_bytes(number.unit, false) : 0;
    return bytes > 0 ? (struct number){number.value * (bytes / MIB), "MiB"} : number;
}

static enum column_kind read_cell(struct table *table, size_t index, struct column *column,
                                  double *ret_value)
{
    const char *text = records_cell(&table->row, index);
    GError **fault = column->fault ? nullptr : &column->fault;
    if (number_is_missing(text))
        return COLUMN_EMPTY;

    if (!number_is_valid(text)) {
        if (!timestamp_is_valid(text)) {
            table_fail(table, index,
                       column->counts[COLUMN_DATES] ? "is not a date" : "is not a number", fault);
            return COLUMN_TEXT;
        }
        if (column->counts[COLUMN_NUMBERS] > 0)
            table_fail(table, index, "is a date among numbers", fault);
        else
            table_time(table, index, NO_COLUMN, ret_value, fault);
        return COLUMN_DATES;
    }

    struct number number;
    if (column->counts[COLUMN_DATES] > 0) {
        table_fail(table, index, "is a number among dates", fault);
    } else if (table_number(table, index, &number, fault)) {
        number = in_common_unit(number);
        if (!column->unit)
            column->unit = g_strdup(number.unit);
        if (strcmp(column->unit, number.unit) != 0 || !isfinite(number.value))
            table_fail(table, index, "has another unit than the rows above", fault);
        else
            *ret_value = number.value;
    }
    return COLUMN_NUMBERS;
}

static void add_cell(struct columns *columns, struct table *table, size_t index)
{
    struct column *column = &columns->at[index];
    double value = NAN;
    enum column_kind kind = read_cell(table, index, column, &value);
    column->counts[kind]++;
    g_array_append_val(column->values, value);
    if (kind != COLUMN_EMPTY && isnan(value)) {
        const char *text = records_cell(&table->row, index);
        g_ptr_array_set_size(column->texts, (gint)columns->row_count);
        g_ptr_array_add(column->texts,
                        g_string_chunk_insert_len(columns->strings, text,
                                                  (gssize)strnlen(text, LONGEST_LABEL)));
    }
}

static void settle_column(struct column *column, const char *name)
{
    for (enum column_kind kind = COLUMN_NUMBERS; kind < COLUMN_KIND_COUNT; kind++)
        if (column->counts[kind] >
            (column->kind == COLUMN_EMPTY ? 0 : column->counts[column->kind]))
            column->kind = kind;

    const char *unit = column->kind == COLUMN_NUMBERS ? column->unit : nullptr;
    if (column->kind == COLUMN_DATES) {
        unit = "s";
        column->origin_s = INFINITY;
        for (guint row = 0; row < column->values->len; row++)
            column->origin_s = fmin(column->origin_s, column_value(column, row));
        for (guint row = 0; row < column->values->len; row++)
            g_array_index(column->values, double, row) -= column->origin_s;
    }
    g_autofree char *full = unit && *unit ? g_strdup_printf("%s (%s)", name, unit) : g_strdup(name);
    column->name = printable_text(full);
}

bool columns_load(struct columns *columns, struct table *table, GError **error)
{
    *columns = (struct columns){.at = g_new0(struct column, table->column_count),
                                .count = table->column_count,
                                .lines = g_array_new(FALSE, FALSE, sizeof(size_t)),
                                .strings = g_string_chunk_new(LONGEST_LABEL)};
    for (size_t i = 0; i < columns->count; i++) {
        columns->at[i].values = g_array_new(FALSE, FALSE, sizeof(double));
        columns->at[i].texts = g_ptr_array_new();
    }
    GError *fault = nullptr;
    for (; table_next(table, &fault); columns->row_count++) {
        if (columns->row_count == PROBLEM_MAX_ROWS ||
            (columns->row_count + 1) * columns->count > PROBLEM_MAX_CELLS)
            return input_fail(error, "is too large: the limits are %d rows and %d cells",
                              PROBLEM_MAX_ROWS, PROBLEM_MAX_CELLS);
        g_array_append_val(columns->lines, table->row.line);
        for (size_t i = 0; i < columns->count; i++)
            add_cell(columns, table, i);
    }
    if (fault) {
        g_propagate_error(error, fault);
        return false;
    }
    for (size_t i = 0; i < columns->count; i++)
        settle_column(&columns->at[i], table->names[i]);
    columns->summary_rows = table->summary_rows;
    const char *hint = columns->count == 1 ? "; columns need commas, semicolons or tabs" : "";
    return columns->row_count > 0 || input_fail(error, "has no rows of data%s", hint);
}

void columns_clear(struct columns *columns)
{
    for (size_t i = 0; i < columns->count; i++) {
        struct column *column = &columns->at[i];
        g_free(column->name);
        g_array_unref(column->values);
        g_ptr_array_unref(column->texts);
        g_free(column->unit);
        g_clear_error(&column->fault);
    }
    g_free(columns->at);
    g_clear_pointer(&columns->lines, g_array_unref);
    g_clear_pointer(&columns->strings, g_string_chunk_free);
}

char *column_label(const struct column *column, size_t row)
{
    if (row < column->texts->len && column->texts->pdata[row])
        return printable_text(column->texts->pdata[row]);
    double value = column_value(column, row);
    return isnan(value) ? nullptr : g_strdup_printf("%.15g", value);
}

bool column_parse(const struct column *column, const char *text, enum date_order order,
                  double *ret_value)
{
    struct number number;
    if (number_parse(text, '.', &number)) {
        number = in_common_unit(number);
        *ret_value = number.value;
        return isfinite(number.value) &&
               (!*number.unit || g_strcmp0(number.unit, column->unit) == 0);
    }
    if (column->kind != COLUMN_DATES ||
        timestamp_parse(text, &order, ret_value) < TIMESTAMP_TIME_OF_DAY)
        return false;
    *ret_value -= column->origin_s;
    return true;
}
