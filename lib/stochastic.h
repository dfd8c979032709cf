/* Step sizes for the solvers that look at one row at a time. */
#pragma once

#include "design.h"
#include "vector.h"

/* The largest weight * squared length of a row. Its inverse is a step that no row overshoots. */
static inline double rg_steepest_row(const struct rg_design *design)
{
    double steepest = 0;
    for (size_t i = 0; i < design->rows; i++)
        steepest = larger(design->weights[i] * rg_row_norm_squared(design, i), steepest);
    return steepest > 0 ? steepest : 1;
}

/* Steps shrink towards 0 over the passes allowed, so that the noise of single rows dies away. */
static inline double rg_annealing(unsigned pass, unsigned passes)
{
    return square(square(1 - (double)pass / passes));
}
