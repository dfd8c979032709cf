/* The data as the linear models see it: centred and scaled, so that no solver depends on units.
 *
 * A fit in these coordinates is `theta`: a coefficient a term, then the intercept if there is one.
 * Names shared between the library's files start with rg_, to keep clear of its users' names. */
#pragma once

#include <aerostat/regression.h>

struct rg_design {
    size_t rows;     /* training rows */
    size_t all_rows; /* those, then the query rows */
    size_t terms;
    size_t columns; /* the terms, then a column of ones if there is an intercept */
    double *z;      /* one column after another, each of all_rows */
    double *centre; /* a term is centre + scale * z */
    double *scale;
    double *weights; /* sum to 1; 0 for query rows */
    double total_weight;
    double *y; /* less y_centre; 0 for query rows */
    double y_centre;
    double y_scale; /* weighted root mean square of `y` */
};

enum rg_scaling {
    RG_STANDARDISE,
    RG_KEEP_UNITS,
};

void rg_design_load(struct rg_design *design, const struct regression_data *data, bool intercept,
                    enum rg_scaling scaling);

static inline double *rg_column(const struct rg_design *design, size_t column)
{
    return design->z + column * design->all_rows;
}

static inline bool rg_has_intercept(const struct rg_design *design)
{
    return design->columns > design->terms;
}

/* The weighted standard deviation of y. */
double rg_design_y_deviation(const struct rg_design *design);

/* prediction = Z theta, for all rows. */
void rg_design_predict(const struct rg_design *design, const double *theta, double *prediction);

/* out = Z' row_values. */
void rg_design_correlate(const struct rg_design *design, const double *row_values, double *out);

/* gram = Z' diag(row_weights) Z, over the first `size` columns. */
void rg_design_gram(const struct rg_design *design, const double *row_weights, size_t size,
                    double *gram);

/* The weighted mean of (y - prediction)^2. */
double rg_design_mean_squared_error(const struct rg_design *design, const double *prediction);

/* One row's squared length, prediction, and theta += factor * row. */
double rg_row_norm_squared(const struct rg_design *design, size_t row);
double rg_row_predict(const struct rg_design *design, size_t row, const double *theta);
void rg_row_add(const struct rg_design *design, size_t row, double factor, double *theta);
