/* Weighted regression that is repelled from a point, and the classic estimators beside it.
 *
 *     struct regression_capacity capacity = {.rows = 60, .terms = 1, .queries = 1};
 *     struct regression_workspace *workspace = regression_workspace_new(&capacity);
 *     struct regression_params params = regression_defaults(REGRESSION_BARRIER);
 *     struct regression_fit fit;
 *     if (regression_solve(workspace, &data, &params, &fit) == REGRESSION_OK)
 *         use(fit.query_prediction[0]);
 *     regression_workspace_free(workspace);
 *
 * Only regression_workspace_new() allocates. The library does no I/O, has no global state and
 * never calls GSL's error handler. A workspace serves one thread at a time.
 *
 * Build with `pkg-config --cflags --libs aerostat-regression`.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    REGRESSION_MAX_DEGREE = 10,
};

/* Apart from the barrier, objectives and defaults are scikit-learn's. */
enum regression_model {
    /* With weights s that sum to 1, predictions p, n rows and query rows q:
     *   sum s (y - p)^2 / 2
     *   + alpha repulsion_ratio [sum s phi(p - point) + sum_q phi(p_q - point) / n]
     *   + alpha l1_ratio |coef|_1 + alpha (1 - l1_ratio - repulsion_ratio) |coef|^2 / 2 */
    REGRESSION_BARRIER,
    REGRESSION_OLS,            /* sum w (y - p)^2 */
    REGRESSION_RIDGE,          /* the same + alpha |coef|^2 */
    REGRESSION_LASSO,          /* the elastic net with l1_ratio 1 */
    REGRESSION_ELASTIC_NET,    /* the barrier objective without repulsion */
    REGRESSION_BAYESIAN_RIDGE, /* learns its penalty and the noise; gives query_std */
    REGRESSION_SGD,            /* least squares by one gradient step a row */
    REGRESSION_RANSAC,         /* least squares on the largest consensus; gives inlier_mask */
    REGRESSION_LOGISTIC,       /* |coef|^2 / 2 + c sum w log-loss, for labels 0 and 1 */
    REGRESSION_GAUSSIAN_NB,    /* naive Bayes, for labels 0, 1, 2, ... */
    REGRESSION_KNN,            /* a vote of the k nearest rows, each with its weight */
};

/* phi(d), with u = |d| / width. */
enum regression_kernel {
    REGRESSION_KERNEL_GAUSSIAN,        /* width^2 exp(-u^2 / 2) */
    REGRESSION_KERNEL_CAUCHY,          /* width^2 / (2 (1 + u^2)) */
    REGRESSION_KERNEL_LOG_BARRIER,     /* width^2 (-ln u - (1 - u^2) / 2) for u < 1, else 0 */
    REGRESSION_KERNEL_INVERSE_BARRIER, /* width^2 (1 / u - 1)^2 / 2 for u < 1, else 0 */
};

/* The side of a barrier on which query rows, and rows with weight, are strictly kept. */
enum regression_side {
    REGRESSION_SIDE_AUTO, /* each row stays where the fit without repulsion put it */
    REGRESSION_SIDE_ABOVE,
    REGRESSION_SIDE_BELOW,
};

enum regression_logistic_solver {
    REGRESSION_SOLVER_NEWTON,
    REGRESSION_SOLVER_FG,  /* full gradient */
    REGRESSION_SOLVER_SG,  /* stochastic gradient */
    REGRESSION_SOLVER_SAG, /* mean of stored gradients, renewing a random row's */
    REGRESSION_SOLVER_IAG, /* the same, with the rows in turn */
};

enum regression_status {
    REGRESSION_OK,         /* every result is finite; see also `converged` */
    REGRESSION_INVALID,    /* bad data or parameters */
    REGRESSION_TOO_LARGE,  /* the problem exceeds the workspace's capacity */
    REGRESSION_INFEASIBLE, /* no fit keeps every row on its side of the barrier */
    REGRESSION_FAILED,     /* overflow, divergence or no consensus */
};

/* Matrices are dense, one row after another. Nothing is changed or kept. Every value is finite and
 * at most 1e100 in size. */
struct regression_data {
    size_t rows; /* at least 1 */
    size_t features;
    const double *x;       /* rows x features */
    const double *y;       /* responses, or a classifier's labels */
    const double *weights; /* not negative, not all 0; NULL means 1 each */
    size_t queries;
    const double *query; /* queries x features: predicted, and repelled by the barrier model */
};

/* Start from regression_defaults(). A model ignores the fields that are not its own. */
struct regression_params {
    enum regression_model model;
    unsigned degree;    /* 1; more adds every product of up to that many features */
    bool fit_intercept; /* true; the intercept is never penalised */
    double tol;         /* 1e-8; the `optimality` at which a solver stops; sgd: 1e-4 */
    unsigned max_iter;  /* 10000 steps, sweeps or passes over the rows; sgd: 1000 */
    uint32_t seed;      /* 0; for sgd, ransac, sg and sag */

