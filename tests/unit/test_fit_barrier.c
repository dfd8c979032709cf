/* The barrier model, against its objective written out afresh. */
#include "fit_sample.h"

static const double TICKS[] = {0, 1, 2, 3, 4, 5};
static const double USED_MIB[] = {2600, 2550, 1500, 900, 640};
static const double RECENCY[] = {1.0 / 5, 1.0 / 4, 1.0 / 3, 1.0 / 2, 1};
static const struct regression_data DROP = {5, 1, TICKS, USED_MIB, RECENCY, 1, TICKS + 5};

static struct regression_params floor_at(double point, double width)
{
    struct regression_params params = regression_defaults(REGRESSION_BARRIER);
    params.kernel = REGRESSION_KERNEL_LOG_BARRIER;
    params.repulsion_side = REGRESSION_SIDE_ABOVE;
    params.repulsion_ratio = 1;
    params.repulsion_point = point;
    params.repulsion_width = width;
    return params;
}

static double phi(const struct regression_params *params, double prediction)
{
    double width = params->repulsion_width, u = fabs(prediction - params->repulsion_point) / width;
    double shape[] = {exp(-u * u / 2), 1 / (2 * (1 + u * u)), u < 1 ? -log(u) - (1 - u * u) / 2 : 0,
                      u < 1 ? pow(1 / u - 1, 2) / 2 : 0};
    return width * width * shape[params->kernel];
}

static double predict(const struct answer *line, const double *rows, size_t row)
{
    double prediction = line->fit.intercept;
    for (size_t j = 0; j < line->fit.terms; j++)
        prediction += line->coef[j] * rows[row * line->fit.terms + j];
    return prediction;
}

static double objective(const struct regression_data *data, const struct regression_params *params,
                        const struct answer *line)
{
    double strength = params->alpha * params->repulsion_ratio, total_weight = 0, sum = 0;
    for (size_t i = 0; i < data->rows; i++) {
        double prediction = predict(line, data->x, i);
        total_weight += data->weights[i];
        sum += data->weights[i] *
               (pow(data->y[i] - prediction, 2) / 2 + strength * phi(params, prediction));
    }
    sum /= total_weight;
    for (size_t q = 0; q < data->queries; q++)
        sum += strength * phi(params, predict(line, data->query, q)) / (double)data->rows;
    double l2_ratio = 1 - params->l1_ratio - params->repulsion_ratio;
    for (size_t j = 0; j < data->features; j++)
        sum += params->alpha *
               (params->l1_ratio * fabs(line->coef[j]) + l2_ratio * pow(line->coef[j], 2) / 2);
    return sum;
}

static void assert_local_minimum(const struct regression_data *data,
                                 const struct regression_params *params,
                                 const struct answer *answer)
{
    double least = objective(data, params, answer);
    ck_assert(answer->fit.converged);
    ck_assert_double_eq_tol(answer->fit.objective, least, 1e-9 * least);
    for (size_t move = 0; move < 2 * (data->features + params->fit_intercept); move++) {
        struct answer moved = *answer;
        *(move / 2 < data->features ? &moved.coef[move / 2] : &moved.fit.intercept) +=
            move % 2 ? 1e-6 : -1e-6;
        ck_assert_double_ge(objective(data, params, &moved), least * (1 - 1e-13));
    }
}

START_TEST(the_barrier_lifts_the_forecast_after_a_drop)
{
    ck_assert_double_eq_tol(solve(&DROP, regression_defaults(REGRESSION_OLS)).predictions[0], 28.38,
                            0.005);
    ck_assert_double_eq_tol(solve(&DROP, floor_at(512, 200)).predictions[0], 563.65, 0.005);
}
END_TEST

START_TEST(far_from_the_barrier_it_is_least_squares_in_one_step)
{
    struct answer far = solve(&DROP, floor_at(-512, 200));
    ck_assert(far.predictions[0] ==
              solve(&DROP, regression_defaults(REGRESSION_OLS)).predictions[0]);
    ck_assert_uint_eq(far.fit.n_iter, 1);
}
END_TEST

