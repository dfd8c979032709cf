#include "cli/fit/problem.h"

#include "cli/fit/parameters.h"

#include <glib.h>

/* Rough counts of multiplications, each some tens of seconds at worst. */
static const double MAX_ITERATION_WORK = 4e9;
static const double MAX_CLASSIFYING_WORK = 2e10;

struct problem {
    struct regression_params params;
    struct regression_capacity capacity;
    struct regression_data data;
    double *x, *y, *weights, *query;
};

static bool is_given(const json_t *value)
{
    return value && !json_is_null(value);
}

/* Returns the index of the first item that is not a number, or else the list's length. */
static size_t copy_numbers(const json_t *list, double *numbers)
{
    size_t count = json_array_size(list);
    for (size_t i = 0; i < count; i++) {
        const json_t *item = json_array_get(list, i);
        if (!json_is_number(item))
            return i;
        numbers[i] = json_number_value(item);
    }
    return count;
}

static char *read_vector(const json_t *list, const char *name, size_t rows, double **vector)
{
    if (!json_is_array(list))
        return g_strdup_printf("%s must be a list of numbers, one for each row of X", name);
    if (json_array_size(list) != rows)
        return g_strdup_printf("%s has length %zu, but X has %zu rows", name, json_array_size(list),
                               rows);
    *vector = g_new(double, rows);
    size_t bad = copy_numbers(list, *vector);
    return bad < rows ? g_strdup_printf("%s[%zu] is not a number", name, bad) : nullptr;
}

static char *read_matrix(const json_t *rows, const char *name, size_t features, double **matrix)
{
    *matrix = g_new(double, json_array_size(rows) * features);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        if (!json_is_array(row))
            return g_strdup_printf("%s[%zu] must be a row: a list of numbers", name, i);
        if (json_array_size(row) != features)
            return g_strdup_printf("ragged rows: %s[%zu] has %zu columns, but X[0] has %zu", name,
                                   i, json_array_size(row), features);
        size_t bad = copy_numbers(row, *matrix + i * features);
        if (bad < features)
            return g_strdup_printf("%s[%zu][%zu] is not a number", name, i, bad);
    }
    return nullptr;
}

static char *read_shape(const json_t *x, const json_t *query, struct problem *problem)
{
    const json_t *first_row = json_array_get(x, 0);
    if (!is_given(x))
        return g_strdup("X is missing");
    if (!json_is_array(x) || (first_row && !json_is_array(first_row)))
        return g_strdup("X must be a list of rows, such as [[1], [2]]");
    if (json_array_size(first_row) == 0)
        return g_strdup("X is empty: it needs a row and a column");
    if (is_given(query) && !json_is_array(query))
        return g_strdup("query must be a list of rows, such as [[1], [2]]");

    size_t rows = json_array_size(x), features = json_array_size(first_row);
    size_t queries = json_array_size(query);
    unsigned degree = problem->params.degree;
    bool usable_degree = degree >= 1 && degree <= REGRESSION_MAX_DEGREE; /* or the fit says so */
    size_t terms = usable_degree ? regression_term_count(features, degree) : features;
    if (rows > PROBLEM_MAX_ROWS || queries > PROBLEM_MAX_ROWS)
        return g_strdup_printf("too many rows: the limit is %d", PROBLEM_MAX_ROWS);
    if (terms > PROBLEM_MAX_TERMS)
        return g_strdup_printf("too many columns or polynomial terms: the limit is %d",
                               PROBLEM_MAX_TERMS);
    if ((rows + queries) * terms > PROBLEM_MAX_CELLS)
        return g_strdup_printf("too large: the limit on rows times terms is %d", PROBLEM_MAX_CELLS);
    problem->data =
        (struct regression_data){.rows = rows, .features = features, .queries = queries};
    problem->capacity = (struct regression_capacity){rows, terms, queries, 0};
    return nullptr;
}

static char *read_data(const json_t *source, struct problem *problem)
{
    const json_t *x = json_object_get(source, "X"), *query = json_object_get(source, "query");
    const json_t *weights = json_object_get(source, "weights");
    struct regression_data *data = &problem->data;
    char *error = read_shape(x, query, problem);
    if (!error)
        error = read_matrix(x, "X", data->features, &problem->x);
    if (!error)
        error = read_vector(json_object_get(source, "y"), "y", data->rows, &problem->y);
    if (!error && is_given(weights))
        error = read_vector(weights, "weights", data->rows, &problem->weights);
    if (!error)
        error = read_matrix(query, "query", data->features, &problem->query);
    data->x = problem->x;
    data->y = problem->y;
    data->weights = problem->weights;
    data->query = problem->query;
    return error;
}

