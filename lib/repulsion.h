/* The smooth part of the barrier objective, as a loss for Newton's method, and its solvers. */
#pragma once

#include "newton.h"

struct rg_repulsion {
    const struct rg_design *design;
    enum regression_kernel kernel;
    double width;
    double strength;     /* alpha * repulsion_ratio */
    double least_weight; /* every repelled row counts at least this much */
    double offset;       /* a prediction + offset is in the units of the design's y */
    double point;        /* among the predictions; 0 for a barrier, whose offset is its place */
    const double *side;  /* 0 for rows that are not repelled */
};

/* phi, phi' and phi'' at a distance from the point. */
struct rg_kernel_value {
    double value, slope, curvature;
};

struct rg_kernel_value rg_kernel_at(enum regression_kernel kernel, double width, double distance);

static inline bool rg_is_barrier(enum regression_kernel kernel)
{
    return kernel == REGRESSION_KERNEL_LOG_BARRIER || kernel == REGRESSION_KERNEL_INVERSE_BARRIER;
}

/* The row's own weight in the repulsion, whatever least_weight is. */
static inline double rg_repulsion_weight(const struct rg_repulsion *repulsion, size_t row)
{
    const struct rg_design *design = repulsion->design;
    return row < design->rows ? repulsion->strength * design->weights[row]
                              : repulsion->strength / (double)design->rows;
}

struct rg_loss rg_repulsion_loss(const struct rg_repulsion *repulsion);

/* How far the nearest repelled row is on its own side of a barrier; negative if one is across. */
double rg_clearance(const struct rg_design *design, const double *side, const double *distance);

/* Moves `theta` and the distances in `prediction` until every row is on its side by more than
 * `resolution`, and if it can by `margin`. Returns false if there is no such fit. Clears the
 * workspace's penalties. */
bool rg_find_feasible(struct regression_workspace *workspace, double margin, double resolution);

/* These two go on from the fit without repulsion, under a soft kernel and under a barrier. */
void rg_leave_hill(struct regression_workspace *workspace, const struct rg_repulsion *repulsion,
                   const struct regression_params *params, struct regression_fit *fit);
enum regression_status rg_clear_wall(struct regression_workspace *workspace,
                                     struct rg_repulsion *exact,
                                     const struct regression_params *params,
                                     struct regression_fit *fit);
