/* Polynomial terms, in the order of scikit-learn's PolynomialFeatures. */
#pragma once

#include <stddef.h>

/* Writes each row's `terms` products of x - origin. */
void rg_expand(size_t rows, size_t features, const double *x, const double *origin, size_t terms,
               double *expanded);

/* Rewrites a polynomial in x - origin as one in x. */
void rg_remove_origin(size_t features, const double *origin, size_t terms, double *coef,
                      double *intercept);