    double alpha;    /* 1; barrier, ridge, lasso, elastic net */
    double l1_ratio; /* barrier: 0; elastic net: 0.5 */

    double repulsion_ratio;              /* 0.5; with l1_ratio at most 1 */
    double repulsion_point;              /* 0 */
    double repulsion_width;              /* 0: the weighted standard deviation of y, or else 1 */
    enum regression_kernel kernel;       /* gaussian */
    enum regression_side repulsion_side; /* auto; for the two barrier kernels */

    double step; /* sgd: a constant step on the raw data; 0: a safe one on scaled data */

    double residual_threshold; /* ransac: an inlier's largest error; 0: y's median deviation */
    unsigned min_samples;      /* ransac: rows in a subset; 0: one more than the terms */
    unsigned max_trials;       /* ransac: 1000; it stops once a better subset is unlikely */

    double c;                               /* logistic: 1; the inverse of the penalty */
    enum regression_logistic_solver solver; /* logistic: newton */

    double var_smoothing; /* gaussian_nb: 1e-9 of the largest variance is added to each */
    unsigned k;           /* knn: 5; with fewer rows than that, all of them vote */
};

/* The arrays belong to the workspace and last until its next solve. Those that the model does not
 * give are NULL. */
struct regression_fit {
    const char *error; /* a static sentence naming the cause; NULL with REGRESSION_OK */

    size_t terms;       /* features after polynomial expansion */
    const double *coef; /* one a term; NULL for gaussian_nb and knn */
    double intercept;
    double objective; /* as above, else sum w (y - p)^2 over the rows used; 0 without coef */

    const double *fitted;            /* with coef: one a row; for logistic, the log-odds */
    const double *query_prediction;  /* one a query; a classifier's likeliest label */
    const double *query_std;         /* bayesian_ridge: each prediction's standard deviation */
    const bool *inlier_mask;         /* ransac: one a row */
    size_t classes;                  /* classifiers: the largest label + 1, and at least 2 */
    const double *query_probability; /* classifiers: queries x classes */

    bool converged;     /* if not, the fit is the best found, and still clear of a barrier */
    double optimality;  /* largest violation of the optimality conditions, relative to y's scale */
    const char *solver; /* static, such as "newton" */
    unsigned n_iter;
};

/* A workspace serves every model, and every problem up to these sizes. */
struct regression_capacity {
    size_t rows;
    size_t terms; /* see regression_term_count() */
    size_t queries;
    size_t classes; /* 0 is taken as 2 */
};

struct regression_workspace;

/* NULL if rows or terms is 0, or memory is short. */
struct regression_workspace *regression_workspace_new(const struct regression_capacity *capacity);

/* Accepts NULL. */
void regression_workspace_free(struct regression_workspace *workspace);

struct regression_params regression_defaults(enum regression_model model);

/* Whether the model takes y for class labels. */
bool regression_is_classifier(enum regression_model model);

/* Checks the input, fits the model and predicts the query rows. On failure only `fit->error` is
 * meaningful. The result does not depend on what the workspace solved before. */
enum regression_status regression_solve(struct regression_workspace *workspace,
                                        const struct regression_data *data,
                                        const struct regression_params *params,
                                        struct regression_fit *fit);

/* One step of least squares on one row, for callers that learn as rows arrive. Updates `coef`, and
 * `intercept` unless it is NULL. Returns y minus the prediction before the step. */
double regression_sgd_step(size_t features, const double *x, double y, double step, double *coef,
                           double *intercept);

/* How many terms the features expand to, or SIZE_MAX if that overflows. Terms are ordered by
 * degree, then by feature: a, b, aa, ab, bb, aaa, ... */
size_t regression_term_count(size_t features, unsigned degree);

/* Steps through the terms in that order. `factors` lists the features of a term that has `count`
 * of them; start with count 0. Returns the next term's count. `factors` needs room for it. */
unsigned regression_next_term(size_t features, size_t *factors, unsigned count);

enum regression_weighting {
    REGRESSION_WEIGHTING_INVERSE,     /* age^-parameter */
    REGRESSION_WEIGHTING_GAUSSIAN,    /* exp(-age^2 / (2 parameter^2)) */
    REGRESSION_WEIGHTING_EXPONENTIAL, /* exp(-age / parameter) */
    REGRESSION_WEIGHTING_UNIFORM,     /* 1 */
};

/* Weights for `count` evenly spaced samples, oldest first; the last has age 1. So a shorter window
 * can use the tail of a longer one's weights. */
void regression_recency_weights(enum regression_weighting weighting, double parameter, size_t count,
                                double *weights);

#ifdef __cplusplus
}
#endif
