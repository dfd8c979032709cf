#include "hypervisor/qmp/figures.h"
#include "suite.h"

#include <glib.h>

#define WALL_S 1000

static struct statistics stamped(int64_t stamp_s, int64_t available_bytes)
{
    struct statistics statistics = no_statistics();
    statistics.stamp_s = stamp_s;
    statistics.figures[STATISTIC_AVAILABLE] = available_bytes;
    return statistics;
}

/* One sample of a guest whose statistics are `before` the refresh and `after` it. */
static enum freshness judged(struct statistics before, struct statistics after, double *ret_took_s)
{
    struct freshness_tracker tracker = {0};
    struct moment now = {0, WALL_S};
    ck_assert(freshness_begin(&tracker, IDLE_POLLING_INTERVAL_S, now));
    freshness_baseline(&tracker, &before);
    struct freshness_result result;
    while (!(result = freshness_check(&tracker, &after, true, now)).reached)
        now.steady_s += result.wait_s;
    *ret_took_s = now.steady_s;
    return result.freshness;
}

START_TEST(a_change_after_the_refresh_is_fresh_whatever_the_clock_says)
{
    double took_s;
    ck_assert_int_eq(judged(stamped(WALL_S, 1), stamped(WALL_S, 2), &took_s), SAMPLE_FRESH);
    ck_assert_int_eq(judged(stamped(9000, 1), stamped(5, 1), &took_s), SAMPLE_FRESH);
}

START_TEST(a_sample_restamped_by_migration_is_unproven)
{
    double took_s;
    ck_assert_int_eq(judged(stamped(WALL_S, 1), stamped(WALL_S, 1), &took_s), SAMPLE_UNPROVEN);
    ck_assert_double_eq_tol(took_s, 0.025, 0.002);
}

START_TEST(a_silent_guest_is_stale)
{
    static const int64_t stamps_s[] = {0, WALL_S - 1, WALL_S - 60, WALL_S + 60};
    for (size_t i = 0; i < G_N_ELEMENTS(stamps_s); i++) {
        double took_s;
        struct statistics old = stamped(stamps_s[i], 1);
        ck_assert_int_eq(judged(old, old, &took_s), SAMPLE_STALE);
        ck_assert_double_eq_tol(took_s, 0.4, 0.002);
    }
}

START_TEST(missing_figures_are_unknown_and_absurd_ones_saturate)
{
    json_t *figures = json_loads("{\"missing\":18446744073709551615,\"absurd\":1e30,\"low\":-5}",
                                 JSON_DECODE_INT_AS_REAL, NULL);
    ck_assert_int_eq(qmp_figure(figures, "missing"), UNKNOWN);
    ck_assert_int_eq(qmp_figure(figures, "absent"), UNKNOWN);
    ck_assert_int_eq(qmp_figure(figures, "low"), UNKNOWN);
    ck_assert_int_eq(qmp_figure(figures, "absurd"), LARGEST_FIGURE);
    json_decref(figures);
}

START_TEST(a_guest_that_cannot_answer_is_not_waited_for)
{
    struct freshness_tracker tracker = {0};
    struct moment now = {0, WALL_S};
    struct statistics old = stamped(WALL_S, 1);
    freshness_begin(&tracker, IDLE_POLLING_INTERVAL_S, now);
    freshness_baseline(&tracker, &old);
    struct freshness_result result = freshness_check(&tracker, &old, false, now);
    ck_assert(result.reached && result.freshness == SAMPLE_STALE);
}

START_TEST(the_baseline_is_skipped_only_while_nothing_else_can_bring_an_answer)
{
    struct freshness_tracker answered = {0};
    struct moment now = {0, WALL_S};
    struct statistics before = stamped(WALL_S - 9, 1), after = stamped(WALL_S, 1);
    freshness_begin(&answered, IDLE_POLLING_INTERVAL_S, now);
    freshness_baseline(&answered, &before);
    ck_assert_int_eq(freshness_check(&answered, &after, true, now).freshness, SAMPLE_FRESH);

    struct freshness_tracker idle = answered, polled = answered, reset = answered;
    freshness_forget(&reset);
    ck_assert(!freshness_begin(&idle, IDLE_POLLING_INTERVAL_S, now));
    ck_assert(freshness_begin(&polled, 2, now));
    ck_assert(freshness_begin(&reset, IDLE_POLLING_INTERVAL_S, now));
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_change_after_the_refresh_is_fresh_whatever_the_clock_says);
    tcase_add_test(tests, a_sample_restamped_by_migration_is_unproven);
    tcase_add_test(tests, a_silent_guest_is_stale);
    tcase_add_test(tests, missing_figures_are_unknown_and_absurd_ones_saturate);
    tcase_add_test(tests, a_guest_that_cannot_answer_is_not_waited_for);
    tcase_add_test(tests, the_baseline_is_skipped_only_while_nothing_else_can_bring_an_answer);
}
