/* Runs any model by name: a JSON problem in, a JSON answer out. docs/regression.md has the format.
 *
 * Problem: {"model": "ridge", "X": [[0], [1]], "y": [1, 3], "weights": null, "query": [[2]],
 *           "params": {"alpha": 0.1}}
 * Answer:  coef, intercept, objective, query_prediction, converged, optimality, solver, n_iter and,
 *          where they apply, query_std, inlier_mask, query_probability; or only "error".
 *          gaussian_nb and knn have no coef, intercept or objective.
 */
#pragma once

#include <jansson.h>

constexpr int PROBLEM_MAX_ROWS = 1000000;   /* of X, and of query */
constexpr int PROBLEM_MAX_TERMS = 500;      /* columns, after polynomial expansion */
constexpr int PROBLEM_MAX_CELLS = 10000000; /* rows of X and query, times terms */
constexpr int PROBLEM_MAX_CLASSES = 1000;

/* Never null. The caller releases the answer with json_decref(). */
json_t *problem_solve(const json_t *problem);

/* The same, and a linear model's answer also has "fitted": its prediction for each row of X. Unlike
 * query rows, these do not change a barrier fit. A classifier's "fitted" are labels, and are there
 * for logistic only. */
json_t *problem_solve_with_fitted(const json_t *problem);

/* The answer that reports an error. */
json_t *problem_error(const char *cause);

/* Whether this model's y holds labels 0, 1, 2, ... False for an unknown name. */
bool problem_is_classifier(const char *model);

/* For --help: each model with its parameters, a line or two each. Free it with g_free(). */
char *problem_describe_models(void);
