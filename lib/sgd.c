/* Least squares by one gradient step a row. */
#include "annealing.h"
#include "models.h"
#include "newton.h"
#include "quadratic.h"

double regression_sgd_step(size_t features, const double *x, double y, double step, double *coef,
                           double *intercept)
{
    double error = y - dot(features, x, coef) - (intercept ? *intercept : 0);
    add_scaled(features, coef, step * error, x, coef);
    if (intercept)
        *intercept += step * error;
    return error;
}

/* The longest step with which no row overshoots its own y. */
static double safe_step(const struct rg_design *design)
{
    double steepest = 0;
    for (size_t i = 0; i < design->rows; i++)
        steepest = larger(design->weights[i] * rg_row_norm_squared(design, i), steepest);
    return steepest > 0 ? 1 / steepest : 0;
}

static void pass_over_rows(struct regression_workspace *workspace, size_t rows, double step)
{
    const struct rg_design *design = &workspace->design;
    for (size_t k = 0; k < rows; k++) {
        size_t i = workspace->order[k];
        double error = design->y[i] - rg_row_predict(design, i, workspace->theta);
        rg_row_add(design, i, step * design->weights[i] * error, workspace->theta);
    }
}

static double measure_optimality(struct regression_workspace *workspace)
{
    const struct rg_design *design = &workspace->design;
    rg_design_predict(design, workspace->theta, workspace->prediction);
    for (size_t i = 0; i < design->all_rows; i++)
        workspace->slope[i] = design->weights[i] * (workspace->prediction[i] - design->y[i]);
    return rg_measure_optimality(workspace, &(struct rg_loss){.scale = design->y_scale});
}

enum regression_status rg_fit_sgd(struct regression_workspace *workspace,
                                  const struct regression_data *data,
                                  const struct regression_params *params,
                                  struct regression_fit *fit)
{
    struct rg_design *design = &workspace->design;
    bool automatic = params->step == 0;
    rg_design_load(design, data, params->fit_intercept, automatic ? RG_STANDARDISE : RG_KEEP_UNITS);
    rg_set_penalties(workspace, 0, 0);
    fill(design->columns, 0, workspace->theta);

    size_t rows = rg_start_sampling(workspace, params->seed);
    double step = automatic ? safe_step(design) : params->step * design->total_weight;
    do {
        if (automatic)
            rg_draw_rows(workspace, rows, rows);
        pass_over_rows(workspace, rows,
                       automatic ? step * rg_annealing(fit->n_iter, params->max_iter) : step);
        fit->optimality = measure_optimality(workspace);
    } while (++fit->n_iter < params->max_iter && fit->optimality > params->tol);

    fit->solver = "sgd";
    fit->converged = fit->optimality <= params->tol;
    fit->objective =
        design->total_weight * rg_design_mean_squared_error(design, workspace->prediction);
    if (!isfinite(fit->objective))
        return rg_fail(fit, REGRESSION_FAILED, "sgd diverged: use a smaller step");
    rg_report_line(workspace, design->y_centre, fit);
    return REGRESSION_OK;
}