START_TEST(random_problems_reach_a_minimum_on_the_right_side)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    for (uint32_t seed = 0; seed < 360; seed++) {
        struct sample sample;
        draw_sample(&sample, seed, g_rand_int_range(random, 2, 61), g_rand_int_range(random, 1, 9));
        struct regression_params params =
            floor_at(g_rand_double_range(random, 0, 2), g_rand_double_range(random, 0.3, 2));
        params.kernel = seed % 4;
        params.repulsion_side = seed % 3;
        params.alpha = g_rand_double_range(random, 0.2, 4);
        params.repulsion_ratio = 0.7;
        params.l1_ratio = seed % 5 < 2 ? 0.2 : 0;
        struct answer answer = solve(&sample.data, params);
        assert_local_minimum(&sample.data, &params, &answer);
        if (params.kernel < REGRESSION_KERNEL_LOG_BARRIER)
            continue;

        struct regression_params unrepelled = regression_defaults(REGRESSION_ELASTIC_NET);
        unrepelled.alpha = params.alpha * 0.3;
        unrepelled.l1_ratio = params.l1_ratio / 0.3;
        struct answer free_fit = solve(&sample.data, unrepelled);
        for (size_t i = 0; i < sample.data.rows; i++) {
            double sides[] = {free_fit.fitted[i] - params.repulsion_point, 1, -1};
            ck_assert_double_gt(sides[params.repulsion_side] *
                                    (predict(&answer, sample.x, i) - params.repulsion_point),
                                0);
        }
    }
}
END_TEST

/* Repulsion too faint to matter sends the same objective through Newton's method. */
START_TEST(newton_agrees_with_coordinate_descent)
{
    struct sample sample;
    draw_sample(&sample, _i, 40, 6);
    struct regression_params net = regression_defaults(REGRESSION_ELASTIC_NET);
    net.alpha = 0.3;
    struct answer by_descent = solve(&sample.data, net);

    struct regression_params repelled = floor_at(-3, 100);
    repelled.kernel = REGRESSION_KERNEL_CAUCHY;
    repelled.alpha = 0.3;
    repelled.l1_ratio = 0.5;
    repelled.repulsion_ratio = 1e-6;
    struct answer by_newton = solve(&sample.data, repelled);
    ck_assert_str_eq(by_descent.fit.solver, "coordinate_descent");
    ck_assert_str_eq(by_newton.fit.solver, "newton");
    ck_assert_uint_gt(by_newton.fit.n_iter, 0);
    ck_assert_double_lt(largest_difference(6, by_descent.coef, by_newton.coef), 1e-5);
}
END_TEST

/* Under a Cauchy kernel this wide, the repulsion of a row at distance d is -d^2 / 2. At strength
 * one half, that doubles the least-squares fit. */
START_TEST(newton_agrees_with_the_direct_solver)
{
    struct sample sample;
    draw_sample(&sample, _i, 40, 6);
    sample.data.queries = 0;
    struct answer direct = solve(&sample.data, regression_defaults(REGRESSION_OLS));
    struct regression_params repelled = floor_at(0, 1e5);
    repelled.kernel = REGRESSION_KERNEL_CAUCHY;
    repelled.alpha = 0.5;
    struct answer by_newton = solve(&sample.data, repelled);
    for (size_t j = 0; j < 6; j++)
        ck_assert_double_eq_tol(by_newton.coef[j], 2 * direct.coef[j], 1e-6);
}
END_TEST

START_TEST(constant_and_duplicated_columns_change_no_prediction)
{
    double x[6][4];
    for (int i = 0; i < 6; i++) {
        x[i][0] = x[i][2] = i;
        x[i][1] = 3.7;
        x[i][3] = i % 2 ? 0.1 + 0.2 : 0.3;
    }
    struct regression_data data = {5, 4, (double *)x, USED_MIB, RECENCY, 1, x[5]};
    struct answer answer = solve(&data, floor_at(512, 200)),
                  plain = solve(&DROP, floor_at(512, 200));
    ck_assert_double_lt(largest_difference(5, answer.fitted, plain.fitted), 1e-6);
    ck_assert_double_eq_tol(answer.predictions[0], plain.predictions[0], 1e-6);
    for (int j = 0; j < 4; j++)
        ck_assert_double_le(fabs(answer.coef[j]), fabs(plain.coef[0]) + 1e-6);
}
END_TEST

