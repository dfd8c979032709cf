#include "trace/table.h"

#include "trace/table_layout.h"

#include <math.h>
#include <string.h>

#define COLUMNS_LISTED 12
#define MOST_SUMMARY_ROWS 4
#define DAY_S 86400.0

static void name_columns(struct table *table)
{
    table->names = g_new0(char *, table->column_count + 1);
    for (size_t i = 0; i < table->column_count; i++) {
        const char *name = records_cell(&table->row, i);
        if (i == 0)
            name += strspn(name, "# ");
        table->names[i] = *name ? g_strdup(name) : g_strdup_printf("column %zu", i + 1);
    }
}

static void add_units_to_names(struct table *table)
{
    for (size_t i = 0; i < table->column_count; i++) {
        const char *unit = records_cell(&table->row, i);
        if (!*unit)
            continue;
        g_autofree char *name = table->names[i];
        table->names[i] = strchr("([", *unit) ? g_strconcat(name, " ", unit, nullptr)
                                              : g_strconcat(name, " (", unit, ")", nullptr);
    }
}

static bool skip_to_line(struct table *table, size_t line, GError **error)
{
    while (table->row.line < line)
        if (!records_next(&table->row, error))
            return false;
    return true;
}

struct table *table_open(struct input *input, const struct table_style *style, GError **error)
{
    struct table_layout layout = table_layout_find(input);
    g_autoptr(Table) table = g_new(struct table, 1);
    *table = (struct table){
        .style = *style, .separator = layout.separator, .has_header = layout.header_line > 0};
    records_init(&table->row, input, layout.separator);

    GError *fault = nullptr;
    if (layout.width > 0 && skip_to_line(table, layout.header_line, &fault)) {
        table->column_count = table->has_header ? table->row.cell_count : layout.width;
        name_columns(table);
        if (layout.units_line && skip_to_line(table, layout.units_line, &fault))
            add_units_to_names(table);
    } else if (!fault) {
        records_next(&table->row, &fault); /* for the cause, if there is one */
    }
    if (!fault && !table->names)
        input_fail(&fault, "is empty, or has no table near its start");
    if (fault) {
        g_propagate_error(error, fault);
        return nullptr;
    }
    return g_steal_pointer(&table);
}

void table_free(struct table *table)
{
    records_clear(&table->row);
    g_strfreev(table->names);
    g_free(table);
}

static bool repeats_header(const struct table *table)
{
    size_t last = table->column_count - 1;
    return table->row.cell_count == table->column_count &&
           strcmp(records_cell(&table->row, last), table->names[last]) == 0;
}

static bool opens_with_summary_word(const struct records *row)
{
    static const char *const words[] = {"total", "totals", "grand total", "sum", "average", "mean"};
    const char *first = records_cell(row, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(words) && g_ascii_isalpha(*first); i++)
        if (g_ascii_strcasecmp(first, words[i]) == 0)
            return true;
    return false;
}

/* A spreadsheet's totals close the table. A word that also opens a row of data is data. */
static bool is_summary(struct table *table)
{
    if (table->summary_words_are_data || !opens_with_summary_word(&table->row))
        return false;
    struct input preview = input_preview(table->row.input);
    g_auto(Records) ahead;
    records_init(&ahead, &preview, table->separator);
    for (size_t rows = 1; records_next(&ahead, nullptr); rows++)
        if (rows == MOST_SUMMARY_ROWS || !opens_with_summary_word(&ahead)) {
            table->summary_words_are_data = true;
            return false;
        }
    table->summary_rows++;
    return true;
}

bool table_next(struct table *table, GError **error)
{
    do {
        if (!records_next(&table->row, error))
            return false;
    } while (table_row_is_comment(&table->row) || repeats_header(table) || is_summary(table));
    return table->row.cell_count <= table->column_count || table_fail_width(table, error);
}

bool table_fail_width(const struct table *table, GError **error)
{
    return input_fail(error, "line %zu has %zu cells, but the table has %zu columns",
                      table->row.line, table->row.width, table->column_count);
}

char *table_list_columns(const struct table *table)
{
    GString *list = g_string_new(nullptr);
    for (size_t i = 0; i < MIN(table->column_count, COLUMNS_LISTED); i++)
        g_string_append_printf(list, "%s\"%.60s\"", i ? ", " : "", table->names[i]);
    if (table->column_count > COLUMNS_LISTED)
        g_string_append_printf(list, " and %zu more", table->column_count - COLUMNS_LISTED);
    return g_string_free(list, FALSE);
}

static size_t count_matches(const struct table *table, const char *name,
                            int (*compare)(const char *, const char *), size_t *ret_column)
{
    size_t count = 0;
    for (size_t i = 0; i < table->column_count; i++)
        if (compare(table->names[i], name) == 0) {
            *ret_column = i;
            count++;
        }
    return count;
}

size_t table_find_column(const struct table *table, const char *name, GError **error)
{
    size_t column = NO_COLUMN;
    size_t count = count_matches(table, name, strcmp, &column);
    if (count == 0)
        count = count_matches(table, name, g_ascii_strcasecmp, &column);
    if (count == 1)
        return column;
    guint64 place;
    if (count == 0 && g_ascii_string_to_unsigned(name, 10, 1, table->column_count, &place, nullptr))
        return place - 1;

    g_autofree char *list = table_list_columns(table);
    if (count == 0)
        input_fail(error, "has no column \"%s\"; it has %s", name, list);
    else
        input_fail(error, "has %zu columns \"%s\"; choose one by its number", count, name);
    return NO_COLUMN;
}

