/* Ridge regression whose penalty and noise maximise the evidence, by MacKay's fixed point. */
#include "models.h"
#include "quadratic.h"
#include "vector.h"

#include <float.h>
#include <string.h>

static const double HYPERPRIOR = 1e-6; /* shape and rate of both precisions' gamma priors */

struct precisions {
    double noise; /* of a row with weight 1 */
    double coef;
};

/* What the least-squares fit leaves, from which any other fit's error follows without the rows. */
struct baseline {
    const double *theta;
    const double *right; /* of the normal equations */
    double mean_squared_error;
};

static struct baseline fit_baseline(struct regression_workspace *workspace,
                                    const struct regression_params *params)
{
    size_t size = workspace->design.terms;
    struct regression_fit plain = {};
    rg_least_squares(workspace, 0, 0, params, &plain);
    memcpy(workspace->gram, workspace->hessian, size * size * sizeof(double));
    for (size_t j = 0; j < size; j++) {
        workspace->trial_theta[j] = workspace->theta[j];
        workspace->gradient[j] = dot(size, workspace->gram + j * size, workspace->theta);
    }
    return (struct baseline){workspace->trial_theta, workspace->gradient, 2 * plain.objective};
}

/* Sets `theta` to the posterior mean, and factors the posterior precision / (noise * weight). */
static void find_posterior(struct regression_workspace *workspace, const struct baseline *baseline,
                           struct precisions precisions)
{
    size_t size = workspace->design.terms;
    rg_set_penalties(workspace, 0,
                     precisions.coef / (precisions.noise * workspace->design.total_weight));
    memcpy(workspace->hessian, workspace->gram, size * size * sizeof(double));
    rg_add_l2_curvature(workspace, size);
    rg_factorise(&workspace->factor, size, workspace->hessian, nullptr, 0);
    rg_factor_solve(&workspace->factor, baseline->right, workspace->theta);
}

static struct precisions update(struct regression_workspace *workspace,
                                const struct baseline *baseline, size_t rows)
{
    const struct rg_design *design = &workspace->design;
    size_t size = design->terms;
    double *shrinkage = workspace->step, *solved = workspace->column_scratch;
    add_scaled(size, baseline->theta, -1, workspace->theta, shrinkage);

    double determined = 0, coef_squared = 0, added_error = 0;
    for (size_t j = 0; j < size; j++) {
        const double *row = workspace->gram + j * size;
        rg_factor_solve(&workspace->factor, row, solved);
        determined += solved[j];
        coef_squared += square(workspace->theta[j] / design->scale[j]);
        added_error += shrinkage[j] * dot(size, row, shrinkage);
    }
    double error = design->total_weight * (baseline->mean_squared_error + larger(added_error, 0));
    return (struct precisions){
        .noise = (larger((double)rows - determined, 0) + 2 * HYPERPRIOR) / (error + 2 * HYPERPRIOR),
        .coef = (determined + 2 * HYPERPRIOR) / (coef_squared + 2 * HYPERPRIOR),
    };
}

static void predict_deviations(struct regression_workspace *workspace, double noise_precision)
{
    const struct rg_design *design = &workspace->design;
    double *row = workspace->step, *solved = workspace->column_scratch;
    for (size_t i = design->rows; i < design->all_rows; i++) {
        for (size_t j = 0; j < design->terms; j++)
            row[j] = rg_column(design, j)[i];
        rg_factor_solve(&workspace->factor, row, solved);
        double leverage = dot(design->terms, row, solved) / design->total_weight;
        workspace->query_std[i - design->rows] = sqrt((1 + leverage) / noise_precision);
    }
}

enum regression_status rg_fit_bayesian_ridge(struct regression_workspace *workspace,
                                             const struct regression_data *data,
                                             const struct regression_params *params,
                                             struct regression_fit *fit)
{
    struct rg_design *design = &workspace->design;
    rg_design_load(design, data, params->fit_intercept, RG_STANDARDISE);
    size_t rows = 0;
    for (size_t i = 0; i < data->rows; i++)
        rows += design->weights[i] > 0;

    struct baseline baseline = fit_baseline(workspace, params);
    struct precisions now = {1 / (square(rg_design_y_deviation(design)) + DBL_EPSILON), 1};
    find_posterior(workspace, &baseline, now);
    do {
        struct precisions next = update(workspace, &baseline, rows);
        fit->optimality = fabs(next.noise / now.noise - 1) + fabs(next.coef / now.coef - 1);
        now = next;
        find_posterior(workspace, &baseline, now);
    } while (++fit->n_iter < params->max_iter && fit->optimality > params->tol);

    fit->solver = "evidence";
    fit->converged = fit->optimality <= params->tol;
    rg_design_predict(design, workspace->theta, workspace->prediction);
    fit->objective =
        design->total_weight * rg_design_mean_squared_error(design, workspace->prediction);
    rg_report_line(workspace, design->y_centre, fit);
    predict_deviations(workspace, now.noise);
    fit->query_std = workspace->query_std;
    return REGRESSION_OK;
}
