#include "trace/csv_columns.h"

#include <string.h>

/* Each role's patterns, surest first. The first pattern that matches any column decides. */
static const char *const time_patterns[] = {"^time$", "^(time|date|epoch)",
                                            "(^|[^a-z])(time|date|epoch|ts?$)",
                                            "^(?!.*(used|usage|avail|max|total|mem))", NULL};
static const char *const vm_patterns[] = {"^(vm|domain|guest)([ _-]?(name|id))?$",
                                          "^(instance|host|hostname|name|series)$", NULL};
static const char *const used_patterns[] = {
    "^used[ _-]mib$", "^(?!.*(%|percent|pct))(?=.*(mem|ram)).*((?<!un)used|usage)",
    "^(?!.*(%|percent|pct|cpu|disk|swap)).*((?<!un)used|usage|need)",
    "^(?!.*(cpu|disk|swap)).*((?<!un)used|usage)", NULL};
static const char *const available_patterns[] = {"^(?!.*(disk|swap)).*(avail|usable)", NULL};
static const char *const maximum_patterns[] = {
    "^max[ _-]mib$", "^(?=.*(mem|ram)).*(max|total|limit|capacity|size)",
    "^(?!.*(cpu|disk|swap)).*(max|total|limit|capacity)", NULL};
#define NOT_USE_PATTERN "free|unused|max|total|limit|cpu|disk|swap"

static bool is_taken(const struct csv_columns *columns, size_t column)
{
    return column == columns->time || column == columns->clock || column == columns->vm ||
           column == columns->amount.index || column == columns->maximum.index;
}

/* How many free columns match; `ret_column` is the first. */
static size_t count_matches(const struct table *table, const struct csv_columns *columns,
                            const char *pattern, size_t *ret_column)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    size_t count = 0;
    for (size_t i = 0; i < table->column_count; i++) {
        if (is_taken(columns, i) || !g_regex_match(regex, table->names[i], 0, NULL))
            continue;
        if (count++ == 0)
            *ret_column = i;
    }
    return count;
}

static size_t guess(const struct table *table, const struct csv_columns *columns,
                    const char *const *patterns, size_t *ret_column)
{
    size_t count = 0;
    for (; *patterns && count == 0; patterns++)
        count = count_matches(table, columns, *patterns, ret_column);
    return count;
}

static bool ask_for(const struct table *table, const char *what, const char *remedy, GError **error)
{
    if (!table->has_header)
        return input_fail(error, "has no header, such as time,used_mib,max_mib; %s", remedy);
    g_autofree char *list = table_list_columns(table);
    return input_fail(error, "cannot tell which column holds %s, among %s; %s", what, list, remedy);
}

static bool take_named(const struct table *table, const char *name, size_t *ret_column,
                       GError **error)
{
    if (name)
        *ret_column = table_find_column(table, name, error);
    return !name || *ret_column != NO_COLUMN;
}

static bool guess_time(const struct table *table, struct csv_columns *columns, GError **error)
{
    size_t date = NO_COLUMN;
    size_t time = NO_COLUMN;
    if (guess(table, columns, time_patterns, &time) == 0)
        return ask_for(table, "the time", "name it with --time-column", error);
    bool apart = count_matches(table, columns, "^date$", &date) == 1 && date != time;
    columns->time = apart ? date : time;
    columns->clock = apart ? time : NO_COLUMN;
    return true;
}

static bool guess_amount(const struct table *table, struct csv_columns *columns, GError **error)
{
    size_t column = NO_COLUMN;
    size_t count = guess(table, columns, used_patterns, &column);
    if (count == 0) {
        count = guess(table, columns, available_patterns, &column);
        columns->amount_is_available = count > 0;
    }
    if (count == 0 && table->has_header) /* A dashboard names its one series as it likes. */
        count = count_matches(table, columns, "^(?!.*(" NOT_USE_PATTERN "))", &column);
    if (count != 1)
        return ask_for(table, "the use (used_mib)", "name it with --used-column", error);
    columns->amount.index = column;
    return true;
}

static bool guess_maximum(const struct table *table, const struct trace_options *options,
                          struct csv_columns *columns, GError **error)
{
    size_t column = NO_COLUMN;
    if (guess(table, columns, maximum_patterns, &column) == 1)
        columns->maximum.index = column;
    else if (options->maximum_bytes == 0)
        return ask_for(table, "the VM's size (max_mib)",
                       "name it with --max-column, or give the size, as in --max 8G", error);
    return true;
}

static void find_units(const struct table *table, const struct trace_options *options,
                       struct csv_columns *columns)
{
    struct size_column *amount = &columns->amount;
    struct size_column *maximum = &columns->maximum;
    amount->unit_bytes = options->unit_bytes;
    if (amount->unit_bytes == 0)
        amount->unit_bytes = unit_bytes_in_name(table->names[amount->index], options->si);
    if (maximum->index != NO_COLUMN)
        maximum->unit_bytes = unit_bytes_in_name(table->names[maximum->index], options->si);
    if (maximum->unit_bytes == 0 && amount->unit_bytes != UNIT_PERCENT)
        maximum->unit_bytes = amount->unit_bytes;
}

bool csv_columns_find(const struct table *table, const struct trace_options *options,
                      struct csv_columns *ret_columns, GError **error)
{
    struct csv_columns columns = {.time = NO_COLUMN,
                                  .clock = NO_COLUMN,
                                  .vm = NO_COLUMN,
                                  .amount.index = NO_COLUMN,
                                  .amount_is_available = options->available_column != NULL,
                                  .maximum.index = NO_COLUMN};
    const char *amount =
        columns.amount_is_available ? options->available_column : options->used_column;
    if (!take_named(table, options->time_column, &columns.time, error) ||
        !take_named(table, amount, &columns.amount.index, error) ||
        !take_named(table, options->maximum_column, &columns.maximum.index, error))
        return false;

    size_t vm = NO_COLUMN;
    guess(table, &columns, vm_patterns, &vm);
    columns.vm = vm;
    if ((!options->time_column && !guess_time(table, &columns, error)) ||
        (!amount && !guess_amount(table, &columns, error)) ||
        (!options->maximum_column && !guess_maximum(table, options, &columns, error)))
        return false;
    find_units(table, options, &columns);
    *ret_columns = columns;
    return true;
}
