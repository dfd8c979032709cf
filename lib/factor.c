#include "factor.h"

#include "vector.h"

#include <float.h>
#include <gsl/gsl_cblas.h>
#include <gsl/gsl_linalg.h>

static const double CLEARLY_NEGATIVE_PIVOT = -1e-8;

/* Unlike GSL's plain Cholesky, the pivoted one never calls the error handler on a bad matrix. */
static void decompose(struct rg_factor *factor)
{
    size_t count = factor->count;
    factor->pivots[0] = 0;
    if (count < 2)
        return;
    gsl_matrix_view ldlt = gsl_matrix_view_array(factor->ldlt, count, count);
    gsl_permutation pivots = {.size = count, .data = factor->pivots};
    gsl_linalg_pcholesky_decomp(&ldlt.matrix, &pivots);
}

bool rg_factorise(struct rg_factor *factor, size_t size, const double *matrix, const bool *chosen,
                  double damping)
{
    bool convex = true;
    size_t count = 0;
    for (size_t j = 0; j < size; j++) {
        double diagonal = chosen && !chosen[j] ? 0 : matrix[j * size + j];
        convex = convex && diagonal >= 0;
        if (diagonal > 0) {
            factor->unit[count] = 1 / sqrt(diagonal);
            factor->members[count++] = j;
        }
    }
    for (size_t j = 0; j < count; j++) {
        const double *row = matrix + factor->members[j] * size;
        for (size_t k = 0; k < j; k++)
            factor->ldlt[j * count + k] =
                row[factor->members[k]] * factor->unit[j] * factor->unit[k];
        factor->ldlt[j * count + j] = 1 + damping;
    }
    factor->size = size;
    factor->count = count;
    decompose(factor);

    double rounding = 4 * DBL_EPSILON * (double)count;
    factor->rank = 0;
    for (size_t j = 0; j < count; j++) {
        double pivot = factor->ldlt[j * count + j];
        convex = convex && pivot > CLEARLY_NEGATIVE_PIVOT;
        if (factor->rank == j && pivot > rounding)
            factor->rank++;
    }
    return convex;
}

static void substitute(const struct rg_factor *factor, enum CBLAS_TRANSPOSE transpose)
{
    if (factor->rank > 1)
        cblas_dtrsv(CblasRowMajor, CblasLower, transpose, CblasUnit, (int)factor->rank,
                    factor->ldlt, (int)factor->count, factor->scratch, 1);
}

void rg_factor_solve(const struct rg_factor *factor, const double *right, double *out)
{
    for (size_t j = 0; j < factor->rank; j++) {
        size_t member = factor->pivots[j];
        factor->scratch[j] = right[factor->members[member]] * factor->unit[member];
    }
    substitute(factor, CblasNoTrans);
    for (size_t j = 0; j < factor->rank; j++)
        factor->scratch[j] /= factor->ldlt[j * factor->count + j];
    substitute(factor, CblasTrans);

    fill(factor->size, 0, out);
    for (size_t j = 0; j < factor->rank; j++) {
        size_t member = factor->pivots[j];
        out[factor->members[member]] = factor->scratch[j] * factor->unit[member];
    }
}
