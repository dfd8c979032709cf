/* What every model shares: defaults, polynomial terms, and the checks before and after a fit. */
#include "models.h"
#include "polynomial.h"
#include "vector.h"

#include <gsl/gsl_statistics_double.h>

static rg_model *const models[] = {
    [REGRESSION_BARRIER] = rg_fit_barrier,
    [REGRESSION_OLS] = rg_fit_ridge,
    [REGRESSION_RIDGE] = rg_fit_ridge,
    [REGRESSION_LASSO] = rg_fit_elastic_net,
    [REGRESSION_ELASTIC_NET] = rg_fit_elastic_net,
    [REGRESSION_BAYESIAN_RIDGE] = rg_fit_bayesian_ridge,
    [REGRESSION_SGD] = rg_fit_sgd,
    [REGRESSION_RANSAC] = rg_fit_ransac,
    [REGRESSION_LOGISTIC] = rg_fit_logistic,
    [REGRESSION_GAUSSIAN_NB] = rg_fit_naive_bayes,
    [REGRESSION_KNN] = rg_fit_knn,
};

struct regression_params regression_defaults(enum regression_model model)
{
    return (struct regression_params){
        .model = model,
        .degree = 1,
        .fit_intercept = true,
        .tol = model == REGRESSION_SGD ? 1e-4 : 1e-8,
        .max_iter = model == REGRESSION_SGD ? 1000 : 10000,
        .alpha = 1,
        .l1_ratio = model == REGRESSION_ELASTIC_NET ? 0.5 : 0,
        .repulsion_ratio = 0.5,
        .max_trials = 1000,
        .c = 1,
        .var_smoothing = 1e-9,
        .k = 5,
    };
}

bool regression_is_classifier(enum regression_model model)
{
    return model == REGRESSION_LOGISTIC || model == REGRESSION_GAUSSIAN_NB ||
           model == REGRESSION_KNN;
}

/* Whether the predictions are the same wherever the features' zero lies. */
static bool is_free_of_origin(const struct regression_params *params)
{
    bool unpenalised_barrier =
        params->model == REGRESSION_BARRIER &&
        (params->alpha == 0 || (params->l1_ratio == 0 && rg_l2_ratio(params) == 0));
    return params->fit_intercept && (unpenalised_barrier || params->model == REGRESSION_OLS ||
                                     params->model == REGRESSION_RANSAC ||
                                     (params->model == REGRESSION_SGD && params->step == 0));
}

/* Powers of timestamps differ only in their last digits, so they are centred first if they may be.
 */
static enum regression_status fit_polynomial(struct regression_workspace *workspace,
                                             const struct regression_data *data,
                                             const struct regression_params *params,
                                             struct regression_fit *fit)
{
    size_t features = data->features, terms = fit->terms;
    bool centred = is_free_of_origin(params);
    for (size_t j = 0; j < features; j++)
        workspace->origin[j] =
            !centred        ? 0
            : data->weights ? gsl_stats_wmean(data->weights, 1, data->x + j, features, data->rows)
                            : gsl_stats_mean(data->x + j, features, data->rows);

    double *rows = workspace->expanded, *queries = rows + data->rows * terms;
    rg_expand(data->rows, features, data->x, workspace->origin, terms, rows);
    rg_expand(data->queries, features, data->query, workspace->origin, terms, queries);
    if (!(absolute_sum((data->rows + data->queries) * terms, rows) < 1e140))
        return rg_fail(fit, REGRESSION_FAILED, "the polynomial terms overflow: lower the degree");

    struct regression_data expanded = *data;
    expanded.features = terms;
    expanded.x = rows;
    expanded.query = queries;
    enum regression_status status = models[params->model](workspace, &expanded, params, fit);
    if (status == REGRESSION_OK && centred)
        rg_remove_origin(features, workspace->origin, terms, workspace->coef, &fit->intercept);
    return status;
}

static void choose_labels(struct regression_workspace *workspace, size_t queries,
                          struct regression_fit *fit)
{
    fit->query_probability = workspace->query_probability;
    for (size_t q = 0; q < queries; q++)
        workspace->query_prediction[q] =
            (double)gsl_stats_max_index(fit->query_probability + q * fit->classes, 1, fit->classes);
}

static bool is_finite(const struct regression_fit *fit, size_t rows, size_t queries)
{
    double sum = fabs(fit->intercept) + fabs(fit->objective) + fit->optimality +
                 absolute_sum(fit->coef ? fit->terms : 0, fit->coef) +
                 absolute_sum(fit->fitted ? rows : 0, fit->fitted) +
                 absolute_sum(queries, fit->query_prediction) +
                 absolute_sum(fit->query_std ? queries : 0, fit->query_std) +
                 absolute_sum(queries * fit->classes, fit->query_probability);
    return isfinite(sum);
}

enum regression_status regression_solve(struct regression_workspace *workspace,
                                        const struct regression_data *data,
                                        const struct regression_params *params,
                                        struct regression_fit *fit)
{
    *fit = (struct regression_fit){.query_prediction = workspace->query_prediction};
    enum regression_status status = rg_validate(workspace, data, params, fit);
    if (status != REGRESSION_OK)
        return status;
    rg_model *model = params->degree > 1 ? fit_polynomial : models[params->model];
    status = model(workspace, data, params, fit);
    if (status != REGRESSION_OK)
        return status;
    if (fit->classes)
        choose_labels(workspace, data->queries, fit);
    if (!is_finite(fit, data->rows, data->queries))
        return rg_fail(fit, REGRESSION_FAILED, "the fit overflows: rescale the data");
    return REGRESSION_OK;
}
