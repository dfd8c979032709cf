/* Minimises gradient' step + step' hessian step / 2 + sum l1 |theta + step| over the first `size`
 * columns, with the workspace's arrays of those names. This is the whole of a least-squares fit,
 * and each step of Newton's method. */
#pragma once

#include "workspace.h"

/* Sets `l1` and `l2` from penalties on the coefficients in the data's own units. */
void rg_set_penalties(struct regression_workspace *workspace, double l1, double l2);

double rg_penalty(const struct regression_workspace *workspace, const double *theta);

/* Adds `l2` to the diagonal of `hessian`. */
void rg_add_l2_curvature(struct regression_workspace *workspace, size_t size);

/* The largest violation of the optimality conditions, given the smooth part's gradient at theta. */
double rg_violation(const struct regression_workspace *workspace, size_t size,
                    const double *gradient, const double *theta);

/* Without L1: sets `step`, from the factor of `hessian` that the caller has made. */
void rg_quadratic_solve(struct regression_workspace *workspace, size_t size);

/* With L1: coordinate descent. Each sweep improves `step` and leaves theta + step in `trial_theta`
 * and the gradient there in `gradient`. */
struct rg_descent {
    size_t size;
    unsigned sweeps;
    bool signs_settled;
};

struct rg_descent rg_descent_start(struct regression_workspace *workspace, size_t size);

/* Returns the violation that is left. */
double rg_descent_sweep(struct regression_workspace *workspace, struct rg_descent *descent);
