/* Every array that a solve uses. None carries anything from one solve to the next. */
#pragma once

#include "design.h"
#include "factor.h"

#include <gsl/gsl_rng.h>

struct regression_workspace {
    struct regression_capacity capacity;
    struct rg_allocation *allocations;
    bool out_of_memory;

    struct rg_design design;
    struct rg_factor factor;
    gsl_rng random;
    double *expanded; /* the rows, then the queries, as polynomial terms */
    double *origin;   /* of each feature in those terms */

    /* One for each column of the design. */
    double *theta;
    double *l1; /* the penalty is the sum of l1 |theta| + l2 theta^2 / 2 */
    double *l2;
    double *gradient;
    double *step;
    double *trial_theta;
    double *start_theta;
    double *kept_theta;
    double *column_scratch;
    bool *chosen;

    /* Columns x columns. */
    double *hessian;
    double *gram;

    /* One for each row and query. */
    double *prediction;
    double *slope; /* of the loss, by each prediction */
    double *curvature;
    double *change; /* in the predictions, for a full step */
    double *trial_prediction;
    double *side; /* of the barrier: 1, -1, or 0 for a row that may cross it */
    double *row_scratch;
    size_t *order;

    /* One for each class, and for each class and term. */
    double *class_weight;
    double *class_mean;
    double *class_variance;

    /* What struct regression_fit points to. */
    double *coef;
    double *fitted;
    double *query_prediction;
    double *query_std;
    double *query_probability;
    bool *inlier_mask;
};

/* Seeds the generator and lists the training rows that have weight in `order`. Returns how many. */
size_t rg_start_sampling(struct regression_workspace *workspace, uint32_t seed);

/* Moves `wanted` rows, drawn at random from the first `count` of `order`, to its front. */
void rg_draw_rows(struct regression_workspace *workspace, size_t count, size_t wanted);
