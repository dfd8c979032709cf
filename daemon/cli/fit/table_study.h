/* A table's rows as a problem for a model, and the model's answer. */
#pragma once

#include "cli/fit/table_roles.h"

struct study {
    const struct roles *roles;
    const char *model;
    const json_t *params;
    bool weighted;
    size_t width; /* features a row */

    /* Of double. Rows of `x` and `queries` are `width` long; a classifier's `y` index `classes`. */
    GArray *x;
    GArray *y;
    GArray *weights;
    GArray *queries;
    GPtrArray *classes; /* names; null for a regression */
    size_t summary_rows;
    size_t incomplete_rows;
    size_t first_incomplete_line;

    json_t *answer;
    size_t judged_stride; /* The fit is judged on every so many rows. */
    size_t judged_count;
};

/* `study` needs clearing even after a failure. */
bool study_gather(struct study *study, const struct columns *columns, const struct roles *roles,
                  const struct fit_options *options, enum date_order order, GError **error);
void study_clear(struct study *study);

static inline double study_at(const GArray *numbers, size_t index)
{
    return g_array_index(numbers, double, index);
}

static inline size_t study_query_count(const struct study *study)
{
    return study->queries->len / study->width;
}

const char *study_feature_name(const struct study *study, size_t feature);
