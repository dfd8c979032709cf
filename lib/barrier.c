/* The barrier model: least squares, repelled from a point. */
#include "models.h"
#include "repulsion.h"
#include "vector.h"

#include <float.h>

static double repulsion_width(const struct rg_design *design,
                              const struct regression_params *params)
{
    if (params->repulsion_width > 0)
        return params->repulsion_width;
    double deviation = rg_design_y_deviation(design);
    return deviation > 0 ? deviation : 1;
}

/* Sets each row's side, and returns how many rows are across the point or within `width` of it. */
static size_t choose_sides(struct regression_workspace *workspace, enum regression_side wanted,
                           double point, double width)
{
    const struct rg_design *design = &workspace->design;
    double given = wanted == REGRESSION_SIDE_BELOW ? -1 : 1;
    size_t near = 0;
    for (size_t i = 0; i < design->all_rows; i++) {
        double distance = workspace->prediction[i] - point;
        double side = wanted == REGRESSION_SIDE_AUTO && distance < 0 ? -1 : given;
        bool repelled = design->weights[i] > 0 || i >= design->rows;
        workspace->side[i] = repelled ? side : 0;
        near += repelled && side * distance < width;
    }
    return near;
}

enum regression_status rg_fit_barrier(struct regression_workspace *workspace,
                                      const struct regression_data *data,
                                      const struct regression_params *params,
                                      struct regression_fit *fit)
{
    struct rg_design *design = &workspace->design;
    rg_design_load(design, data, params->fit_intercept, RG_STANDARDISE);
    rg_least_squares(workspace, params->alpha * params->l1_ratio,
                     params->alpha * rg_l2_ratio(params), params, fit);

    struct rg_repulsion repulsion = {
        .design = design,
        .kernel = params->kernel,
        .width = repulsion_width(design, params),
        .strength = params->alpha * params->repulsion_ratio,
        .point = params->repulsion_point - design->y_centre,
        .side = workspace->side,
    };
    double rounding = 16 * DBL_EPSILON * (fabs(design->y_centre) + fabs(repulsion.point));
    size_t near = choose_sides(workspace, params->repulsion_side, repulsion.point,
                               larger(repulsion.width, rounding));
    if (repulsion.strength == 0 || (rg_is_barrier(params->kernel) && near == 0))
        rg_report_line(workspace, design->y_centre, fit);
    else if (rg_is_barrier(params->kernel))
        return rg_clear_wall(workspace, &repulsion, params, fit);
    else
        rg_leave_hill(workspace, &repulsion, params, fit);
    return REGRESSION_OK;
}
