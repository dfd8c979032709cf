/* The classic estimators. */
#include "fit_sample.h"

static const double EXAMPLE_X[] = {0, 1, 1, 1, 2, 1, -1, 0}, EXAMPLE_Y[] = {1, 2, 3, -1};
static const struct regression_data EXAMPLE = {4, 2, EXAMPLE_X, EXAMPLE_Y, nullptr, 0, nullptr};

START_TEST(one_sweep_of_coordinate_descent)
{
    struct regression_params params = regression_defaults(REGRESSION_LASSO);
    params.alpha = 0;
    params.fit_intercept = false;
    ck_assert_double_lt(largest_difference(2, solve(&EXAMPLE, params).coef, (double[]){1, 1}),
                        1e-9);
    params.max_iter = 1;
    struct answer sweep = solve(&EXAMPLE, params);
    ck_assert_double_lt(largest_difference(2, sweep.coef, (double[]){1.5, 0.5}), 1e-12);
    ck_assert(!sweep.fit.converged);
}
END_TEST

START_TEST(one_pass_of_sgd)
{
    struct regression_params params = regression_defaults(REGRESSION_SGD);
    params.step = 1;
    params.fit_intercept = false;
    params.max_iter = 1;
    struct answer pass = solve(&EXAMPLE, params);
    ck_assert(pass.coef[0] == 1 && pass.coef[1] == 1 && pass.fit.converged);

    double coef[2] = {}, intercept = 0;
    for (size_t i = 0; i < 4; i++)
        regression_sgd_step(2, EXAMPLE_X + 2 * i, EXAMPLE_Y[i], 1, coef, nullptr);
    ck_assert(coef[0] == 1 && coef[1] == 1);
    ck_assert(regression_sgd_step(2, EXAMPLE_X, 3, 0.25, coef, &intercept) == 2);
    ck_assert(coef[0] == 1 && coef[1] == 1.5 && intercept == 0.5);
}
END_TEST

START_TEST(sgd_approaches_least_squares_or_says_that_it_diverged)
{
    struct sample sample;
    draw_sample(&sample, 1, 60, 4);
    struct regression_params params = regression_defaults(REGRESSION_SGD);
    struct answer exact = solve(&sample.data, regression_defaults(REGRESSION_OLS));
    ck_assert_double_lt(largest_difference(4, solve(&sample.data, params).coef, exact.coef), 1e-3);
    params.step = 10;
    assert_refused(&sample.data, params, REGRESSION_FAILED, "diverged");
}
END_TEST

/* Sum of weight * residual * column, or without a column for the intercept. */
static double pull(const struct sample *sample, const double *residuals, size_t column)
{
    double sum = 0;
    for (size_t i = 0, features = sample->data.features; i < sample->data.rows; i++)
        sum += sample->weights[i] * residuals[i] *
               (column < features ? sample->x[i * features + column] : 1);
    return sum;
}

START_TEST(penalised_fits_meet_their_optimality_conditions)
{
    for (uint32_t seed = 0; seed < 120; seed++) {
        struct sample sample;
        draw_sample(&sample, seed, 3 + seed % 17, 8); /* Some have fewer rows than columns. */
        struct regression_params params = regression_defaults(_i);
        params.alpha = 0.01 + 0.004 * seed;
        struct answer answer = solve(&sample.data, params);
        double residuals[SAMPLE_ROWS] = {}, total = 0;
        for (size_t i = 0; i < sample.data.rows; i++) {
            residuals[i] = sample.y[i] - answer.fitted[i];
            total += sample.weights[i];
        }
        double l1[] = {[REGRESSION_LASSO] = total, [REGRESSION_ELASTIC_NET] = total / 2};
        double l2[] = {[REGRESSION_RIDGE] = 1, [REGRESSION_ELASTIC_NET] = total / 2};
        ck_assert_double_eq_tol(pull(&sample, residuals, 8), 0, 1e-9);
        for (size_t j = 0; j < 8; j++) {
            double coef = answer.coef[j],
                   rest = pull(&sample, residuals, j) / params.alpha - l2[_i] * coef;
            if (coef == 0)
                ck_assert_double_le(fabs(rest), l1[_i] + 1e-5);
            else
                ck_assert_double_eq_tol(rest, copysign(l1[_i], coef), 1e-5);
        }
    }
}
END_TEST

