/* Solves the barrier model under a kernel that no row may cross. */
#include "models.h"
#include "quadratic.h"
#include "repulsion.h"
#include "vector.h"

#include <float.h>

/* Nearer a barrier than this share of y's scale, Newton's equations run out of digits. */
static const double CLOSEST_APPROACH = 1e-11;

/* A weak barrier is reached through stronger ones, each this many times the next. */
static const double STAGE_RATIO = 30;

/* The least distance from the barrier that survives rounding, here and in coef x + intercept. */
static double resolution(const struct regression_workspace *workspace, double point, double scale)
{
    const struct rg_design *design = &workspace->design;
    double magnitude = fabs(point) + fabs(design->y_centre);
    for (size_t j = 0; j < design->terms; j++)
        magnitude += fabs(workspace->theta[j] / design->scale[j] * design->centre[j]);
    return larger(CLOSEST_APPROACH * scale, 16 * DBL_EPSILON * magnitude);
}

static bool start_feasibly(struct regression_workspace *workspace,
                           const struct regression_params *params, double clearance, double margin,
                           double least)
{
    const struct rg_design *design = &workspace->design;
    if (params->fit_intercept && params->repulsion_side != REGRESSION_SIDE_AUTO) {
        double lift = larger(margin - clearance, 0);
        if (params->repulsion_side == REGRESSION_SIDE_BELOW)
            lift = -lift;
        workspace->theta[design->terms] += lift;
        scale_and_shift(design->all_rows, workspace->prediction, 1, lift, workspace->prediction);
        return true;
    }
    if (clearance > least)
        return true;
    bool found = rg_find_feasible(workspace, margin, least / 100);
    rg_set_penalties(workspace, params->alpha * params->l1_ratio,
                     params->alpha * rg_l2_ratio(params));
    return found;
}

/* Force times distance, at its largest among the rows whose weight is raised to least_weight: about
 * what such a row costs the objective. 0 if none of them is in the barrier's zone. */
static double stage_error(const struct rg_repulsion *repulsion, const double *distance)
{
    double nearest = repulsion->width;
    for (size_t i = 0; i < repulsion->design->all_rows; i++)
        if (fabs(distance[i]) < nearest && repulsion->side[i] != 0 &&
            rg_repulsion_weight(repulsion, i) < repulsion->least_weight)
            nearest = fabs(distance[i]);
    double force = -rg_kernel_at(repulsion->kernel, repulsion->width, nearest).slope;
    return repulsion->least_weight * force * nearest;
}

static bool stage_is_solved(const void *context, const double *distance, double decrease)
{
    return decrease < stage_error(context, distance);
}

/* Newton's method jams against a barrier that is weak, or whose rows are light. So every row first
 * counts at least `first_weight`, and that falls in stages to `last_weight`. */
static void follow_stages(struct regression_workspace *workspace, struct rg_repulsion *repulsion,
                          double first_weight, double last_weight,
                          const struct regression_params *params, struct regression_fit *fit)
{
    struct rg_loss loss = rg_repulsion_loss(repulsion);
    loss.is_enough = stage_is_solved;
    repulsion->least_weight = first_weight;
    while (repulsion->least_weight > last_weight && fit->n_iter < params->max_iter) {
        rg_newton(workspace, &loss, params, fit);
        if (fit->converged && stage_error(repulsion, workspace->prediction) == 0)
            return;
        repulsion->least_weight /= STAGE_RATIO;
    }
    loss.is_enough = nullptr;
    repulsion->least_weight = last_weight;
    rg_newton(workspace, &loss, params, fit);
}

static double lightest_weight(const struct rg_repulsion *repulsion)
{
    double lightest = INFINITY;
    for (size_t i = 0; i < repulsion->design->all_rows; i++)
        if (repulsion->side[i] != 0)
            lightest = smaller(rg_repulsion_weight(repulsion, i), lightest);
    return lightest;
}

/* The weight with which a row at `distance` pushes with `force`. */
static double weight_for(const struct rg_repulsion *repulsion, double force, double distance)
{
    return force / -rg_kernel_at(repulsion->kernel, repulsion->width, distance).slope;
}

/* Where the nearest row starts: where a log barrier would hold it if all rows were as near, but not
 * so near that Newton's method is slow to get away. */
static double starting_margin(const struct rg_repulsion *repulsion, double clearance)
{
    double width = repulsion->width, stiffness = 1 + repulsion->strength;
    double middle = clearance / stiffness / 2;
    double balance =
        middle + sqrt(square(middle) + repulsion->strength / stiffness * square(width));
    return larger(balance,
                  repulsion->kernel == REGRESSION_KERNEL_LOG_BARRIER ? width / 4 : width / 2);
}

static void report_barrier(struct regression_workspace *workspace, double point,
                           struct regression_fit *fit)
{
    const struct rg_design *design = &workspace->design;
    rg_report_line(workspace, point, fit);
    for (size_t i = 0; i < design->all_rows; i++) {
        double *prediction = i < design->rows ? &workspace->fitted[i]
                                              : &workspace->query_prediction[i - design->rows];
        if (*prediction == point && workspace->side[i] != 0)
            *prediction = nextafter(point, workspace->side[i] * INFINITY);
    }
}

enum regression_status rg_clear_wall(struct regression_workspace *workspace,
                                     struct rg_repulsion *exact,
                                     const struct regression_params *params,
                                     struct regression_fit *fit)
{
    const struct rg_design *design = &workspace->design;
    exact->offset = exact->point;
    exact->point = 0;
    scale_and_shift(design->all_rows, workspace->prediction, 1, -exact->offset,
                    workspace->prediction);

    double clearance = rg_clearance(design, workspace->side, workspace->prediction);
    double scale = larger(rg_repulsion_loss(exact).scale, -clearance);
    double least = resolution(workspace, params->repulsion_point, scale);
    struct rg_repulsion solved = *exact;
    solved.width = larger(exact->width, 100 * least);
    double margin = starting_margin(&solved, clearance);
    if (!start_feasibly(workspace, params, clearance, margin, least))
        return rg_fail(fit, REGRESSION_INFEASIBLE,
                       "infeasible: no fit keeps every row on its side of the barrier");

    /* The first stage balances the pull back to the free fit, shared among the rows. The last is
     * the problem itself, unless a row would then come closer than can be resolved. */
    double pull = larger(-clearance, 0) / (double)design->all_rows;
    double first_weight = weight_for(&solved, pull, solved.width / 2) / STAGE_RATIO;
    double lightest = lightest_weight(&solved);
    double last_weight = larger(lightest, weight_for(&solved, scale, least));
    fit->n_iter = 0;
    follow_stages(workspace, &solved, first_weight, last_weight, params, fit);
    if (solved.least_weight > lightest || solved.width > exact->width) {
        struct rg_loss loss = rg_repulsion_loss(exact);
        fit->objective = rg_objective(workspace, &loss, workspace->theta, workspace->prediction);
    }
    report_barrier(workspace, params->repulsion_point, fit);
    return REGRESSION_OK;
}
