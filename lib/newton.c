#include "newton.h"

#include "quadratic.h"
#include "vector.h"

#include <string.h>

constexpr int MAX_SWEEPS = 100; /* in one step */
constexpr int MAX_HALVINGS = 60;
constexpr int MAX_DOUBLINGS = 40;
constexpr int MAX_IDLE_STEPS = 20;

static const double ARMIJO_FRACTION = 1e-4;
static const double OBJECTIVE_ROUNDING = 1e-12; /* relative; the last steps gain less than this */
static const double STEP_ACCURACY = 1e-4;       /* the share of the violation that sweeps leave */

/* A small gradient can hide a larger error in a flat direction, and the last steps each gain many
 * digits. So the search goes this far past `tol` while it keeps gaining. */
static const double OVERSHOOT = 1e-2;

double rg_objective(struct regression_workspace *workspace, const struct rg_loss *loss,
                    const double *theta, const double *prediction)
{
    return loss->evaluate(loss->context, prediction, workspace->slope, workspace->curvature) +
           rg_penalty(workspace, theta);
}

double rg_measure_optimality(struct regression_workspace *workspace, const struct rg_loss *loss)
{
    const struct rg_design *design = &workspace->design;
    rg_design_correlate(design, workspace->slope, workspace->gradient);
    for (size_t j = 0; j < design->terms; j++) {
        workspace->gradient[j] += workspace->l2[j] * workspace->theta[j];
        if (loss->intercept_only) /* Whatever holds a coefficient balances its L1 pull too. */
            workspace->gradient[j] = -copysign(workspace->l1[j], workspace->theta[j]);
    }
    double violation =
        rg_violation(workspace, design->columns, workspace->gradient, workspace->theta);
    return violation == 0
               ? 0
               : violation / larger(loss->scale, absolute_sum(design->all_rows, workspace->slope));
}

static void load_hessian(struct regression_workspace *workspace)
{
    const struct rg_design *design = &workspace->design;
    rg_design_gram(design, workspace->curvature, design->columns, workspace->hessian);
    rg_add_l2_curvature(workspace, design->columns);
}

/* Takes the coefficients that are held, by L1 at 0 or by the loss, out of this step: their
 * curvature does not matter. */
static void freeze_held(struct regression_workspace *workspace, const struct rg_loss *loss)
{
    size_t size = workspace->design.columns;
    for (size_t j = 0; j < workspace->design.terms; j++)
        if (loss->intercept_only ||
            (workspace->theta[j] == 0 && fabs(workspace->gradient[j]) < workspace->l1[j]))
            for (size_t k = 0; k < size; k++)
                workspace->hessian[j * size + k] = workspace->hessian[k * size + j] = 0;
}

static bool factorise_hessian(struct regression_workspace *workspace)
{
    return rg_factorise(&workspace->factor, workspace->design.columns, workspace->hessian, nullptr,
                        0);
}

static void load_convex_hessian(struct regression_workspace *workspace, const struct rg_loss *loss)
{
    const struct rg_design *design = &workspace->design;
    load_hessian(workspace);
    if (!loss->may_be_concave)
        return;
    freeze_held(workspace, loss);
    if (factorise_hessian(workspace))
        return;
    for (size_t i = 0; i < design->all_rows; i++)
        workspace->curvature[i] = larger(workspace->curvature[i], design->weights[i]);
    load_hessian(workspace);
    freeze_held(workspace, loss);
}

/* Sets `step` and `change`, and returns the first-order decrease that a full step promises. */
static double choose_step(struct regression_workspace *workspace, const struct rg_loss *loss)
{
    const struct rg_design *design = &workspace->design;
    size_t size = design->columns;
    const double *theta = workspace->theta, *step = workspace->step;
    load_convex_hessian(workspace, loss);
    if (absolute_sum(size, workspace->l1) == 0) {
        factorise_hessian(workspace);
        rg_quadratic_solve(workspace, size);
    } else {
        double allowed = STEP_ACCURACY * rg_violation(workspace, size, workspace->gradient, theta);
        struct rg_descent descent = rg_descent_start(workspace, size);
        while (rg_descent_sweep(workspace, &descent) > allowed && descent.sweeps < MAX_SWEEPS)
            continue;
    }
    rg_design_predict(design, step, workspace->change);

    double rise = dot(design->all_rows, workspace->slope, workspace->change);
    for (size_t j = 0; j < design->terms; j++)
        rise += workspace->l2[j] * theta[j] * step[j] +
                workspace->l1[j] * (fabs(theta[j] + step[j]) - fabs(theta[j]));
    return -rise;
}

