#include "cli/fit/table_study.h"

#include "cli/fit/problem.h"

#include <math.h>
#include <string.h>

#define TIME_SCALES_A_TABLE 4 /* as the daemon weights its window */

struct dated_row {
    double time;
    guint index;
};

const char *study_feature_name(const struct study *study, size_t feature)
{
    const GPtrArray *features = study->roles->features;
    return features->len ? ((const struct column *)features->pdata[feature])->name : "row";
}

static int compare_labels(const void *a, const void *b)
{
    const char *left = *(const char *const *)a;
    const char *right = *(const char *const *)b;
    struct number numbers[2];
    double values[2] = {number_parse(left, '.', &numbers[0]) ? numbers[0].value : INFINITY,
                        number_parse(right, '.', &numbers[1]) ? numbers[1].value : INFINITY};
    if (values[0] != values[1])
        return values[0] < values[1] ? -1 : 1;
    return strcmp(left, right);
}

/* `indices` leads from each name to its slot in `classes`. */
static bool list_classes(struct study *study, size_t row_count, GHashTable *indices, GError **error)
{
    const struct column *target = study->roles->target;
    study->classes = g_ptr_array_new_with_free_func(g_free);
    for (size_t row = 0; row < row_count; row++) {
        g_autofree char *label = column_label(target, row);
        if (!label || g_hash_table_contains(indices, label))
            continue;
        if (study->classes->len == PROBLEM_MAX_CLASSES)
            return input_fail(error, "column \"%s\" has more than %d classes", target->name,
                              PROBLEM_MAX_CLASSES);
        g_hash_table_add(indices, label);
        g_ptr_array_add(study->classes, g_steal_pointer(&label));
    }
    g_ptr_array_sort(study->classes, compare_labels);
    for (guint i = 0; i < study->classes->len; i++)
        g_hash_table_insert(indices, study->classes->pdata[i], &study->classes->pdata[i]);
    return study->classes->len != 1 ||
           input_fail(error, "column \"%s\" has only one class", target->name);
}

static double target_value(const struct study *study, GHashTable *indices, size_t row)
{
    if (!study->classes)
        return column_value(study->roles->target, row);
    g_autofree char *label = column_label(study->roles->target, row);
    if (!label)
        return NAN;
    return (double)((void **)g_hash_table_lookup(indices, label) - study->classes->pdata);
}

/* Returns whether the row has every feature. */
static bool read_features(const struct study *study, size_t row, double *ret_features)
{
    const GPtrArray *features = study->roles->features;
    ret_features[0] = (double)row + 1;
    for (guint i = 0; i < features->len; i++) {
        ret_features[i] = column_value(features->pdata[i], row);
        if (isnan(ret_features[i]))
            return false;
    }
    return true;
}

static bool gather_rows(struct study *study, const struct columns *columns, GHashTable *indices,
                        GArray *times, GError **error)
{
    const struct roles *roles = study->roles;
    g_autofree double *features = g_new(double, study->width);
    for (size_t row = 0; row < columns->row_count; row++) {
        size_t line = g_array_index(columns->lines, size_t, row);
        double y = target_value(study, indices, row);
        double weight = roles->weights ? column_value(roles->weights, row) : 1;
        if (weight < 0)
            return input_fail(error, "line %zu: the weight %g is negative", line, weight);
        if (!read_features(study, row, features) || (isnan(weight) && !isnan(y))) {
            if (study->incomplete_rows++ == 0)
                study->first_incomplete_line = line;
        } else if (isnan(y)) {
            g_array_append_vals(study->queries, features, (guint)study->width);
        } else {
            double time = roles->time ? column_value(roles->time, row) : NAN;
            struct dated_row dated = {isnan(time) ? -INFINITY : time, study->y->len};
            g_array_append_val(times, dated);
            g_array_append_vals(study->x, features, (guint)study->width);
            g_array_append_val(study->y, y);
            g_array_append_val(study->weights, weight);
        }
    }
    return study->y->len > 0 || input_fail(error, "has no row with a value in every column used");
}

static int compare_dates(const void *a, const void *b)
{
    const struct dated_row *left = a;
    const struct dated_row *right = b;
    return (left->time > right->time) - (left->time < right->time);
}

