#include "cli/fit/table_roles.h"

#include "cli/fit/problem.h"
#include "trace/known_names.h"

#include <math.h>

static const char *const target_names[] = {"y", "target", "label", "class", "used_mib", nullptr};
static const char *const weight_names[] = {"weights", "sample_weight", nullptr};
static const char *const time_names[] = {"time", "timestamp", "t", nullptr};

struct finder {
    const struct columns *columns;
    const struct table *table;
};

static const struct column *named(const struct finder *finder, const char *name, GError **error)
{
    size_t index = table_find_column(finder->table, name, error);
    return index == NO_COLUMN ? nullptr : &finder->columns->at[index];
}

static const struct column *first_named(const struct finder *finder, const char *const *names)
{
    const struct column *column = nullptr;
    for (; *names && !column; names++)
        column = named(finder, *names, nullptr);
    return column;
}

static bool is_free(const struct roles *roles, const struct column *column)
{
    return column != roles->target && column != roles->weights &&
           !g_ptr_array_find(roles->features, column, nullptr);
}

static bool is_constant(const struct column *column)
{
    double first = NAN;
    for (guint row = 0; row < column->values->len; row++) {
        double value = column_value(column, row);
        if (isnan(first))
            first = value;
        else if (!isnan(value) && value != first)
            return false;
    }
    return !column->fault;
}

/* A name may itself hold commas, so the whole of it is tried first. */
static bool add_named_features(struct roles *roles, const struct finder *finder, const char *list,
                               GError **error)
{
    g_auto(GStrv) names = g_strsplit(list, ",", named(finder, list, nullptr) ? 1 : -1);
    for (char **name = names; *name; name++) {
        const struct column *column = named(finder, g_strstrip(*name), error);
        if (!column)
            return false;
        if (!is_free(roles, column))
            return input_fail(error, "column \"%s\" is given twice", *name);
        g_ptr_array_add(roles->features, (void *)column);
    }
    return true;
}

static bool assign_named(struct roles *roles, const struct finder *finder,
                         const struct fit_options *options, GError **error)
{
    roles->target = options->target ? named(finder, options->target, error) : nullptr;
    if (options->target && !roles->target)
        return false;
    roles->weights = options->weights ? named(finder, options->weights, error) : nullptr;
    if (options->weights && !roles->weights)
        return false;
    for (char **list = options->features; list && *list; list++)
        if (!add_named_features(roles, finder, *list, error))
            return false;
    return true;
}

/* Written out, or as Unix times under a name that says so. */
static bool holds_dates(const struct column *column)
{
    const struct known_name *known = known_name_find(column->name);
    return column->kind == COLUMN_DATES ||
           (known && known->role == ROLE_TIME && timestamp_is_date(column_value(column, 0)));
}

/* By its name, or else the last column that the model can predict, best one that varies. */
static const struct column *likely_target(const struct roles *roles, const struct finder *finder,
                                          bool classifying)
{
    const struct column *column = first_named(finder, target_names);
    if (column && is_free(roles, column) && !holds_dates(column))
        return column;
    const struct column *constant = nullptr;
    for (size_t i = finder->columns->count; i-- > 0;) {
        column = &finder->columns->at[i];
        bool suits = column->kind == COLUMN_NUMBERS || (classifying && column->kind == COLUMN_TEXT);
        if (!suits || !is_free(roles, column) || holds_dates(column))
            continue;
        if (!is_constant(column))
            return column;
        constant = constant ? constant : column;
    }
    return constant;
}

static void add_other_features(struct roles *roles, const struct columns *columns)
{
    for (size_t i = 0; i < columns->count; i++) {
        const struct column *column = &columns->at[i];
        bool numeric = column->kind == COLUMN_NUMBERS || column->kind == COLUMN_DATES;
        if (column != roles->target && column != roles->weights)
            g_ptr_array_add(numeric && !is_constant(column) ? roles->features : roles->unused,
                            (void *)column);
    }
}

static bool check_numeric(const struct column *column, GError **error)
{
    if (column && column->fault)
        g_propagate_error(error, g_error_copy(column->fault));
    return !column || !column->fault;
}

bool roles_assign(struct roles *roles, const struct columns *columns, const struct table *table,
                  const struct fit_options *options, GError **error)
{
    *roles = (struct roles){.features = g_ptr_array_new(), .unused = g_ptr_array_new()};
    const struct finder finder = {columns, table};
    if (!assign_named(roles, &finder, options, error))
        return false;
    const struct column *weights = first_named(&finder, weight_names);
    if (!roles->weights && weights && is_free(roles, weights))
        roles->weights = weights;

    bool classifying = options->model && problem_is_classifier(options->model);
    if (!roles->target)
        roles->target = likely_target(roles, &finder, classifying);
    if (!roles->target) {
        g_autofree char *list = table_list_columns(table);
        return input_fail(
            error, "has no column of numbers to predict, among %s; name one with --target", list);
    }
    if (!options->features)
        add_other_features(roles, columns);

    roles->time = first_named(&finder, time_names);
    for (size_t i = 0; i < columns->count && !roles->time; i++)
        if (columns->at[i].kind == COLUMN_DATES)
            roles->time = &columns->at[i];
    for (guint i = 0; i < roles->features->len; i++)
        if (!check_numeric(roles->features->pdata[i], error))
            return false;
    roles->target_has_classes =
        classifying || (!options->model && roles->target->kind == COLUMN_TEXT);
    return check_numeric(roles->weights, error) &&
           (roles->target_has_classes || check_numeric(roles->target, error));
}

void roles_clear(struct roles *roles)
{
    g_clear_pointer(&roles->features, g_ptr_array_unref);
    g_clear_pointer(&roles->unused, g_ptr_array_unref);
}
