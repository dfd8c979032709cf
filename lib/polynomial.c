#include "polynomial.h"

#include <aerostat/regression.h>

size_t regression_term_count(size_t features, unsigned degree)
{
    size_t with_constant = 1; /* (features + degree) choose degree */
    for (size_t k = 0; k < degree; k++) {
        if (features >= SIZE_MAX - k ||
            __builtin_mul_overflow(with_constant, features + k + 1, &with_constant))
            return SIZE_MAX;
        with_constant /= k + 1;
    }
    return with_constant - 1;
}

unsigned regression_next_term(size_t features, size_t *factors, unsigned count)
{
    unsigned kept = count;
    while (kept > 0 && factors[kept - 1] == features - 1)
        kept--;
    size_t feature = 0;
    if (kept > 0)
        feature = factors[--kept] + 1;
    else
        count++;
    for (unsigned k = kept; k < count; k++)
        factors[k] = feature;
    return count;
}

void rg_expand(size_t rows, size_t features, const double *x, const double *origin, size_t terms,
               double *expanded)
{
    size_t factors[REGRESSION_MAX_DEGREE] = {};
    for (size_t i = 0; i < rows; i++) {
        unsigned count = 0;
        for (size_t term = 0; term < terms; term++) {
            count = regression_next_term(features, factors, count);
            double product = 1;
            for (unsigned k = 0; k < count; k++)
                product *= x[i * features + factors[k]] - origin[factors[k]];
            expanded[i * terms + term] = product;
        }
    }
}

/* Counts the terms that come before this one. */
static size_t term_index(size_t features, const size_t *factors, unsigned count)
{
    size_t index = regression_term_count(features, count - 1), least = 0;
    for (unsigned k = 0; k < count; k++) {
        /* Products of exactly d out of n features are as many as those of up to d out of n - 1. */
        for (size_t feature = least; feature < factors[k]; feature++)
            index += regression_term_count(features - feature - 1, count - k - 1) + 1;
        least = factors[k];
    }
    return index;
}

void rg_remove_origin(size_t features, const double *origin, size_t terms, double *coef,
                      double *intercept)
{
    size_t factors[REGRESSION_MAX_DEGREE] = {}, kept[REGRESSION_MAX_DEGREE];
    unsigned count = 0;
    for (size_t term = 0; term < terms; term++) {
        count = regression_next_term(features, factors, count);
        /* Multiplied out, a term adds to each lower one that keeps a subset of its factors. */
        for (unsigned subset = 0; subset + 1 < 1U << count; subset++) {
            double part = coef[term];
            unsigned kept_count = 0;
            for (unsigned k = 0; k < count; k++) {
                if (subset >> k & 1)
                    kept[kept_count++] = factors[k];
                else
                    part *= -origin[factors[k]];
            }
            *(kept_count ? &coef[term_index(features, kept, kept_count)] : intercept) += part;
        }
    }
}