bool table_fail(const struct table *table, size_t column, const char *complaint, GError **error)
{
    return input_fail(error, "line %zu: \"%.60s\" in column \"%.60s\" %s", table->row.line,
                      records_cell(&table->row, column), table->names[column], complaint);
}

/* The only decimal mark with which `text` is a number, or 0. */
static char proven_decimal_mark(const char *text)
{
    struct number number;
    bool point = number_parse(text, '.', &number);
    if (point == number_parse(text, ',', &number))
        return '\0';
    return point ? '.' : ',';
}

static char decimal_mark_in(const struct records *row)
{
    char mark = '\0';
    for (size_t i = 0; i < row->cell_count && !mark && !table_row_is_comment(row); i++)
        mark = proven_decimal_mark(records_cell(row, i));
    return mark;
}

/* "1.234" and "1,234" read two ways, but some other number nearly always settles it. */
static char find_decimal_mark(const struct table *table, const char *text)
{
    struct input preview = input_preview(table->row.input);
    g_auto(Records) ahead;
    records_init(&ahead, &preview, table->separator);
    char mark = decimal_mark_in(&table->row);
    while (!mark && records_next(&ahead, nullptr))
        mark = decimal_mark_in(&ahead);
    bool point_is_likely =
        table->separator == ',' || (table->separator != ';' && !strchr(text, ','));
    if (!mark && point_is_likely)
        return '.';
    return mark;
}

bool table_number(struct table *table, size_t column, struct number *ret_number, GError **error)
{
    const char *text = records_cell(&table->row, column);
    char *mark = &table->style.decimal_mark;
    if (number_is_missing(text)) {
        *ret_number = (struct number){NAN, ""};
        return true;
    }
    if (!*mark && strpbrk(text, ".,")) {
        *mark = proven_decimal_mark(text);
        if (!*mark && number_parse(text, '.', ret_number)) {
            if (!table->sought_decimal_mark)
                *mark = find_decimal_mark(table, text);
            table->sought_decimal_mark = true;
            if (!*mark)
                return table_fail(table, column,
                                  "reads two ways; add --decimal point or --decimal comma", error);
        }
    }
    if (number_parse(text, *mark == ',' ? ',' : '.', ret_number))
        return true;
    return table_fail(table, column,
                      proven_decimal_mark(text) ? "has another decimal mark than the rest"
                                                : "is not a number",
                      error);
}

static void find_date_order(struct table *table, size_t column)
{
    struct input preview = input_preview(table->row.input);
    g_auto(Records) ahead;
    records_init(&ahead, &preview, table->separator);
    double time_s;
    while (table->style.date_order == DATE_ORDER_UNKNOWN && records_next(&ahead, nullptr))
        timestamp_parse(records_cell(&ahead, column), &table->style.date_order, &time_s);
}

/* Bare times of day pass midnight when they fall back by more than half a day. */
static double count_days(struct table *table, double time_of_day_s)
{
    if (time_of_day_s < table->last_time_s - DAY_S / 2)
        table->day_s += DAY_S;
    table->last_time_s = time_of_day_s;
    return table->day_s + time_of_day_s;
}

static bool read_count(struct table *table, size_t column, double *ret_time_s, GError **error)
{
    struct number number;
    if (!table_number(table, column, &number, error))
        return false;
    if (isnan(number.value) || (*number.unit && strcmp(number.unit, "s") != 0))
        return table_fail(table, column, "is not a time", error);
    *ret_time_s = timestamp_from_count(number.value, table->style.time_unit);
    table->assumed_time_unit = table->style.time_unit == TIME_UNIT_BY_SIZE && !*number.unit;
    return true;
}

bool table_time(struct table *table, size_t column, size_t clock_column, double *ret_time_s,
                GError **error)
{
    const char *text = records_cell(&table->row, column);
    if (number_is_valid(text))
        return read_count(table, column, ret_time_s, error);

    if (table->style.time_unit != TIME_UNIT_BY_SIZE)
        return table_fail(table, column, "is not a number, so --time-unit does not apply", error);

    const char *clock = records_cell(&table->row, clock_column);
    g_autofree char *joined = *clock ? g_strconcat(text, " ", clock, nullptr) : nullptr;
    if (joined)
        text = joined;
    enum timestamp_kind kind = timestamp_parse(text, &table->style.date_order, ret_time_s);
    if (kind == TIMESTAMP_AMBIGUOUS && !table->sought_date_order) {
        table->sought_date_order = true;
        find_date_order(table, column);
        kind = timestamp_parse(text, &table->style.date_order, ret_time_s);
    }
    if (kind == TIMESTAMP_AMBIGUOUS)
        return table_fail(table, column, "reads two ways; add --date-order dmy or --date-order mdy",
                          error);
    if (kind == TIMESTAMP_INVALID)
        return table_fail(table, column, "is not a time such as 1798883929 or 2027-01-02 09:58:49",
                          error);
    if (kind == TIMESTAMP_TIME_OF_DAY)
        *ret_time_s = count_days(table, *ret_time_s);
    return true;
}
