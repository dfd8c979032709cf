/* Seeded regression problems, and the calls that the library's tests share. */
#pragma once

#include "suite.h"

#include <aerostat/regression.h>
#include <glib.h>
#include <math.h>

constexpr int SAMPLE_ROWS = 60;
constexpr int SAMPLE_FEATURES = 8;
constexpr int SAMPLE_QUERIES = 3;
constexpr int SAMPLE_TERMS = 40;

struct sample {
    double x[SAMPLE_ROWS * SAMPLE_FEATURES];
    double y[SAMPLE_ROWS];
    double weights[SAMPLE_ROWS];
    double query[SAMPLE_QUERIES * SAMPLE_FEATURES];
    struct regression_data data;
};

/* y = 1 + x0 - x2 + x4 - ... + noise; the odd features do not matter. */
static inline void draw_sample(struct sample *sample, uint32_t seed, size_t rows, size_t features)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    for (size_t i = 0; i < rows; i++) {
        sample->y[i] = 1 + g_rand_double_range(random, -0.5, 0.5);
        sample->weights[i] = g_rand_double_range(random, 0.1, 2);
        for (size_t j = 0; j < features; j++) {
            double x = sample->x[i * features + j] = g_rand_double_range(random, -2, 3);
            sample->y[i] += j % 4 == 0 ? x : j % 4 == 2 ? -x : 0;
        }
    }
    for (size_t i = 0; i < SAMPLE_QUERIES * features; i++)
        sample->query[i] = g_rand_double_range(random, -3, 4);
    sample->data = (struct regression_data){
        rows, features, sample->x, sample->y, sample->weights, SAMPLE_QUERIES, sample->query};
}

/* Two classes that overlap. */
static inline void label_sample(struct sample *sample)
{
    for (size_t i = 0; i < sample->data.rows; i++)
        sample->y[i] = (sample->y[i] > 1) != (i % 7 == 0);
}

static inline struct regression_workspace *shared_workspace(void)
{
    static struct regression_workspace *workspace;
    if (!workspace)
        workspace = regression_workspace_new(
            &(struct regression_capacity){SAMPLE_ROWS, SAMPLE_TERMS, SAMPLE_QUERIES, 4});
    return workspace;
}

/* A fit that outlives the next solve. */
struct answer {
    struct regression_fit fit;
    double coef[SAMPLE_TERMS];
    double fitted[SAMPLE_ROWS];
    double predictions[SAMPLE_QUERIES];
};

static inline struct answer solve(const struct regression_data *data,
                                  struct regression_params params)
{
    struct answer answer = {};
    enum regression_status status =
        regression_solve(shared_workspace(), data, &params, &answer.fit);
    ck_assert_msg(status == REGRESSION_OK, "%s", answer.fit.error);
    for (size_t j = 0; answer.fit.coef && j < answer.fit.terms; j++)
        answer.coef[j] = answer.fit.coef[j];
    for (size_t i = 0; answer.fit.fitted && i < data->rows; i++)
        answer.fitted[i] = answer.fit.fitted[i];
    for (size_t q = 0; q < data->queries; q++)
        answer.predictions[q] = answer.fit.query_prediction[q];
    return answer;
}

static inline double largest_difference(size_t count, const double *a, const double *b)
{
    double largest = 0;
    for (size_t i = 0; i < count; i++)
        largest = fmax(largest, fabs(a[i] - b[i]));
    return largest;
}

static inline void assert_refused(const struct regression_data *data,
                                  struct regression_params params, enum regression_status expected,
                                  const char *cause)
{
    struct regression_fit fit;
    ck_assert_int_eq(regression_solve(shared_workspace(), data, &params, &fit), expected);
    ck_assert_msg(strstr(fit.error, cause), "\"%s\" does not name \"%s\"", fit.error, cause);
}
