/* What a workspace promises: no allocation, no memory of earlier solves, no abort on any input. */
#include "fit_sample.h"

#include <stdlib.h>

static volatile size_t allocations;

/* NOLINTBEGIN: these replace or hook the C library's allocator, for GSL's calls too. */
#ifndef __has_feature
#define __has_feature(feature) 0
#endif
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
void __sanitizer_malloc_hook(const volatile void *, size_t)
{
    allocations++;
}
#else
void *__libc_malloc(size_t bytes);
void *__libc_calloc(size_t count, size_t bytes);

void *malloc(size_t bytes)
{
    allocations++;
    return __libc_malloc(bytes);
}

void *calloc(size_t count, size_t bytes)
{
    allocations++;
    return __libc_calloc(count, bytes);
}
#endif
/* NOLINTEND */

constexpr int MODELS = REGRESSION_KNN + 1;
constexpr int VARIANTS = 120; /* every combination of the choices below */

static struct regression_params variant(enum regression_model model, unsigned number)
{
    struct regression_params params = regression_defaults(model);
    params.kernel = number % 4;
    params.repulsion_side = number % 3;
    params.solver = number % 5;
    params.l1_ratio = number % 5 < 2 ? 0.3 : 0;
    params.degree = 1 + number / 60;
    params.fit_intercept = number % 7 != 0;
    params.max_iter = params.max_trials = 30;
    return params;
}

static void draw_for(struct sample *sample, enum regression_model model, uint32_t seed, size_t rows)
{
    draw_sample(sample, seed, rows, 1 + seed % 3);
    if (regression_is_classifier(model))
        label_sample(sample);
}

START_TEST(a_solve_allocates_nothing)
{
    size_t at_start = allocations;
    struct regression_workspace *workspace =
        regression_workspace_new(&(struct regression_capacity){60, 9, SAMPLE_QUERIES, 0});
    ck_assert_uint_gt(allocations, at_start);
    for (unsigned number = 0; number < VARIANTS; number++) {
        struct sample sample;
        draw_for(&sample, _i, number, 60);
        struct regression_params params = variant(_i, number);
        struct regression_fit fit;
        size_t before = allocations;
        enum regression_status status = regression_solve(workspace, &sample.data, &params, &fit);
        size_t after = allocations;
        ck_assert_uint_eq(after, before);
        ck_assert(status == REGRESSION_OK || status == REGRESSION_INFEASIBLE);
    }
    regression_workspace_free(workspace);
}
END_TEST

/* Huge values leave infinities and NaNs behind in the used workspace. The fresh one has exactly the
 * capacity needed, so that a sanitizer sees any overrun. */
START_TEST(a_used_workspace_answers_as_a_fresh_one_does)
{
    for (unsigned number = 0; number < VARIANTS; number++) {
        struct sample sample;
        struct regression_fit used, fresh;
        draw_for(&sample, number % MODELS, number + 1, 60);
        sample.x[number % 60] = 1e69;
        struct regression_params params = variant(number % MODELS, number * 7 % VARIANTS);
        params.step = 1e99;
        regression_solve(shared_workspace(), &sample.data, &params, &used);

        draw_for(&sample, _i, number, 1 + number % 13);
        params = variant(_i, number);
        struct regression_workspace *workspace =
            regression_workspace_new(&(struct regression_capacity){
                sample.data.rows, regression_term_count(sample.data.features, params.degree),
                SAMPLE_QUERIES, 2});
        enum regression_status status = regression_solve(workspace, &sample.data, &params, &fresh);
        ck_assert_int_eq(regression_solve(shared_workspace(), &sample.data, &params, &used),
                         status);
        if (status == REGRESSION_OK)
            ck_assert_mem_eq(used.query_prediction, fresh.query_prediction,
                             SAMPLE_QUERIES * sizeof(double));
        regression_workspace_free(workspace);
    }
}
END_TEST

