/* Any JSON problem gets an error or a whole answer, and no answer crosses its barrier. */
#include "fuzzer.h"

#include "cli/fit/parameters.h"
#include "cli/fit/problem.h"

#include <glib.h>

constexpr int MOST_ITERATIONS = 200; /* More would only slow the fuzzer down. */
constexpr int MOST_TERMS = 40;

static void check_sides(const struct regression_params *params, const json_t *predictions)
{
    if (params->model != REGRESSION_BARRIER || params->kernel < REGRESSION_KERNEL_LOG_BARRIER ||
        params->alpha * params->repulsion_ratio == 0)
        return;
    for (size_t i = 0; i < json_array_size(predictions); i++) {
        double prediction = json_number_value(json_array_get(predictions, i));
        if (params->repulsion_side == REGRESSION_SIDE_ABOVE)
            g_assert(prediction > params->repulsion_point);
        if (params->repulsion_side == REGRESSION_SIDE_BELOW)
            g_assert(prediction < params->repulsion_point);
    }
}

static void keep_quick(json_t *problem, const struct regression_params *params)
{
    json_t *given = json_object_get(problem, "params");
    size_t features = json_array_size(json_array_get(json_object_get(problem, "X"), 0));
    if (params->model < REGRESSION_GAUSSIAN_NB && params->max_iter > MOST_ITERATIONS)
        json_object_set_new(given, "max_iter", json_integer(MOST_ITERATIONS));
    if (params->model == REGRESSION_RANSAC && params->max_trials > MOST_ITERATIONS)
        json_object_set_new(given, "max_trials", json_integer(MOST_ITERATIONS));
    if (params->degree <= REGRESSION_MAX_DEGREE &&
        regression_term_count(features, params->degree) > MOST_TERMS)
        json_object_del(given, "degree");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    json_auto_t *problem = json_loadb((const char *)data, size, JSON_DECODE_INT_AS_REAL, nullptr);
    if (!problem)
        return 0;
    struct regression_params params = {};
    g_autofree char *error = parameters_read(problem, &params);
    if (!error)
        keep_quick(problem, &params);

    json_auto_t *answer = problem_solve_with_fitted(problem);
    if (json_is_string(json_object_get(answer, "error")))
        return 0;
    const json_t *predictions = json_object_get(answer, "query_prediction");
    g_assert(json_is_real(json_object_get(answer, "optimality")));
    g_assert(json_array_size(predictions) == json_array_size(json_object_get(problem, "query")));
    check_sides(&params, predictions);
    return 0;
}