START_TEST(a_tiny_alpha_still_keeps_strictly_above)
{
    struct regression_params params = floor_at(512, 200);
    params.kernel = _i;
    for (int exponent = 8; exponent <= 300; exponent += 4) {
        params.alpha = pow(10, -exponent);
        struct answer answer = solve(&DROP, params);
        ck_assert(answer.fit.converged);
        ck_assert_double_gt(answer.predictions[0], 512);
        ck_assert_double_gt(predict(&answer, TICKS, 5), 512);
        ck_assert_double_lt(answer.predictions[0], 513);
    }
}
END_TEST

START_TEST(bytes_and_timestamps_give_the_same_answer)
{
    const double mib = 1 << 20;
    double times[6], used_bytes[5];
    for (int i = 0; i < 6; i++)
        times[i] = 1.7e9 + 60 * i;
    for (int i = 0; i < 5; i++)
        used_bytes[i] = USED_MIB[i] * mib;
    struct regression_params small = floor_at(512, 200), large = floor_at(512 * mib, 200 * mib);
    small.kernel = large.kernel = _i % 4;
    small.degree = large.degree = 1 + _i / 4;
    struct answer expected = solve(&DROP, small);
    struct answer answer =
        solve(&(struct regression_data){5, 1, times, used_bytes, RECENCY, 1, times + 5}, large);
    ck_assert(answer.fit.converged);
    ck_assert_double_eq_tol(answer.predictions[0] / mib, expected.predictions[0], 1e-5);
}
END_TEST

START_TEST(l1_with_an_active_barrier_takes_tens_of_steps)
{
    size_t zeros = 0;
    for (uint32_t seed = 0; seed < 50; seed++) {
        struct sample sample;
        draw_sample(&sample, seed, 40, 8);
        struct regression_params params = floor_at(0, 0.3);
        params.alpha = 0.2;
        params.l1_ratio = params.repulsion_ratio = 0.5;
        struct answer answer = solve(&sample.data, params);
        assert_local_minimum(&sample.data, &params, &answer);
        ck_assert_str_eq(answer.fit.solver, "newton");
        ck_assert_uint_le(answer.fit.n_iter, 30);
        for (size_t j = 0; j < 8; j++)
            zeros += answer.coef[j] == 0;
    }
    ck_assert_uint_gt(zeros, 0);
}
END_TEST

START_TEST(without_an_intercept_there_may_be_no_feasible_fit)
{
    const double x[] = {1, 2, -1}, y[] = {-1, -2, 1}, weights[] = {1, 1, 1};
    struct regression_data data = {3, 1, x, y, weights, 0, nullptr};
    struct regression_params params = floor_at(0.5, 1);
    params.fit_intercept = false;
    assert_refused(&data, params, REGRESSION_INFEASIBLE, "infeasible");

    params.repulsion_point = -1e-3; /* Only slopes from -0.0005 to 0.001 clear this. */
    struct answer narrow = solve(&data, params);
    ck_assert(narrow.fit.converged && narrow.coef[0] > -0.0005 && narrow.coef[0] < 0.001);

    data.rows = 2;
    params.repulsion_point = 0.5;
    struct answer answer = solve(&data, params);
    ck_assert_double_gt(answer.coef[0], 0.5);
    assert_local_minimum(&data, &params, &answer);
}
END_TEST

START_TEST(a_row_without_weight_may_cross)
{
    const double y[] = {900, 700, 500, 0}, x[] = {0, 1, 2, 9}, weights[] = {1, 1, 1, 0};
    struct answer answer =
        solve(&(struct regression_data){4, 1, x, y, weights, 0, nullptr}, floor_at(512, 50));
    ck_assert_double_gt(answer.fitted[2], 512);
    ck_assert_double_lt(answer.fitted[3], 0);
}
END_TEST

START_TEST(data_on_the_point_moves_off_it)
{
    const double flat[] = {512, 512, 512, 512, 512};
    struct regression_data data = {5, 1, TICKS, flat, RECENCY, 0, nullptr};
    struct regression_params params = floor_at(512, 0); /* A constant y makes the width 1. */
    params.kernel = _i;
    params.repulsion_side = REGRESSION_SIDE_AUTO;
    params.alpha = 4;
    struct answer answer = solve(&data, params);
    params.repulsion_width = 1;
    assert_local_minimum(&data, &params, &answer);
    ck_assert_double_gt(fabs(answer.fitted[4] - 512), 0.5);
}
END_TEST