START_TEST(bayesian_ridge_finds_the_noise_and_doubts_far_queries)
{
    struct sample sample;
    draw_sample(&sample, 3, 60, 1);
    sample.data.weights = nullptr;
    sample.query[0] = 0.5;
    sample.query[1] = 100;
    struct answer ols = solve(&sample.data, regression_defaults(REGRESSION_OLS));
    struct answer answer = solve(&sample.data, regression_defaults(REGRESSION_BAYESIAN_RIDGE));
    double noise = sqrt(ols.fit.objective / 59);
    ck_assert(answer.fit.converged);
    ck_assert(answer.coef[0] < ols.coef[0] && answer.coef[0] > 0.99 * ols.coef[0]);
    ck_assert_double_eq_tol(answer.fit.query_std[0], noise, 0.01 * noise);
    ck_assert_double_gt(answer.fit.query_std[1], 5 * noise);
}
END_TEST

START_TEST(ransac_leaves_out_exactly_the_spikes)
{
    struct sample sample;
    draw_sample(&sample, _i, 60, 2);
    for (size_t i = 0; i < 60; i += 5)
        sample.y[i] += 20 + (double)i;
    struct regression_params params = regression_defaults(REGRESSION_RANSAC);
    params.residual_threshold = _i % 2 ? 1.5 : 0;
    params.seed = _i;
    struct answer answer = solve(&sample.data, params);
    for (size_t i = 0; i < 60; i++) {
        ck_assert(answer.fit.inlier_mask[i] == (i % 5 != 0));
        sample.weights[i] *= answer.fit.inlier_mask[i];
    }
    struct answer refit = solve(&sample.data, regression_defaults(REGRESSION_OLS));
    ck_assert_double_lt(largest_difference(2, answer.coef, refit.coef), 1e-12);

    params.min_samples = 59;
    assert_refused(&sample.data, params, REGRESSION_INVALID, "min_samples");
    params.min_samples = 10;
    params.residual_threshold = 1e-12;
    assert_refused(&sample.data, params, REGRESSION_FAILED, "no consensus");
}
END_TEST

START_TEST(polynomial_terms_come_in_order_with_cross_terms)
{
    const double coef[] = {1, -2, 3, 0.5, -1, 2, 0.25, -0.5, 1.5};
    struct sample sample;
    draw_sample(&sample, 2, 60, 2);
    for (size_t i = 0; i < 60; i++) {
        double a = sample.x[2 * i], b = sample.x[2 * i + 1];
        double terms[] = {a, b, a * a, a * b, b * b, a * a * a, a * a * b, a * b * b, b * b * b};
        sample.y[i] = 7;
        for (size_t j = 0; j < 9; j++)
            sample.y[i] += coef[j] * terms[j];
    }
    struct regression_params params = regression_defaults(_i);
    params.degree = 3;
    params.alpha = 1e-12;
    struct answer answer = solve(&sample.data, params);
    ck_assert_uint_eq(answer.fit.terms, 9);
    ck_assert_double_lt(largest_difference(9, answer.coef, coef), 1e-8);
    ck_assert_double_eq_tol(answer.fit.intercept, 7, 1e-8);
    ck_assert_uint_eq(regression_term_count(SIZE_MAX / 2, 3), SIZE_MAX);
}
END_TEST

START_TEST(logistic_newton_balances_its_penalty)
{
    struct sample sample;
    draw_sample(&sample, 4, 60, 3);
    label_sample(&sample);
    struct regression_params params = regression_defaults(REGRESSION_LOGISTIC);
    params.c = 3;
    struct answer answer = solve(&sample.data, params);
    double residuals[SAMPLE_ROWS];
    for (size_t i = 0; i < 60; i++)
        residuals[i] = sample.y[i] - 1 / (1 + exp(-answer.fitted[i]));
    for (size_t j = 0; j <= 3; j++)
        ck_assert_double_eq_tol(params.c * pull(&sample, residuals, j), answer.coef[j], 1e-7);
    for (size_t q = 0; q < SAMPLE_QUERIES; q++)
        ck_assert(answer.predictions[q] == (answer.fit.query_probability[2 * q + 1] > 0.5));
    ck_assert_uint_le(answer.fit.n_iter, 8); /* Only the true Hessian converges this fast. */
}
END_TEST

