#include "trace/csv_columns.h"

#include <string.h>

bool csv_columns_include(const struct csv_columns *columns, size_t column)
{
    for (enum name_role role = 0; role < ROLE_COUNT; role++)
        if (columns->index[role] == column)
            return true;
    return column == columns->clock;
}

/* The free column with the best name for `role`. NO_COLUMN if there is none, or a tie. */
static size_t find_known(const struct table *table, const struct csv_columns *columns,
                         enum name_role role)
{
    const struct known_name *best = nullptr;
    size_t column = NO_COLUMN;
    for (size_t i = 0; i < table->column_count; i++) {
        const struct known_name *known = known_name_find(table->names[i]);
        if (!known || known->role != role || csv_columns_include(columns, i) ||
            (best && known > best))
            continue;
        column = known == best ? NO_COLUMN : i;
        best = known;
    }
    return column;
}

static bool take_named(const struct table *table, const char *const *names,
                       struct csv_columns *columns, GError **error)
{
    for (enum name_role role = 0; role < ROLE_COUNT; role++) {
        if (!names[role] || (role == ROLE_VM && strcmp(names[role], NO_VM_COLUMN) == 0))
            continue;
        size_t column = table_find_column(table, names[role], error);
        if (column == NO_COLUMN)
            return false;
        if (csv_columns_include(columns, column))
            return input_fail(error, "column \"%s\" is given twice", names[role]);
        columns->index[role] = column;
    }
    return true;
}

/* Joins "Date" and "Time". Without a known name, the first column is the time if it holds a date,
 * or if nothing else could be. */
static void settle_time(const struct table *table, struct csv_columns *columns)
{
    size_t *time = &columns->index[ROLE_TIME];
    size_t date = find_known(table, columns, ROLE_TIME);
    if (*time != NO_COLUMN && date != NO_COLUMN &&
        g_ascii_strcasecmp(table->names[date], "date") == 0) {
        columns->clock = *time;
        *time = date;
    }
    size_t free_count = 0;
    for (size_t i = 0; i < table->column_count; i++)
        free_count += !csv_columns_include(columns, i);
    if (*time == NO_COLUMN && !csv_columns_include(columns, 0) &&
        (free_count == 1 || !table->has_header || timestamp_is_valid(records_cell(&table->row, 0))))
        *time = 0;
}

static void find_meanings(const struct table *table, const struct trace_options *options,
                          struct csv_columns *columns)
{
    for (enum name_role role = ROLE_AMOUNT; role < ROLE_COUNT; role++) {
        if (columns->index[role] == NO_COLUMN)
            continue;
        const char *name = table->names[columns->index[role]];
        const struct known_name *known = known_name_find(name);
        double unit = role == ROLE_AMOUNT ? options->unit_bytes : 0;
        if (unit == 0)
            unit = unit_bytes_in_name(name, options->si);
        if (unit == 0 && known)
            unit = known->unit_bytes;
        columns->unit_bytes[role] = unit != 0 ? unit : MAX(columns->unit_bytes[ROLE_AMOUNT], 0);
        if (role == ROLE_AMOUNT && known) {
            columns->amount_is_available |= known->is_available && !options->used_column;
            columns->use_includes_cache = known->use_includes_cache;
        }
    }
}

static bool ask_for(const struct table *table, const char *what, const char *remedy, GError **error)
{
    if (table->column_count == 1)
        return input_fail(error, "is not JSON, nor a table with commas, semicolons or tabs");
    if (!table->has_header)
        return input_fail(error, "has no header, such as time,used_mib,max_mib; %s", remedy);
    g_autofree char *list = table_list_columns(table);
    return input_fail(error, "cannot tell which column holds %s, among %s; %s", what, list, remedy);
}

static bool check_complete(const struct table *table, const struct trace_options *options,
                           const size_t *index, GError **error)
{
    if (index[ROLE_AMOUNT] == NO_COLUMN)
        return ask_for(table, "the use (used_mib)",
                       "name it with --used-column, or the available memory with "
                       "--available-column",
                       error);
    if (index[ROLE_CURRENT] != NO_COLUMN && !options->available_column && !options->used_column &&
        g_ascii_strcasecmp(table->names[index[ROLE_AMOUNT]], "available") == 0)
        return input_fail(error, "libvirt's \"available\" is the guest's total; export \"usable\" "
                                 "too, or name a column with --available-column");
    if (index[ROLE_TIME] == NO_COLUMN)
        return ask_for(table, "the time", "name it with --time-column", error);
    if (index[ROLE_MAXIMUM] == NO_COLUMN && options->maximum_bytes == 0)
        return ask_for(table, "the VM's size (max_mib)",
                       "name it with --max-column, or give the size, as in --max 8G", error);
    if (index[ROLE_VM] == NO_COLUMN && options->vm)
        return ask_for(table, "the names for --vm", "name it with --vm-column", error);
    return true;
}

bool csv_columns_find(const struct table *table, const struct trace_options *options,
                      struct csv_columns *ret_columns, GError **error)
{
    struct csv_columns columns = {.clock = NO_COLUMN,
                                  .amount_is_available = options->available_column != nullptr};
    const char *names[ROLE_COUNT] = {
        [ROLE_TIME] = options->time_column,
        [ROLE_VM] = options->vm_column,
        [ROLE_AMOUNT] = options->used_column ? options->used_column : options->available_column,
        [ROLE_MAXIMUM] = options->maximum_column,
    };
    for (enum name_role role = 0; role < ROLE_COUNT; role++)
        columns.index[role] = NO_COLUMN;
    if (!take_named(table, names, &columns, error))
        return false;
    for (enum name_role role = 0; role < ROLE_COUNT; role++)
        if (!names[role])
            columns.index[role] = find_known(table, &columns, role);
    if (!options->time_column)
        settle_time(table, &columns);
    if (!check_complete(table, options, columns.index, error))
        return false;
    find_meanings(table, options, &columns);
    if (!columns.amount_is_available)
        columns.index[ROLE_CURRENT] = NO_COLUMN;
    *ret_columns = columns;
    return true;
}

char *csv_columns_describe(const struct csv_columns *columns, const struct table *table,
                           const struct trace_options *options)
{
    const char *const labels[ROLE_COUNT] = {"time", ", VM",
                                            columns->amount_is_available ? ", available" : ", use",
                                            " out of", ", maximum"};
    GString *text = g_string_new(nullptr);
    for (enum name_role role = 0; role < ROLE_COUNT; role++) {
        if (columns->index[role] != NO_COLUMN)
            g_string_append_printf(text, "%s \"%.100s\"", labels[role],
                                   table->names[columns->index[role]]);
        if (role == ROLE_TIME && columns->clock != NO_COLUMN)
            g_string_append_printf(text, " and \"%.100s\"", table->names[columns->clock]);
    }
    if (options->maximum_bytes > 0)
        g_string_append(text, columns->index[ROLE_MAXIMUM] == NO_COLUMN ? ", maximum from --max"
                                                                        : " replaced by --max");
    return g_string_free(text, FALSE);
}
