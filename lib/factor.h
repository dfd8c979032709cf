/* Solves symmetric systems that may be singular, by GSL's pivoted Cholesky factorisation. */
#pragma once

#include <stddef.h>

struct rg_factor {
    size_t size;     /* of the matrix */
    size_t count;    /* of the unknowns in `members` */
    size_t rank;     /* so many pivots are more than rounding */
    size_t *members; /* the unknowns that take part */
    size_t *pivots;
    double *unit; /* scales each member's diagonal to 1 */
    double *ldlt;
    double *scratch;
};

/* Factors the rows and columns that are `chosen` (null: all), from the lower triangle, after
 * raising the diagonal by the fraction `damping`. Returns false if they curve downwards in some
 * direction. */
bool rg_factorise(struct rg_factor *factor, size_t size, const double *matrix, const bool *chosen,
                  double damping);

/* Unknowns that were not chosen, or that depend on the others, come out 0. `out` may be `right`. */
void rg_factor_solve(const struct rg_factor *factor, const double *right, double *out);
