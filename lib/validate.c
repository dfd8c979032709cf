/* Refuses bad input, with a sentence that names the cause. */
#include "models.h"
#include "vector.h"

static const double LARGEST = 1e100; /* Its square, summed over any number of rows, is finite. */

static bool within(double value, double least, double most)
{
    return value >= least && value <= most;
}

static bool all_usable(size_t count, const double *values)
{
    if (absolute_sum(count, values) <= LARGEST)
        return true;
    for (size_t i = 0; i < count; i++)
        if (!within(values[i], -LARGEST, LARGEST))
            return false;
    return true;
}

static const char *weights_error(size_t rows, const double *weights)
{
    double total = 0, negative = 0;
#pragma omp simd reduction(+ : total, negative)
    for (size_t i = 0; i < rows; i++) {
        total += fabs(weights[i]);
        negative += fabs(weights[i]) - weights[i];
    }
    if (!(total <= LARGEST) && !all_usable(rows, weights))
        return "weights has a value that is NaN, infinite or beyond 1e100";
    if (negative > 0)
        return "weights must not be negative";
    return total < RG_LEAST_TOTAL_WEIGHT ? "weights are all zero" : nullptr;
}

static const char *values_error(const struct regression_data *data)
{
    if (!all_usable(data->rows * data->features, data->x))
        return "X has a value that is NaN, infinite or beyond 1e100";
    if (!all_usable(data->rows, data->y))
        return "y has a value that is NaN, infinite or beyond 1e100";
    if (!all_usable(data->queries * data->features, data->query))
        return "query has a value that is NaN, infinite or beyond 1e100";
    return data->weights ? weights_error(data->rows, data->weights) : nullptr;
}

static const char *penalty_error(const struct regression_params *params, bool has_l1_ratio)
{
    if (!within(params->alpha, 0, LARGEST))
        return "alpha must be from 0 to 1e100";
    return has_l1_ratio && !within(params->l1_ratio, 0, 1) ? "l1_ratio must be from 0 to 1"
                                                           : nullptr;
}

static const char *barrier_error(const struct regression_params *params)
{
    const char *error = penalty_error(params, true);
    if (error)
        return error;
    if (!within(params->repulsion_ratio, 0, 1))
        return "repulsion_ratio must be from 0 to 1";
    if (params->l1_ratio + params->repulsion_ratio > 1 + 1e-12)
        return "the shares l1_ratio and repulsion_ratio must not sum to more than 1";
    if (!within(params->repulsion_point, -LARGEST, LARGEST))
        return "repulsion_point is NaN, infinite or beyond 1e100";
    if (params->repulsion_width != 0 && !within(params->repulsion_width, 1 / LARGEST, LARGEST))
        return "repulsion_width must be positive, from 1e-100 to 1e100";
    if ((unsigned)params->kernel > REGRESSION_KERNEL_INVERSE_BARRIER)
        return "unknown kernel";
    return (unsigned)params->repulsion_side > REGRESSION_SIDE_BELOW ? "unknown repulsion_side"
                                                                    : nullptr;
}

static const char *model_error(const struct regression_params *params)
{
    switch (params->model) {
    case REGRESSION_BARRIER:
        return barrier_error(params);
    case REGRESSION_OLS:
    case REGRESSION_BAYESIAN_RIDGE:
        return nullptr;
    case REGRESSION_RIDGE:
    case REGRESSION_LASSO:
    case REGRESSION_ELASTIC_NET:
        return penalty_error(params, params->model == REGRESSION_ELASTIC_NET);
    case REGRESSION_SGD:
        return within(params->step, 0, LARGEST) ? nullptr : "step must be positive, up to 1e100";
    case REGRESSION_RANSAC:
        if (!within(params->residual_threshold, 0, LARGEST))
            return "residual_threshold must be positive, up to 1e100";
        return params->max_trials ? nullptr : "max_trials must be at least 1";
    case REGRESSION_LOGISTIC:
        if (!within(params->c, 1 / LARGEST, LARGEST))
            return "C must be positive, from 1e-100 to 1e100";
        return (unsigned)params->solver > REGRESSION_SOLVER_IAG ? "unknown solver" : nullptr;
    case REGRESSION_GAUSSIAN_NB:
        return within(params->var_smoothing, 0, LARGEST) ? nullptr
                                                         : "var_smoothing must be from 0 to 1e100";
    case REGRESSION_KNN:
        return params->k ? nullptr : "k must be at least 1";
    }
    return "unknown model";
}

static const char *setup_error(const struct regression_data *data,
                               const struct regression_params *params)
{
    if (data->rows == 0 || data->features == 0)
        return "X is empty: it needs a row and a column";
    if (!data->x || !data->y || (data->queries && !data->query))
        return "X, y or query is missing";
    if (params->degree < 1 || params->degree > REGRESSION_MAX_DEGREE)
        return "degree must be from 1 to 10";
    if (!within(params->tol, 0, LARGEST))
        return "tol must be from 0 to 1e100";
    return params->max_iter ? model_error(params) : "max_iter must be at least 1";
}

static enum regression_status count_classes(const struct regression_data *data,
                                            enum regression_model model, size_t capacity,
                                            struct regression_fit *fit)
{
    double largest = 1;
    for (size_t i = 0; i < data->rows; i++) {
        if (data->y[i] < 0 || data->y[i] != floor(data->y[i]))
            return rg_fail(fit, REGRESSION_INVALID, "y must hold class labels: 0, 1, 2, ...");
        largest = larger(data->y[i], largest);
    }
    if (model == REGRESSION_LOGISTIC && largest > 1)
        return rg_fail(fit, REGRESSION_INVALID, "logistic takes two classes: y must be 0 or 1");
    if (largest >= (double)capacity)
        return rg_fail(fit, REGRESSION_TOO_LARGE, "y has too many classes for the workspace");
    fit->classes = (size_t)largest + 1;
    return REGRESSION_OK;
}

enum regression_status rg_validate(struct regression_workspace *workspace,
                                   const struct regression_data *data,
                                   const struct regression_params *params,
                                   struct regression_fit *fit)
{
    const struct regression_capacity *capacity = &workspace->capacity;
    const char *error = setup_error(data, params);
    if (error)
        return rg_fail(fit, REGRESSION_INVALID, error);
    fit->terms = regression_term_count(data->features, params->degree);
    if (data->rows > capacity->rows || data->queries > capacity->queries ||
        fit->terms > capacity->terms)
        return rg_fail(fit, REGRESSION_TOO_LARGE,
                       "too many rows, terms or queries for the workspace");
    error = values_error(data);
    if (error)
        return rg_fail(fit, REGRESSION_INVALID, error);
    return regression_is_classifier(params->model)
               ? count_classes(data, params->model, capacity->classes, fit)
               : REGRESSION_OK;
}