static double objective_after(struct regression_workspace *workspace, const struct rg_loss *loss,
                              double length)
{
    const struct rg_design *design = &workspace->design;
    add_scaled(design->columns, workspace->theta, length, workspace->step, workspace->trial_theta);
    add_scaled(design->all_rows, workspace->prediction, length, workspace->change,
               workspace->trial_prediction);
    return rg_objective(workspace, loss, workspace->trial_theta, workspace->trial_prediction);
}

/* Beside a barrier a full step only doubles the distance from it. Goes on while that pays. */
static double extend_step(struct regression_workspace *workspace, const struct rg_loss *loss,
                          double longest, double objective)
{
    double length = 1;
    for (int i = 0; i < MAX_DOUBLINGS && 2 * length <= longest; i++) {
        double further = objective_after(workspace, loss, 2 * length);
        if (!(further < objective))
            return objective_after(workspace, loss, length);
        objective = further;
        length *= 2;
    }
    return objective;
}

/* Armijo backtracking. Returns the objective at the trial point, or NaN if no length will do. */
static double search_line(struct regression_workspace *workspace, const struct rg_loss *loss,
                          double objective, double decrease, double rounding)
{
    double longest = loss->longest_step ? loss->longest_step(loss->context, workspace->prediction,
                                                             workspace->change)
                                        : INFINITY;
    double length = smaller(longest, 1);
    for (int i = 0; i < MAX_HALVINGS; i++) {
        double trial = objective_after(workspace, loss, length);
        /* A quadratic gains half of what is promised, and a logarithm 0.69. */
        if (length == 1 && objective - trial > 0.65 * decrease + rounding)
            return extend_step(workspace, loss, longest, trial);
        if (trial <= objective - ARMIJO_FRACTION * length * decrease + rounding)
            return trial;
        length /= 2;
    }
    return NAN;
}

static void accept_trial(struct regression_workspace *workspace)
{
    const struct rg_design *design = &workspace->design;
    memcpy(workspace->theta, workspace->trial_theta, design->columns * sizeof(double));
    memcpy(workspace->prediction, workspace->trial_prediction, design->all_rows * sizeof(double));
}

void rg_newton(struct regression_workspace *workspace, const struct rg_loss *loss,
               const struct regression_params *params, struct regression_fit *fit)
{
    double objective = rg_objective(workspace, loss, workspace->theta, workspace->prediction);
    double optimality = rg_measure_optimality(workspace, loss), best = optimality;
    int idle_steps = 0;
    while (optimality > OVERSHOOT * params->tol && fit->n_iter < params->max_iter &&
           idle_steps < MAX_IDLE_STEPS) {
        double decrease = choose_step(workspace, loss);
        double rounding = OBJECTIVE_ROUNDING * (fabs(objective) + square(loss->scale));
        double next = search_line(workspace, loss, objective, decrease, rounding);
        if (isnan(next))
            break;
        accept_trial(workspace);
        fit->n_iter++;

        double previous = optimality;
        optimality = rg_measure_optimality(workspace, loss);
        idle_steps = optimality < 0.99 * best || next < objective - rounding ? 0 : idle_steps + 1;
        best = smaller(optimality, best);
        objective = next;
        if (optimality <= params->tol && optimality > previous / 2)
            break;
        if (loss->is_enough && loss->is_enough(loss->context, workspace->prediction, decrease))
            break;
    }
    fit->solver = "newton";
    fit->objective = objective;
    fit->optimality = optimality;
    fit->converged = optimality <= params->tol;
}
