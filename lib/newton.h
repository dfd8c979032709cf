/* Damped Newton's method for a loss on each row's prediction, plus the workspace's penalties. */
#pragma once

#include "workspace.h"

struct rg_loss {
    const void *context;

    /* Returns the loss, and sets its first and second derivative by each prediction. */
    double (*evaluate)(const void *context, const double *prediction, double *slope,
                       double *curvature);

    /* The largest multiple of `change` that one step may add. Null: no limit. */
    double (*longest_step)(const void *context, const double *prediction, const double *change);

    /* Ends the search early, after a step that promised `decrease`. May be null. */
    bool (*is_enough)(const void *context, const double *prediction, double decrease);

    /* Where the loss curves downwards, steps take each row's weight as its least curvature. */
    bool may_be_concave;

    bool intercept_only; /* holds the other coefficients where they are */

    /* Optimality is relative to this, or to the sum of the slopes' sizes if that is larger. */
    double scale;
};

/* Improves `theta` and `prediction` together. `prediction` may be offset by a constant: it is
 * updated, never recomputed, so a distance from a barrier keeps its digits however small it gets.
 * Adds to fit->n_iter, up to max_iter, and sets the rest of the fit's report. */
void rg_newton(struct regression_workspace *workspace, const struct rg_loss *loss,
               const struct regression_params *params, struct regression_fit *fit);

/* Returns the loss plus the penalties, and sets `slope` and `curvature`. */
double rg_objective(struct regression_workspace *workspace, const struct rg_loss *loss,
                    const double *theta, const double *prediction);

/* Sets `gradient` from `slope` and the L2 penalty, and returns the optimality of `theta`. */
double rg_measure_optimality(struct regression_workspace *workspace, const struct rg_loss *loss);
