/* The estimators. Each gets valid data, already expanded to its terms, and a zeroed `fit`. */
#pragma once

#include "workspace.h"

static const double RG_LEAST_TOTAL_WEIGHT = 1e-300; /* Its inverse is finite. */

typedef enum regression_status rg_model(struct regression_workspace *workspace,
                                        const struct regression_data *data,
                                        const struct regression_params *params,
                                        struct regression_fit *fit);

rg_model rg_fit_barrier, rg_fit_ridge, rg_fit_elastic_net, rg_fit_bayesian_ridge, rg_fit_sgd,
    rg_fit_ransac, rg_fit_logistic, rg_fit_naive_bayes, rg_fit_knn;

/* Checks the input against the model and the workspace, and sets fit->terms and fit->classes. */
rg_model rg_validate;

static inline enum regression_status rg_fail(struct regression_fit *fit,
                                             enum regression_status status, const char *error)
{
    fit->error = error;
    return status;
}

static inline double rg_row_weight(const struct regression_data *data, size_t row)
{
    return data->weights ? data->weights[row] : 1;
}

/* The barrier model's L2 share. Shares that sum to 1 but for rounding leave none. */
static inline double rg_l2_ratio(const struct regression_params *params)
{
    double rest = 1 - params->l1_ratio - params->repulsion_ratio;
    return rest > 1e-15 ? rest : 0;
}

/* Minimises half the mean squared error + l1 |coef|_1 + l2 |coef|^2 / 2 on the loaded design. Sets
 * `theta`, `prediction`, the penalties, and the fit's objective and report. */
void rg_least_squares(struct regression_workspace *workspace, double l1, double l2,
                      const struct regression_params *params, struct regression_fit *fit);

/* Reports `theta` in the data's units. A prediction is `origin` + its entry in `prediction`. */
void rg_report_line(struct regression_workspace *workspace, double origin,
                    struct regression_fit *fit);
