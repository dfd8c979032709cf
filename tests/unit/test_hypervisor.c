#include "hypervisor/proxmox/vm_file.h"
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
    struct freshness_judge judge = {0};
    struct moment now = {0, WALL_S};
    ck_assert(judge_begin(&judge, IDLE_POLLING_INTERVAL_S, now));
    judge_baseline(&judge, &before);
    struct verdict verdict;
    while (!(verdict = judge_reading(&judge, &after, true, now)).reached)
        now.steady_s += verdict.wait_s;
    *ret_took_s = now.steady_s;
    return verdict.freshness;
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

static struct vm_file parsed(const char *text)
{
    struct vm_file file;
    ck_assert_uint_eq(vm_file_parse(text, strlen(text), &file), 0);
    return file;
}

START_TEST(proxmox_files_read_alike_however_they_were_saved)
{
    static const char *const texts[] = {
        "memory: 2048\nballoon: 700\nshares: 0\n\n[snapshot]\nmemory: 1\nlock: backup\n",
        "\xEF\xBB\xBFmemory: current=2048\r\nballoon: 700\r\nshares: 0",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        struct vm_file file = parsed(texts[i]);
        ck_assert_int_eq(file.memory_bytes, 2048 * MIB);
        ck_assert_int_eq(file.minimum_bytes, 700 * MIB);
        ck_assert_int_eq(file.obstacle, OBSTACLE_NONE);
    }
}

START_TEST(fixed_memory_is_the_last_of_proxmox_obstacles)
{
    ck_assert_int_eq(parsed("memory: 2048\n").obstacle, OBSTACLE_FIXED_MEMORY);
    ck_assert_int_eq(parsed("lock: backup\n").obstacle, OBSTACLE_CONFIG_LOCK);
    ck_assert_int_eq(parsed("balloon: 300\n").obstacle, OBSTACLE_PVESTATD);
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_change_after_the_refresh_is_fresh_whatever_the_clock_says);
    tcase_add_test(tests, a_sample_restamped_by_migration_is_unproven);
    tcase_add_test(tests, a_silent_guest_is_stale);
    tcase_add_test(tests, missing_figures_are_unknown_and_absurd_ones_saturate);
    tcase_add_test(tests, proxmox_files_read_alike_however_they_were_saved);
    tcase_add_test(tests, fixed_memory_is_the_last_of_proxmox_obstacles);
}
