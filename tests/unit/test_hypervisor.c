#include "hypervisor/qmp/figures.h"
#include "hypervisor/system.h"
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
    struct freshness_tracker tracker = {};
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
                                 JSON_DECODE_INT_AS_REAL, nullptr);
    ck_assert_int_eq(qmp_figure(figures, "missing"), UNKNOWN);
    ck_assert_int_eq(qmp_figure(figures, "absent"), UNKNOWN);
    ck_assert_int_eq(qmp_figure(figures, "low"), UNKNOWN);
    ck_assert_int_eq(qmp_figure(figures, "absurd"), LARGEST_FIGURE);
    json_decref(figures);
}

START_TEST(a_guest_that_cannot_answer_is_not_waited_for)
{
    struct freshness_tracker tracker = {};
    struct moment now = {0, WALL_S};
    struct statistics old = stamped(WALL_S, 1);
    freshness_begin(&tracker, IDLE_POLLING_INTERVAL_S, now);
    freshness_baseline(&tracker, &old);
    struct freshness_result result = freshness_check(&tracker, &old, false, now);
    ck_assert(result.reached && result.freshness == SAMPLE_STALE);
}

START_TEST(the_baseline_is_skipped_only_while_nothing_else_can_bring_an_answer)
{
    struct freshness_tracker answered = {};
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

/* Has one request out at a time, as QEMU does. */
struct slow_guest {
    double delay_s;
    double due_s; /* 0 if nothing is asked */
    struct statistics statistics;
};

static struct moment moment_at(double now_s)
{
    return (struct moment){now_s, WALL_S + (int64_t)now_s};
}

static const struct statistics *statistics_at(struct slow_guest *guest, double now_s)
{
    if (guest->due_s > 0 && now_s >= guest->due_s) {
        guest->statistics = stamped(moment_at(guest->due_s).wall_s,
                                    guest->statistics.figures[STATISTIC_AVAILABLE] + 1);
        guest->due_s = 0;
    }
    return &guest->statistics;
}

static enum freshness sample_slow_guest(struct freshness_tracker *tracker, struct slow_guest *guest,
                                        double *now_s)
{
    const struct statistics *before = statistics_at(guest, *now_s);
    if (freshness_begin(tracker, IDLE_POLLING_INTERVAL_S, moment_at(*now_s)))
        freshness_baseline(tracker, before);
    if (guest->due_s == 0)
        guest->due_s = *now_s + guest->delay_s;
    struct freshness_result result;
    while (
        !(result = freshness_check(tracker, statistics_at(guest, *now_s), true, moment_at(*now_s)))
             .reached)
        *now_s += result.wait_s;
    return result.freshness;
}

/* Stamps have whole seconds, so a delay near one second can still pass for a shorter one. */
START_TEST(a_slow_guest_is_stale_until_it_answers_and_then_recovers)
{
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)_i);
    struct slow_guest guest = {g_rand_double_range(random, 1.2, 3), 0, stamped(WALL_S - 9, 1)};
    struct freshness_tracker tracker = {};
    freshness_forget(&tracker);
    double now_s = 0;
    int fresh_count = 0;
    while (now_s < 60) {
        enum freshness freshness = sample_slow_guest(&tracker, &guest, &now_s);
        ck_assert_int_ne(freshness, SAMPLE_UNPROVEN);
        fresh_count += freshness == SAMPLE_FRESH;
        now_s += g_rand_double_range(random, 0, 0.5);
    }
    ck_assert_int_le(fresh_count, guest.statistics.figures[STATISTIC_AVAILABLE]);
    ck_assert_int_ge(fresh_count, (int)(60 / (guest.delay_s + 1)));

    guest.delay_s = 0.003;
    while (now_s < 75) {
        sample_slow_guest(&tracker, &guest, &now_s);
        now_s += 0.5;
    }
    ck_assert_double_lt(tracker.answer_s, 0.025);
}

static struct statistics linux_figures(int64_t free_bytes, int64_t cache_bytes,
                                       int64_t available_bytes)
{
    struct statistics statistics = stamped(WALL_S, available_bytes);
    statistics.figures[STATISTIC_FREE] = free_bytes;
    statistics.figures[STATISTIC_CACHE] = cache_bytes;
    statistics.figures[STATISTIC_HUGETLB_ALLOCATIONS] = 0;
    return statistics;
}

/* Rounded as libvirt does. */
static struct statistics windows_figures(GRand *random)
{
    int64_t free_bytes = g_rand_int(random), cache_bytes = MIB + g_rand_int(random);
    return linux_figures(free_bytes / KIB * KIB, cache_bytes / KIB * KIB,
                         (free_bytes + cache_bytes / 2) / KIB * KIB);
}

START_TEST(linux_survives_a_chance_match_but_not_a_missed_reboot)
{
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)_i);
    struct statistics windows = windows_figures(random),
                      ordinary = linux_figures(GIB, GIB, 2 * GIB);
    struct system_detector detector = {};
    system_observe(&detector, &windows, true);
    ck_assert_int_eq(detector.system, SYSTEM_WINDOWS);
    system_observe(&detector, &ordinary, true);
    for (int i = 0; i < 10; i++) {
        system_observe(&detector, &windows, true);
        ck_assert_int_eq(detector.system, SYSTEM_LINUX);
    }
    for (int i = 0; i < 2; i++) {
        windows = windows_figures(random);
        system_observe(&detector, &windows, true);
    }
    ck_assert_int_eq(detector.system, SYSTEM_WINDOWS);
}

START_TEST(a_new_boot_that_proves_nothing_is_unknown)
{
    struct statistics ordinary = linux_figures(GIB, GIB, 2 * GIB),
                      no_cache = linux_figures(GIB, 0, GIB);
    struct system_detector detector = {};
    system_observe(&detector, &ordinary, true);
    system_observe(&detector, &no_cache, true);
    ck_assert_int_eq(detector.system, SYSTEM_LINUX);
    system_note_reset(&detector);
    system_observe(&detector, &no_cache, true);
    ck_assert_int_eq(detector.system, SYSTEM_UNKNOWN);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_slow_guest_is_stale_until_it_answers_and_then_recovers, 0, 30);
    tcase_add_loop_test(tests, linux_survives_a_chance_match_but_not_a_missed_reboot, 0, 30);
    tcase_add_test(tests, a_new_boot_that_proves_nothing_is_unknown);
    tcase_add_test(tests, a_change_after_the_refresh_is_fresh_whatever_the_clock_says);
    tcase_add_test(tests, a_sample_restamped_by_migration_is_unproven);
    tcase_add_test(tests, a_silent_guest_is_stale);
    tcase_add_test(tests, missing_figures_are_unknown_and_absurd_ones_saturate);
    tcase_add_test(tests, a_guest_that_cannot_answer_is_not_waited_for);
    tcase_add_test(tests, the_baseline_is_skipped_only_while_nothing_else_can_bring_an_answer);
}