/* GSL's error handler is left as it is, so a call to it would abort this test. */
START_TEST(extreme_values_give_finite_answers_or_errors)
{
    const double extremes[] = {0, 1, -1, 1e-320, 1e-160, 1e-30, 1e17, 1e50, -1e100, 1e100};
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    for (unsigned number = 0; number < 10 * VARIANTS; number++) {
        struct sample sample;
        draw_for(&sample, _i, number, 1 + number % 7);
        struct regression_params params = variant(_i, number % VARIANTS);
        double *targets[] = {sample.x,
                             sample.x + 1,
                             sample.y,
                             sample.weights,
                             sample.query,
                             &params.alpha,
                             &params.repulsion_point,
                             &params.repulsion_width,
                             &params.c};
        for (int change = 0; change < 3; change++)
            *targets[g_rand_int_range(random, 0, G_N_ELEMENTS(targets))] =
                extremes[g_rand_int_range(random, 0, G_N_ELEMENTS(extremes))];
        struct regression_fit fit;
        if (regression_solve(shared_workspace(), &sample.data, &params, &fit) != REGRESSION_OK) {
            ck_assert_ptr_nonnull(fit.error);
            continue;
        }
        double clearance = fit.query_prediction[0] - params.repulsion_point;
        ck_assert(isfinite(clearance));
        if (_i == REGRESSION_BARRIER && params.kernel >= REGRESSION_KERNEL_LOG_BARRIER &&
            params.alpha > 0 && params.repulsion_side != REGRESSION_SIDE_AUTO)
            ck_assert(params.repulsion_side == REGRESSION_SIDE_ABOVE ? clearance > 0
                                                                     : clearance < 0);
    }
}
END_TEST

START_TEST(bad_data_is_named)
{
    struct sample sample;
    draw_sample(&sample, 0, 10, 2);
    const struct {
        double *place, value;
        const char *cause;
    } cases[] = {
        {&sample.x[19], NAN, "X has a value that is NaN"},
        {&sample.y[3], INFINITY, "y has"},
        {&sample.query[5], 1e101, "query has"},
        {&sample.weights[9], NAN, "weights has"},
        {&sample.weights[0], -1e-300, "negative"},
    };
    *cases[_i].place = cases[_i].value;
    assert_refused(&sample.data, regression_defaults(REGRESSION_OLS), REGRESSION_INVALID,
                   cases[_i].cause);
}
END_TEST

START_TEST(capacity_is_enforced)
{
    struct sample sample;
    draw_sample(&sample, 0, 10, 8);
    label_sample(&sample);
    struct regression_params params = regression_defaults(REGRESSION_KNN);
    sample.y[0] = 4;
    assert_refused(&sample.data, params, REGRESSION_TOO_LARGE, "classes");
    params.degree = 2;
    assert_refused(&sample.data, params, REGRESSION_TOO_LARGE, "terms");
    params.degree = 1;
    sample.data.rows = SAMPLE_ROWS + 1;
    assert_refused(&sample.data, params, REGRESSION_TOO_LARGE, "rows");
    sample.data.rows = 0;
    assert_refused(&sample.data, params, REGRESSION_INVALID, "empty");

    ck_assert_ptr_null(regression_workspace_new(&(struct regression_capacity){0, 1, 0, 0}));
    ck_assert_ptr_null(regression_workspace_new(&(struct regression_capacity){SIZE_MAX, 1, 1, 0}));
    regression_workspace_free(nullptr);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_solve_allocates_nothing, 0, MODELS);
    tcase_add_loop_test(tests, a_used_workspace_answers_as_a_fresh_one_does, 0, MODELS);
    tcase_add_loop_test(tests, extreme_values_give_finite_answers_or_errors, 0, MODELS);
    tcase_add_loop_test(tests, bad_data_is_named, 0, 5);
    tcase_add_test(tests, capacity_is_enforced);
}
