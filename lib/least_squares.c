/* OLS, ridge, lasso and the elastic net, and the barrier model's fit without repulsion. */
#include "models.h"
#include "quadratic.h"
#include "vector.h"

/* The terms are centred, so the intercept is 0 and stays out of the equations. */
static void load_normal_equations(struct regression_workspace *workspace)
{
    const struct rg_design *design = &workspace->design;
    rg_design_gram(design, design->weights, design->terms, workspace->hessian);
    rg_add_l2_curvature(workspace, design->terms);
    for (size_t j = 0; j < design->terms; j++)
        workspace->gradient[j] =
            -weighted_dot(design->rows, design->weights, rg_column(design, j), design->y);
    fill(design->columns, 0, workspace->theta);
}

static double solve_directly(struct regression_workspace *workspace)
{
    size_t size = workspace->design.terms;
    rg_factorise(&workspace->factor, size, workspace->hessian, nullptr, 0);
    rg_quadratic_solve(workspace, size);
    for (size_t j = 0; j < size; j++)
        workspace->gradient[j] += dot(size, workspace->hessian + j * size, workspace->step);
    return rg_violation(workspace, size, workspace->gradient, workspace->step);
}

/* Bounds the objective's excess over its minimum. The dual point is the residual, shrunk until it
 * is feasible. L1 weights of at most `negligible` count as none. */
static double duality_gap(const struct regression_workspace *workspace, double negligible)
{
    size_t size = workspace->design.terms;
    const double *theta = workspace->trial_theta, *gradient = workspace->gradient;
    double shrink = 1, residual_squared = square(workspace->design.y_scale);
    for (size_t j = 0; j < size; j++) {
        if (workspace->l1[j] > negligible)
            shrink = smaller(workspace->l1[j] / fabs(gradient[j]), shrink);
        residual_squared +=
            theta[j] * (2 * gradient[j] - dot(size, workspace->hessian + j * size, theta));
    }
    double gap = square(1 - shrink) * residual_squared / 2;
    for (size_t j = 0; j < size; j++)
        gap += workspace->l1[j] * fabs(theta[j]) + shrink * theta[j] * gradient[j];
    return gap;
}

static double descend(struct regression_workspace *workspace,
                      const struct regression_params *params, unsigned *sweeps)
{
    double scale = workspace->design.y_scale, allowed = params->tol * scale, violation;
    struct rg_descent descent = rg_descent_start(workspace, workspace->design.terms);
    bool done;
    do {
        violation = rg_descent_sweep(workspace, &descent);
        done = violation <= allowed && duality_gap(workspace, allowed) <= allowed * scale;
    } while (!done && isfinite(violation) && descent.sweeps < params->max_iter);
    *sweeps = descent.sweeps;
    return violation;
}

void rg_least_squares(struct regression_workspace *workspace, double l1, double l2,
                      const struct regression_params *params, struct regression_fit *fit)
{
    const struct rg_design *design = &workspace->design;
    rg_set_penalties(workspace, l1, l2);
    load_normal_equations(workspace);

    bool by_descent =
        l1 > 0 || params->model == REGRESSION_LASSO || params->model == REGRESSION_ELASTIC_NET;
    fit->n_iter = 1;
    fit->solver = by_descent ? "coordinate_descent" : "cholesky";
    double violation =
        by_descent ? descend(workspace, params, &fit->n_iter) : solve_directly(workspace);
    fit->optimality = design->y_scale > 0 ? violation / design->y_scale : 0;
    fit->converged = fit->optimality <= params->tol;

    add_scaled(design->terms, workspace->theta, 1, workspace->step, workspace->theta);
    rg_design_predict(design, workspace->theta, workspace->prediction);
    fit->objective = rg_design_mean_squared_error(design, workspace->prediction) / 2 +
                     rg_penalty(workspace, workspace->theta);
}

void rg_report_line(struct regression_workspace *workspace, double origin,
                    struct regression_fit *fit)
{
    const struct rg_design *design = &workspace->design;
    fit->intercept =
        rg_has_intercept(design) ? design->y_centre + workspace->theta[design->terms] : 0;
    for (size_t j = 0; j < design->terms; j++) {
        workspace->coef[j] = workspace->theta[j] / design->scale[j];
        fit->intercept -= workspace->coef[j] * design->centre[j];
    }
    scale_and_shift(design->all_rows - design->rows, workspace->prediction + design->rows, 1,
                    origin, workspace->query_prediction);
    scale_and_shift(design->rows, workspace->prediction, 1, origin, workspace->fitted);
    fit->coef = workspace->coef;
    fit->fitted = workspace->fitted;
}

enum regression_status rg_fit_ridge(struct regression_workspace *workspace,
                                    const struct regression_data *data,
                                    const struct regression_params *params,
                                    struct regression_fit *fit)
{
    struct rg_design *design = &workspace->design;
    rg_design_load(design, data, params->fit_intercept, RG_STANDARDISE);
    double alpha = params->model == REGRESSION_RIDGE ? params->alpha : 0;
    rg_least_squares(workspace, 0, alpha / design->total_weight, params, fit);
    fit->objective *= 2 * design->total_weight;
    rg_report_line(workspace, design->y_centre, fit);
    return REGRESSION_OK;
}

enum regression_status rg_fit_elastic_net(struct regression_workspace *workspace,
                                          const struct regression_data *data,
                                          const struct regression_params *params,
                                          struct regression_fit *fit)
{
    rg_design_load(&workspace->design, data, params->fit_intercept, RG_STANDARDISE);
    double l1_ratio = params->model == REGRESSION_LASSO ? 1 : params->l1_ratio;
    rg_least_squares(workspace, params->alpha * l1_ratio, params->alpha * (1 - l1_ratio), params,
                     fit);
    rg_report_line(workspace, workspace->design.y_centre, fit);
    return REGRESSION_OK;
}
