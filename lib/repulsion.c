#include "repulsion.h"

#include "vector.h"

/* The share of its distance from a barrier that a row may cover in one step. */
static const double BARRIER_APPROACH = 0.95;

/* A soft kernel's step moves a row by at most this share of its distance from the point, or of the
 * width. So the search follows its own valley and does not leap a ridge into another. */
static const double SOFT_STRIDE = 0.25;

static inline struct rg_kernel_value kernel_at(enum regression_kernel kernel, double width,
                                               double distance)
{
    double area = square(width), u = fabs(distance) / width;
    if (kernel == REGRESSION_KERNEL_GAUSSIAN) {
        double bell = exp(-square(u) / 2);
        return (struct rg_kernel_value){area * bell, -distance * bell, u * (u * bell) - bell};
    }
    if (kernel == REGRESSION_KERNEL_CAUCHY) {
        double bell = 1 / (1 + square(u));
        return (struct rg_kernel_value){area * bell / 2, -distance * square(bell),
                                        (3 - 4 * bell) * square(bell)};
    }
    if (u >= 1)
        return (struct rg_kernel_value){};
    double v = width / fabs(distance), outward = copysign(width, distance);
    if (kernel == REGRESSION_KERNEL_LOG_BARRIER)
        return (struct rg_kernel_value){area * (-log(u) - (1 - u) * (1 + u) / 2), outward * (u - v),
                                        square(v) + 1};
    return (struct rg_kernel_value){area * square(v - 1) / 2, outward * (1 - v) * square(v),
                                    (3 * v - 2) * v * square(v)};
}

struct rg_kernel_value rg_kernel_at(enum regression_kernel kernel, double width, double distance)
{
    return kernel_at(kernel, width, distance);
}

static double evaluate(const void *context, const double *prediction, double *slope,
                       double *curvature)
{
    const struct rg_repulsion repulsion = *(const struct rg_repulsion *)context;
    const double *weights = repulsion.design->weights, *y = repulsion.design->y;
    size_t rows = repulsion.design->all_rows;
    double loss = 0;
#pragma omp simd reduction(+ : loss)
    for (size_t i = 0; i < rows; i++) {
        double error = prediction[i] + repulsion.offset - y[i];
        slope[i] = weights[i] * error;
        curvature[i] = weights[i];
        loss += weights[i] * error * error / 2;
    }

    double reach = rg_is_barrier(repulsion.kernel) ? repulsion.width : INFINITY;
    for (size_t i = 0; i < rows; i++) {
        double distance = prediction[i] - repulsion.point;
        if (fabs(distance) >= reach || repulsion.side[i] == 0)
            continue;
        double weight = larger(rg_repulsion_weight(&repulsion, i), repulsion.least_weight);
        struct rg_kernel_value phi = kernel_at(repulsion.kernel, repulsion.width, distance);
        loss += weight * phi.value;
        slope[i] += weight * phi.slope;
        curvature[i] += weight * phi.curvature;
    }
    return loss;
}

static double longest_barrier_step(const void *context, const double *distance,
                                   const double *change)
{
    const struct rg_repulsion *repulsion = context;
    double fastest = 0;
    for (size_t i = 0; i < repulsion->design->all_rows; i++) {
        double approach = -repulsion->side[i] * change[i];
        if (approach > fastest * fabs(distance[i]))
            fastest = approach / fabs(distance[i]);
    }
    return BARRIER_APPROACH / fastest;
}

static double longest_soft_step(const void *context, const double *prediction, const double *change)
{
    const struct rg_repulsion *repulsion = context;
    double fastest = 0;
    for (size_t i = 0; i < repulsion->design->all_rows; i++) {
        double room = larger(fabs(prediction[i] - repulsion->point), repulsion->width);
        fastest = larger(fabs(repulsion->side[i] * change[i]) / room, fastest);
    }
    return SOFT_STRIDE / fastest;
}

struct rg_loss rg_repulsion_loss(const struct rg_repulsion *repulsion)
{
    bool barrier = rg_is_barrier(repulsion->kernel);
    /* Even a constant y is rounded in proportion to these. */
    double least_scale = larger(1e-4 * fabs(repulsion->offset), 1e-6 * repulsion->width);
    return (struct rg_loss){
        .context = repulsion,
        .evaluate = evaluate,
        .longest_step = barrier ? longest_barrier_step : longest_soft_step,
        .may_be_concave = !barrier,
        .scale = larger(repulsion->design->y_scale, least_scale),
    };
}
