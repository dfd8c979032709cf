/* Solves a study, and reads the answer. */
#pragma once

#include "cli/fit/table_study.h"

bool answer_find(struct study *study, GError **error);

/* An item of one of the answer's lists, such as "coef". */
double answer_number(const struct study *study, const char *list, size_t index);

/* A classifier's judged rows follow its queries in "query_prediction" and here. */
double answer_probability(const struct study *study, size_t query, size_t class);

/* The prediction for row `judged * judged_stride`. */
double answer_fitted(const struct study *study, size_t judged);

/* Weighted, on the rows that were fitted. */
struct quality {
    double r_squared; /* NAN for a constant target */
    double rms_error;
    double accuracy; /* of a classifier */
};

struct quality answer_quality(const struct study *study);

/* What each coefficient multiplies: "a", "a^2", "a*b". */
GPtrArray *answer_term_names(const struct study *study);

bool answer_is_outlier(const struct study *study, size_t row);
