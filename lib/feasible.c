/* Finds a start for Newton's method that has every row on its side of a barrier. */
#include "quadratic.h"
#include "repulsion.h"
#include "vector.h"

constexpr int MAX_STEPS_A_MARGIN = 200;

/* The loss is the squared shortfall of each row from being `margin` clear. */
struct shortfall {
    const struct rg_design *design;
    const double *side;
    double margin;
};

double rg_clearance(const struct rg_design *design, const double *side, const double *distance)
{
    double nearest = INFINITY;
    for (size_t i = 0; i < design->all_rows; i++)
        if (side[i] != 0)
            nearest = smaller(side[i] * distance[i], nearest);
    return nearest;
}

static double evaluate(const void *context, const double *distance, double *slope,
                       double *curvature)
{
    const struct shortfall *shortfall = context;
    double loss = 0;
    for (size_t i = 0; i < shortfall->design->all_rows; i++) {
        double side = shortfall->side[i];
        double missing = side == 0 ? 0 : larger(shortfall->margin - side * distance[i], 0);
        loss += square(missing) / 2;
        slope[i] = -side * missing;
        curvature[i] = missing > 0;
    }
    return loss;
}

static bool is_well_clear(const void *context, const double *distance, double)
{
    const struct shortfall *shortfall = context;
    return rg_clearance(shortfall->design, shortfall->side, distance) > shortfall->margin / 2;
}

bool rg_find_feasible(struct regression_workspace *workspace, double margin, double resolution)
{
    const struct rg_design *design = &workspace->design;
    struct shortfall shortfall = {design, workspace->side, margin};
    struct regression_params limits = {.tol = 1e-10, .max_iter = MAX_STEPS_A_MARGIN};
    rg_set_penalties(workspace, 0, 0);

    /* If any fit clears a margin, the least shortfall from it is 0. */
    while (shortfall.margin > resolution) {
        struct rg_loss loss = {.context = &shortfall,
                               .evaluate = evaluate,
                               .is_enough = is_well_clear,
                               .scale = shortfall.margin};
        struct regression_fit report = {};
        rg_newton(workspace, &loss, &limits, &report);
        if (rg_clearance(design, workspace->side, workspace->prediction) > resolution)
            return true;
        shortfall.margin /= 30;
    }
    return false;
}