static char *size_classifier(struct problem *problem)
{
    struct regression_capacity *size = &problem->capacity;
    double largest = 1;
    for (size_t i = 0; i < size->rows; i++)
        largest = MAX(largest, problem->y[i]);
    if (largest >= PROBLEM_MAX_CLASSES)
        return g_strdup_printf("too many classes: labels must be below %d", PROBLEM_MAX_CLASSES);
    size->classes = (size_t)largest + 1;

    size_t compared = problem->params.model == REGRESSION_KNN ? size->rows : size->classes;
    double work = (double)(size->queries * compared) *
                  (double)(size->terms + MIN(problem->params.k, size->rows));
    if (size->queries * size->classes > PROBLEM_MAX_CELLS || work > MAX_CLASSIFYING_WORK)
        return g_strdup("too many query rows for this many rows, classes or neighbours");
    return nullptr;
}

/* Some solvers use every iteration that they are allowed, so a large problem is allowed fewer. */
static void limit_iterations(struct problem *problem)
{
    struct regression_params *params = &problem->params;
    double terms = (double)problem->capacity.terms;
    double pass_work = (double)(problem->data.rows + problem->data.queries) * (terms + 20) + 200;
    double iterations = MAX(MAX_ITERATION_WORK / pass_work, 20);
    double trials = MAX(MAX_ITERATION_WORK / (pass_work + terms * terms * terms), 20);
    params->max_iter = (unsigned)MIN(params->max_iter, iterations);
    params->max_trials = (unsigned)MIN(params->max_trials, trials);
}

static char *read_problem(const json_t *source, struct problem *problem)
{
    if (!json_is_object(source))
        return g_strdup("a problem must be a JSON object");
    char *error = parameters_read(source, &problem->params);
    if (!error)
        error = read_data(source, problem);
    if (!error && regression_is_classifier(problem->params.model))
        error = size_classifier(problem);
    if (!error)
        limit_iterations(problem);
    return error;
}

static json_t *label_item(double label)
{
    return json_integer((json_int_t)label);
}

static json_t *label_from_log_odds(double log_odds)
{
    return json_integer(log_odds > 0);
}

static json_t *list_of(json_t *(*item)(double), const double *values, size_t count)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, item(values[i]));
    return list;
}

static void add_extras(json_t *answer, const struct regression_data *data,
                       const struct regression_fit *fit)
{
    if (fit->query_std)
        json_object_set_new(answer, "query_std", list_of(json_real, fit->query_std, data->queries));
    if (fit->inlier_mask) {
        json_t *mask = json_array();
        for (size_t i = 0; i < data->rows; i++)
            json_array_append_new(mask, json_boolean(fit->inlier_mask[i]));
        json_object_set_new(answer, "inlier_mask", mask);
    }
    if (fit->query_probability) {
        json_t *rows = json_array();
        for (size_t q = 0; q < data->queries; q++)
            json_array_append_new(
                rows, list_of(json_real, fit->query_probability + q * fit->classes, fit->classes));
        json_object_set_new(answer, "query_probability", rows);
    }
}

static json_t *describe_fit(const struct regression_data *data, const struct regression_fit *fit,
                            bool with_fitted)
{
    json_t *answer =
        fit->coef ? json_pack("{s:o, s:f, s:f}", "coef", list_of(json_real, fit->coef, fit->terms),
                              "intercept", fit->intercept, "objective", fit->objective)
                  : json_object();
    json_object_set_new(
        answer, "query_prediction",
        list_of(fit->classes ? label_item : json_real, fit->query_prediction, data->queries));
    add_extras(answer, data, fit);
    if (with_fitted && fit->fitted)
        json_object_set_new(
            answer, "fitted",
            list_of(fit->classes ? label_from_log_odds : json_real, fit->fitted, data->rows));
    json_object_set_new(answer, "converged", json_boolean(fit->converged));
    json_object_set_new(answer, "optimality", json_real(fit->optimality));
    json_object_set_new(answer, "solver", json_string(fit->solver));
    json_object_set_new(answer, "n_iter", json_integer(fit->n_iter));
    return answer;
}

json_t *problem_error(const char *cause)
{
    return json_pack("{s:s}", "error", cause);
}

static json_t *fit_problem(const struct problem *problem, bool with_fitted)
{
    struct regression_workspace *workspace = regression_workspace_new(&problem->capacity);
    if (!workspace)
        return problem_error("not enough memory");
    struct regression_fit fit;
    json_t *answer =
        regression_solve(workspace, &problem->data, &problem->params, &fit) == REGRESSION_OK
            ? describe_fit(&problem->data, &fit, with_fitted)
            : problem_error(fit.error);
    regression_workspace_free(workspace);
    return answer;
}

static json_t *solve(const json_t *source, bool with_fitted)
{
    struct problem problem = {};
    g_autofree char *error = read_problem(source, &problem);
    json_t *answer = error ? problem_error(error) : fit_problem(&problem, with_fitted);
    g_free(problem.x);
    g_free(problem.y);
    g_free(problem.weights);
    g_free(problem.query);
    return answer;
}

json_t *problem_solve(const json_t *problem)
{
    return solve(problem, false);
}

json_t *problem_solve_with_fitted(const json_t *problem)
{
    return solve(problem, true);
}