START_TEST(each_logistic_solver_approaches_newton)
{
    for (uint32_t seed = 0; seed < 5; seed++) {
        struct sample sample;
        draw_sample(&sample, seed, 60, 3);
        label_sample(&sample);
        struct regression_params params = regression_defaults(REGRESSION_LOGISTIC);
        struct answer newton = solve(&sample.data, params);
        params.solver = _i;
        params.max_iter = 3;
        double early = largest_difference(3, solve(&sample.data, params).coef, newton.coef);
        params.max_iter = 2000;
        struct answer answer = solve(&sample.data, params);
        double late = largest_difference(3, answer.coef, newton.coef);
        ck_assert_double_lt(late, early / 10);
        ck_assert_double_lt(late, _i == REGRESSION_SOLVER_SG ? 1e-2 : 1e-6);
        ck_assert(answer.fit.converged || _i == REGRESSION_SOLVER_SG);
    }
}
END_TEST

START_TEST(naive_bayes_weighs_densities_by_priors)
{
    /* Class 0 has mean 0 and variance 1; class 2 has mean 4, variance 4 and twice the weight. */
    const double x[] = {-1, 1, 2, 6}, labels[] = {0, 0, 2, 2}, weights[] = {1, 1, 2, 2};
    struct regression_data data = {4, 1, x, labels, weights, 1, (double[]){2}};
    struct answer answer = solve(&data, regression_defaults(REGRESSION_GAUSSIAN_NB));
    double first = exp(-2) / (exp(-2) + exp(-0.5));
    ck_assert_uint_eq(answer.fit.classes, 3);
    ck_assert_double_lt(
        largest_difference(3, answer.fit.query_probability, (double[]){first, 0, 1 - first}), 1e-8);
    ck_assert(answer.predictions[0] == 2);

    data.x = (double[]){2, 2, 2, 2};
    answer = solve(&data, regression_defaults(REGRESSION_GAUSSIAN_NB));
    ck_assert_double_eq_tol(answer.fit.query_probability[0], 1.0 / 3, 1e-12);
}
END_TEST

START_TEST(the_nearest_rows_vote)
{
    const double x[] = {0, 1, 2, 3, 10}, labels[] = {0, 1, 1, 0, 0};
    struct regression_data data = {5, 1, x, labels, nullptr, 1, (double[]){0.9}};
    struct regression_params params = regression_defaults(REGRESSION_KNN);
    params.k = 3;
    ck_assert_double_eq_tol(solve(&data, params).fit.query_probability[1], 2.0 / 3, 1e-15);
    params.k = 99;
    ck_assert_double_eq_tol(solve(&data, params).fit.query_probability[1], 2.0 / 5, 1e-15);
    params.k = 2;
    ck_assert(solve(&data, params).predictions[0] == 0); /* A tied vote goes to the lower label. */
    data.weights = (double[]){1, 0, 3, 1, 1};
    ck_assert_double_eq_tol(solve(&data, params).fit.query_probability[1], 3.0 / 4, 1e-15);
}
END_TEST

START_TEST(recency_weights_follow_their_formulas)
{
    const double expected[][2] = {
        {1.0 / 4, 1}, {exp(-0.5), exp(-0.125)}, {exp(-1), exp(-0.5)}, {1, 1}};
    double weights[2];
    regression_recency_weights(_i, 2, 2, weights);
    ck_assert_double_lt(largest_difference(2, weights, expected[_i]), 1e-15);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, one_sweep_of_coordinate_descent);
    tcase_add_test(tests, one_pass_of_sgd);
    tcase_add_test(tests, sgd_approaches_least_squares_or_says_that_it_diverged);
    tcase_add_loop_test(tests, penalised_fits_meet_their_optimality_conditions, REGRESSION_OLS,
                        REGRESSION_ELASTIC_NET + 1);
    tcase_add_test(tests, bayesian_ridge_finds_the_noise_and_doubts_far_queries);
    tcase_add_loop_test(tests, ransac_leaves_out_exactly_the_spikes, 0, 4);
    tcase_add_loop_test(tests, polynomial_terms_come_in_order_with_cross_terms, REGRESSION_OLS,
                        REGRESSION_ELASTIC_NET + 1);
    tcase_add_test(tests, logistic_newton_balances_its_penalty);
    tcase_add_loop_test(tests, each_logistic_solver_approaches_newton, REGRESSION_SOLVER_FG,
                        REGRESSION_SOLVER_IAG + 1);
    tcase_add_test(tests, naive_bayes_weighs_densities_by_priors);
    tcase_add_test(tests, the_nearest_rows_vote);
    tcase_add_loop_test(tests, recency_weights_follow_their_formulas, 0, 4);
}
