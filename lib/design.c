#include "design.h"

#include "vector.h"

#include <float.h>
#include <gsl/gsl_cblas.h>

constexpr int CACHED_ROWS =
    256; /* so many rows of every column stay in cache while they are multiplied */

static void load_weights(struct rg_design *design, const double *weights)
{
    size_t rows = design->rows;
    design->total_weight = weights ? absolute_sum(rows, weights) : (double)rows;
    if (weights)
        scale_and_shift(rows, weights, 1 / design->total_weight, 0, design->weights);
    else
        fill(rows, 1 / design->total_weight, design->weights);
    fill(design->all_rows - rows, 0, design->weights + rows);
}

/* Means are summed as offsets from this row. That keeps the digits of timestamps, and centres a
 * constant column to exactly 0. */
static size_t first_heavy_row(const struct rg_design *design)
{
    double half_the_mean = 0.5 / (double)design->rows;
    size_t row = 0;
    while (design->weights[row] < half_the_mean)
        row++;
    return row;
}

static void gather(size_t count, const double *matrix, size_t stride, size_t column, double origin,
                   double *out)
{
#pragma omp simd
    for (size_t i = 0; i < count; i++)
        out[i] = matrix[i * stride + column] - origin;
}

/* Subtracts the weighted mean of the training rows from `count` values, and returns it. */
static double remove_mean(const struct rg_design *design, size_t count, double *values)
{
    double mean = dot(design->rows, design->weights, values);
    scale_and_shift(count, values, 1, -mean, values);
    return mean;
}

static double root_mean_square(const struct rg_design *design, const double *values)
{
    return sqrt(weighted_dot(design->rows, design->weights, values, values));
}

/* Scales a centred column and returns the scale. One that varies only by rounding becomes 0. */
static double remove_scale(const struct rg_design *design, double centre, double *column)
{
    double rounding = larger(4 * DBL_EPSILON * fabs(centre), 1e-140);
    double scale = root_mean_square(design, column);
    if (scale <= rounding) {
        fill(design->rows, 0, column);
        scale = absolute_sum(design->all_rows, column); /* Query rows may still differ. */
    }
    if (scale <= rounding) {
        fill(design->all_rows, 0, column);
        return 1;
    }
    scale_and_shift(design->all_rows, column, 1 / scale, 0, column);
    return scale;
}

VECTORISED void rg_design_load(struct rg_design *design, const struct regression_data *data,
                               bool intercept, enum rg_scaling scaling)
{
    size_t rows = data->rows, terms = data->features;
    design->rows = rows;
    design->all_rows = rows + data->queries;
    design->terms = terms;
    design->columns = terms + intercept;
    load_weights(design, data->weights);

    bool centred = intercept && scaling == RG_STANDARDISE;
    size_t anchor = first_heavy_row(design);
    for (size_t j = 0; j < terms; j++) {
        double *column = rg_column(design, j);
        double centre = centred ? data->x[anchor * terms + j] : 0;
        gather(rows, data->x, terms, j, centre, column);
        gather(data->queries, data->query, terms, j, centre, column + rows);
        if (centred)
            centre += remove_mean(design, design->all_rows, column);
        design->centre[j] = centre;
        design->scale[j] = scaling == RG_STANDARDISE ? remove_scale(design, centre, column) : 1;
    }
    if (intercept)
        fill(design->all_rows, 1, rg_column(design, terms));

    design->y_centre = centred ? data->y[anchor] : 0;
    scale_and_shift(rows, data->y, 1, -design->y_centre, design->y);
    fill(data->queries, 0, design->y + rows);
    if (centred)
        design->y_centre += remove_mean(design, rows, design->y);
    design->y_scale = root_mean_square(design, design->y);
}

double rg_design_y_deviation(const struct rg_design *design)
{
    double anchor = design->y[first_heavy_row(design)], mean = 0, variance = 0;
    for (size_t i = 0; i < design->rows; i++)
        mean += design->weights[i] * (design->y[i] - anchor);
    for (size_t i = 0; i < design->rows; i++)
        variance += design->weights[i] * square(design->y[i] - anchor - mean);
    return sqrt(variance);
}

VECTORISED void rg_design_predict(const struct rg_design *design, const double *theta,
                                  double *prediction)
{
    double intercept = rg_has_intercept(design) ? theta[design->terms] : 0;
    scale_and_shift(design->all_rows, design->z, theta[0], intercept, prediction);
    for (size_t j = 1; j < design->terms; j++)
        add_scaled(design->all_rows, prediction, theta[j], rg_column(design, j), prediction);
}

VECTORISED void rg_design_correlate(const struct rg_design *design, const double *row_values,
                                    double *out)
{
    for (size_t j = 0; j < design->columns; j++)
        out[j] = dot(design->all_rows, row_values, rg_column(design, j));
}

VECTORISED void rg_design_gram(const struct rg_design *design, const double *row_weights,
                               size_t size, double *gram)
{
    fill(size * size, 0, gram);
    for (size_t first = 0; first < design->all_rows; first += CACHED_ROWS) {
        size_t left = design->all_rows - first, count = left < CACHED_ROWS ? left : CACHED_ROWS;
        for (size_t j = 0; j < size; j++)
            for (size_t k = 0; k <= j; k++)
                gram[j * size + k] +=
                    weighted_dot(count, row_weights + first, rg_column(design, j) + first,
                                 rg_column(design, k) + first);
    }
    for (size_t j = 0; j < size; j++)
        for (size_t k = 0; k < j; k++)
            gram[k * size + j] = gram[j * size + k];
}

VECTORISED double rg_design_mean_squared_error(const struct rg_design *design,
                                               const double *prediction)
{
    const double *weights = design->weights, *y = design->y;
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < design->rows; i++)
        sum += weights[i] * square(y[i] - prediction[i]);
    return sum;
}

double rg_row_norm_squared(const struct rg_design *design, size_t row)
{
    int stride = (int)design->all_rows;
    return cblas_ddot((int)design->columns, design->z + row, stride, design->z + row, stride);
}

double rg_row_predict(const struct rg_design *design, size_t row, const double *theta)
{
    return cblas_ddot((int)design->columns, design->z + row, (int)design->all_rows, theta, 1);
}

void rg_row_add(const struct rg_design *design, size_t row, double factor, double *theta)
{
    cblas_daxpy((int)design->columns, factor, design->z + row, (int)design->all_rows, theta, 1);
}