/* Age goes by the time column if there is one, so a table may list its newest row first. */
static void weigh_by_recency(struct study *study, const struct fit_options *options, GArray *times)
{
    double parameter = options->weighting_parameter;
    if (parameter == 0)
        parameter = options->weighting == REGRESSION_WEIGHTING_INVERSE
                        ? 1
                        : (double)times->len / TIME_SCALES_A_TABLE;
    g_autofree double *weights = g_new(double, times->len);
    regression_recency_weights(options->weighting, parameter, times->len, weights);
    g_array_sort(times, compare_dates);
    for (guint i = 0; i < times->len; i++)
        g_array_index(study->weights, double, g_array_index(times, struct dated_row, i).index) *=
            weights[i];
}

static size_t find_feature(const struct study *study, const char *name)
{
    for (size_t i = 0; i < study->width; i++) {
        const char *full = study_feature_name(study, i);
        size_t length = strlen(name);
        if (g_ascii_strncasecmp(full, name, length) == 0 &&
            (!full[length] || g_str_has_prefix(full + length, " (")))
            return i;
    }
    return NO_COLUMN;
}

static bool add_query(struct study *study, const char *text, enum date_order order, GError **error)
{
    static const struct column row_numbers = {.kind = COLUMN_NUMBERS};
    const GPtrArray *features = study->roles->features;
    g_auto(GStrv) items = g_strsplit(text, ",", -1);
    g_autofree double *values = g_new(double, study->width);
    g_autofree bool *seen = g_new0(bool, study->width);
    bool understood = g_strv_length(items) == study->width;
    for (size_t i = 0; understood && i < study->width; i++) {
        g_auto(GStrv) sides = g_strsplit(items[i], "=", 2);
        guint count = g_strv_length(sides);
        size_t feature = count == 2 ? find_feature(study, g_strstrip(sides[0])) : i;
        understood = count > 0 && feature != NO_COLUMN && !seen[feature] &&
                     column_parse(features->len ? features->pdata[feature] : &row_numbers,
                                  g_strstrip(sides[count - 1]), order, &values[feature]);
        if (understood)
            seen[feature] = true;
    }
    if (understood) {
        g_array_append_vals(study->queries, values, (guint)study->width);
        return true;
    }
    g_autoptr(GString) names = g_string_new(nullptr);
    for (size_t i = 0; i < study->width; i++)
        g_string_append_printf(names, "%s%s", i ? ", " : "", study_feature_name(study, i));
    return input_fail(error, "--query \"%s\" needs one value for each of: %s", text, names->str);
}

static const char *choose_model(const struct study *study, const struct fit_options *options)
{
    if (options->model)
        return options->model;
    if (study->classes)
        return study->classes->len == 2 ? "logistic" : "gaussian_nb";
    return json_object_get(options->params, "repulsion_point") ? "barrier" : "ols";
}

bool study_gather(struct study *study, const struct columns *columns, const struct roles *roles,
                  const struct fit_options *options, enum date_order order, GError **error)
{
    *study = (struct study){.roles = roles,
                            .params = options->params,
                            .summary_rows = columns->summary_rows,
                            .weighted = roles->weights || options->recency,
                            .width = MAX(roles->features->len, 1),
                            .x = g_array_new(FALSE, FALSE, sizeof(double)),
                            .y = g_array_new(FALSE, FALSE, sizeof(double)),
                            .weights = g_array_new(FALSE, FALSE, sizeof(double)),
                            .queries = g_array_new(FALSE, FALSE, sizeof(double))};
    g_autoptr(GHashTable) indices = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GArray) times = g_array_new(FALSE, FALSE, sizeof(struct dated_row));
    if ((roles->target_has_classes && !list_classes(study, columns->row_count, indices, error)) ||
        !gather_rows(study, columns, indices, times, error))
        return false;
    if (options->recency)
        weigh_by_recency(study, options, times);
    for (char **query = options->queries; query && *query; query++)
        if (!add_query(study, *query, order, error))
            return false;
    study->model = choose_model(study, options);
    return true;
}

void study_clear(struct study *study)
{
    g_clear_pointer(&study->x, g_array_unref);
    g_clear_pointer(&study->y, g_array_unref);
    g_clear_pointer(&study->weights, g_array_unref);
    g_clear_pointer(&study->queries, g_array_unref);
    g_clear_pointer(&study->classes, g_ptr_array_unref);
    json_decref(study->answer);
}
