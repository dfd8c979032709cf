#include "cli/fit/table_answer.h"

#include "cli/fit/problem.h"

#include <math.h>

#define MOST_ROWS_CLASSIFIED 2000 /* knn compares each with every row */

static json_t *list_of(const GArray *numbers, size_t first, size_t count)
{
    json_t *list = json_array();
    for (size_t i = first; i < first + count; i++)
        json_array_append_new(list, json_real(study_at(numbers, i)));
    return list;
}

static json_t *rows_of(const GArray *numbers, size_t width)
{
    json_t *rows = json_array();
    for (size_t first = 0; first < numbers->len; first += width)
        json_array_append_new(rows, list_of(numbers, first, width));
    return rows;
}

bool answer_find(struct study *study, GError **error)
{
    size_t rows = study->y->len;
    study->judged_stride = study->classes ? (rows - 1) / MOST_ROWS_CLASSIFIED + 1 : 1;
    study->judged_count = (rows - 1) / study->judged_stride + 1;

    json_t *x = rows_of(study->x, study->width);
    json_t *queries = rows_of(study->queries, study->width);
    for (size_t row = 0; study->classes && row < rows; row += study->judged_stride)
        json_array_append(queries, json_array_get(x, row));
    json_auto_t *problem =
        json_pack("{s:o, s:o, s:O}", "X", x, "query", queries, "params", study->params);
    g_autofree char *model = g_utf8_make_valid(study->model, -1);
    json_object_set_new(problem, "model", json_string(model));
    json_object_set_new(problem, "y", list_of(study->y, 0, rows));
    if (study->weighted)
        json_object_set_new(problem, "weights", list_of(study->weights, 0, rows));

    study->answer = problem_solve_with_fitted(problem);
    const char *cause = json_string_value(json_object_get(study->answer, "error"));
    return !cause || input_fail(error, "%s", cause);
}

double answer_number(const struct study *study, const char *list, size_t index)
{
    return json_number_value(json_array_get(json_object_get(study->answer, list), index));
}

double answer_probability(const struct study *study, size_t query, size_t class)
{
    const json_t *rows = json_object_get(study->answer, "query_probability");
    return json_number_value(json_array_get(json_array_get(rows, query), class));
}

double answer_fitted(const struct study *study, size_t judged)
{
    if (study->classes)
        return answer_number(study, "query_prediction", study_query_count(study) + judged);
    return answer_number(study, "fitted", judged);
}

bool answer_is_outlier(const struct study *study, size_t row)
{
    return json_is_false(json_array_get(json_object_get(study->answer, "inlier_mask"), row));
}

struct quality answer_quality(const struct study *study)
{
    double total_weight = 0;
    double mean = 0;
    double spread = 0;
    double error = 0;
    double right = 0;
    for (size_t judged = 0; judged < study->judged_count; judged++) {
        size_t row = judged * study->judged_stride;
        double weight = answer_is_outlier(study, row) ? 0 : study_at(study->weights, row);
        if (weight == 0)
            continue;
        double y = study_at(study->y, row);
        double residual = y - answer_fitted(study, judged);
        double deviation = y - mean;
        total_weight += weight;
        mean += deviation * (weight / total_weight);
        spread += weight * deviation * (y - mean);
        error += weight * residual * residual;
        right += residual == 0 ? weight : 0;
    }
    return (struct quality){spread > 0 ? 1 - error / spread : NAN, sqrt(error / total_weight),
                            right / total_weight};
}

static char *name_product(const struct study *study, const size_t *factors, size_t degree)
{
    GString *name = g_string_new(nullptr);
    for (size_t i = 0, power = 1; i < degree; i++, power++) {
        if (i + 1 < degree && factors[i + 1] == factors[i])
            continue;
        g_string_append_printf(name, "%s%s", name->len ? "*" : "",
                               study_feature_name(study, factors[i]));
        if (power > 1)
            g_string_append_printf(name, "^%zu", power);
        power = 0;
    }
    return g_string_free(name, FALSE);
}

GPtrArray *answer_term_names(const struct study *study)
{
    size_t count = json_array_size(json_object_get(study->answer, "coef"));
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    size_t factors[REGRESSION_MAX_DEGREE];
    for (unsigned degree = 0; names->len < count;) {
        degree = regression_next_term(study->width, factors, degree);
        g_ptr_array_add(names, name_product(study, factors, degree));
    }
    return names;
}