START_TEST(a_strong_hill_ends_below_the_minimum_of_the_intercept_alone)
{
    for (uint32_t seed = 0; seed < 100; seed++) {
        struct sample sample;
        draw_sample(&sample, seed, 15, 3);
        struct regression_params params = floor_at(1, 1);
        params.kernel = seed % 2;
        params.alpha = 6;
        struct answer answer = solve(&sample.data, params);
        assert_local_minimum(&sample.data, &params, &answer);

        for (int direction = -1; direction <= 1; direction += 2) {
            struct answer line = solve(&sample.data, regression_defaults(REGRESSION_OLS));
            double reached = INFINITY, next = objective(&sample.data, &params, &line);
            while (next < reached) {
                reached = next;
                line.fit.intercept += direction * 0.001;
                next = objective(&sample.data, &params, &line);
            }
            ck_assert_double_le(answer.fit.objective, reached);
        }
    }
}
END_TEST

START_TEST(every_window_length_forecasts_above_the_floor)
{
    double ticks[SAMPLE_ROWS + 1], used_mib[SAMPLE_ROWS], weights[SAMPLE_ROWS];
    for (int i = 0; i <= SAMPLE_ROWS; i++)
        ticks[i] = i;
    regression_recency_weights(_i, _i == REGRESSION_WEIGHTING_INVERSE ? 1 : 5, SAMPLE_ROWS,
                               weights);
    for (size_t rows = 1; rows <= SAMPLE_ROWS; rows++) {
        used_mib[rows - 1] = rows % 30 < 10 ? 300 : 3000 - 50 * (double)rows;
        struct regression_data data = {
            rows, 1, ticks, used_mib, weights + SAMPLE_ROWS - rows, 1, ticks + rows};
        struct answer answer = solve(&data, floor_at(512, 128));
        ck_assert(answer.fit.converged);
        ck_assert_double_gt(answer.predictions[0], 512);
    }
}
END_TEST

START_TEST(a_search_cut_short_says_so_and_stays_clear)
{
    struct regression_params params = floor_at(512, 200);
    params.max_iter = 1;
    params.alpha = 1e-6;
    struct answer answer = solve(&DROP, params);
    ck_assert(!answer.fit.converged && answer.fit.optimality > params.tol);
    ck_assert_uint_eq(answer.fit.n_iter, 1);
    ck_assert_double_gt(answer.predictions[0], 512);
    ck_assert_double_eq_tol(answer.fit.objective, objective(&DROP, &params, &answer), 1e-6);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, the_barrier_lifts_the_forecast_after_a_drop);
    tcase_add_test(tests, far_from_the_barrier_it_is_least_squares_in_one_step);
    tcase_add_test(tests, random_problems_reach_a_minimum_on_the_right_side);
    tcase_add_loop_test(tests, newton_agrees_with_coordinate_descent, 0, 4);
    tcase_add_loop_test(tests, newton_agrees_with_the_direct_solver, 0, 4);
    tcase_add_test(tests, constant_and_duplicated_columns_change_no_prediction);
    tcase_add_loop_test(tests, a_tiny_alpha_still_keeps_strictly_above, 2, 4);
    tcase_add_loop_test(tests, bytes_and_timestamps_give_the_same_answer, 0, 12);
    tcase_add_test(tests, l1_with_an_active_barrier_takes_tens_of_steps);
    tcase_add_test(tests, without_an_intercept_there_may_be_no_feasible_fit);
    tcase_add_test(tests, a_row_without_weight_may_cross);
    tcase_add_loop_test(tests, data_on_the_point_moves_off_it, 0, 4);
    tcase_add_test(tests, a_strong_hill_ends_below_the_minimum_of_the_intercept_alone);
    tcase_add_loop_test(tests, every_window_length_forecasts_above_the_floor, 0, 4);
    tcase_add_test(tests, a_search_cut_short_says_so_and_stays_clear);
}
