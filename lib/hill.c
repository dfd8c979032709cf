/* Solves the barrier model under a soft kernel, which may give it several minima. */
#include "models.h"
#include "repulsion.h"
#include "vector.h"

#include <string.h>

/* Symmetric data can start on a ridge, where there is no slope to follow. */
static void step_off_ridge(struct regression_workspace *workspace, double width)
{
    const struct rg_design *design = &workspace->design;
    for (size_t j = 0; j < design->columns; j++)
        if (workspace->l1[j] == 0 && absolute_sum(design->rows, rg_column(design, j)) > 0)
            workspace->theta[j] += 1e-6 * width / (double)(j + 1);
}

static void start_from(struct regression_workspace *workspace, const double *theta)
{
    memcpy(workspace->theta, theta, workspace->design.columns * sizeof(double));
    rg_design_predict(&workspace->design, theta, workspace->prediction);
}

/* Which minimum lies downhill can depend on the route. This takes two, and keeps the lower end: all
 * coefficients together, and the intercept first. */
static void descend_twice(struct regression_workspace *workspace, struct rg_loss loss,
                          const struct regression_params *params, struct regression_fit *fit)
{
    size_t bytes = workspace->design.columns * sizeof(double);
    memcpy(workspace->start_theta, workspace->theta, bytes);
    start_from(workspace, workspace->start_theta);
    rg_newton(workspace, &loss, params, fit);
    if (!params->fit_intercept)
        return;
    memcpy(workspace->kept_theta, workspace->theta, bytes);

    struct regression_fit second = *fit;
    start_from(workspace, workspace->start_theta);
    loss.intercept_only = true;
    rg_newton(workspace, &loss, params, &second);
    loss.intercept_only = false;
    rg_newton(workspace, &loss, params, &second);
    if (second.converged && second.objective < fit->objective * (1 - 1e-10))
        *fit = second;
    else
        start_from(workspace, workspace->kept_theta);
    fit->n_iter = second.n_iter;
}

void rg_leave_hill(struct regression_workspace *workspace, const struct rg_repulsion *repulsion,
                   const struct regression_params *params, struct regression_fit *fit)
{
    struct rg_loss loss = rg_repulsion_loss(repulsion);
    fit->n_iter = 0;
    if (repulsion->strength > 1) {
        step_off_ridge(workspace, repulsion->width);
        descend_twice(workspace, loss, params, fit);
    } else {
        rg_newton(workspace, &loss, params, fit);
    }
    rg_report_line(workspace, workspace->design.y_centre, fit);
}
