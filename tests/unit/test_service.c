/* The service's own arithmetic: savings, the dry run's samples, and a log that is not read. */
#include "suite.h"

#include "service/dry_run.h"
#include "service/journal.h"
#include "service/savings.h"

#include <fcntl.h>
#include <unistd.h>

static struct savings savings;
static bool reports_free_pages;

static int64_t saved_mib(int64_t size_mib, int64_t rss_mib, int64_t ksm_mib, int64_t evicted_mib)
{
    struct sample sample = blank_sample(SAMPLE_FRESH, 0);
    sample.actual_after_bytes = size_mib * MIB;
    sample.rss_bytes = rss_mib * MIB;
    sample.ksm_bytes = ksm_mib * MIB;
    savings_observe(&savings, &sample, evicted_mib * MIB, reports_free_pages);
    return savings_bytes(&savings) / MIB;
}

static void start_shrink(int64_t rss_mib, int64_t ksm_mib, bool has_free_page_reporting)
{
    reports_free_pages = has_free_page_reporting;
    savings_init(&savings, &(struct saved_memory){});
    ck_assert_int_eq(savings_bytes(&savings), UNKNOWN);
    saved_mib(4000, rss_mib, ksm_mib, 0);
    savings_note_order(&savings, 4000 * MIB, 1000 * MIB);
}

START_TEST(a_trims_saving_lasts_until_it_is_regained)
{
    start_shrink(4000, 0, true);
    ck_assert_int_eq(saved_mib(1000, 1000, 0, 3000), 3000);
    savings_note_order(&savings, 1000 * MIB, 4000 * MIB);
    ck_assert_int_eq(saved_mib(4000, 1000, 0, 3000), 3000);
    for (int i = 0; i < 5; i++) { /* A job that comes and goes counts once. */
        ck_assert_int_eq(saved_mib(4000, 1500, 0, 3000), 2500);
        ck_assert_int_eq(saved_mib(4000, 1000, 0, 3000), 2500);
    }
    struct saved_memory over_restart = savings.saved;
    savings_init(&savings, &over_restart);
    ck_assert_int_eq(saved_mib(4000, 2000, 0, 3000), 2000);
    ck_assert_int_eq(saved_mib(4000, 4100, 0, 3000), 0);
}
END_TEST

START_TEST(what_others_freed_is_no_saving)
{
    start_shrink(2500, 0, true); /* free page reporting, in the same second */
    ck_assert_int_eq(saved_mib(1000, 1000, 0, 1), 1);

    start_shrink(4000, 2000, false); /* pages that KSM shares */
    ck_assert_int_eq(saved_mib(1000, 1000, 0, 0), 1000);

    start_shrink(900, 0, false); /* untouched pages, and later the host's swap */
    ck_assert_int_eq(saved_mib(1000, 900, 0, 0), 0);
    ck_assert_int_eq(saved_mib(1000, 900, 0, 0), 0);
    ck_assert_int_eq(saved_mib(1000, 300, 0, 0), 0);
    ck_assert_int_eq(saved_mib(800, 100, 0, 0), 0); /* another controller */
}
END_TEST

START_TEST(a_saving_never_exceeds_the_inflation_or_the_fall_from_the_peak)
{
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)_i);
    start_shrink(4000, 0, _i % 2);
    int64_t size_mib = 4000;
    int64_t inflated_mib = 0;
    for (int step = 0; step < 200; step++) {
        int64_t target_mib = g_rand_int_range(random, 500, 4001);
        int64_t rss_mib = g_rand_int_range(random, 100, (int)target_mib);
        if (g_rand_boolean(random)) {
            savings_note_order(&savings, size_mib * MIB, target_mib * MIB);
            inflated_mib += max_bytes(size_mib - target_mib, 0);
        }
        size_mib = target_mib;
        int64_t saved = saved_mib(size_mib, rss_mib, 0, inflated_mib / 2);
        ck_assert_int_ge(saved, 0);
        ck_assert_int_le(saved, min_bytes(inflated_mib + 3000, 4000 - rss_mib));
    }
}
END_TEST

START_TEST(a_dry_run_imagines_an_eviction_until_the_guest_reads_again)
{
    struct sample real = blank_sample(SAMPLE_FRESH, 0);
    real.actual_after_bytes = real.rss_bytes = 4000 * MIB;
    real.free_bytes = 200 * MIB;
    real.cache_bytes = 3000 * MIB;
    real.available_bytes = 3200 * MIB;
    real.disk_read_bytes = real.oom_kills = 0;
    struct dry_run dry_run;
    dry_run_init(&dry_run);
    ck_assert_int_eq(dry_run_imagine(&dry_run, &real).imagined_bytes, UNKNOWN);

    for (int64_t size_mib = 1000; size_mib <= 4000; size_mib += 3000) { /* a trim */
        dry_run_take_order(&dry_run, size_mib * MIB);
        struct sample sample = dry_run_imagine(&dry_run, &real);
        ck_assert_int_eq(sample.imagined_bytes, size_mib * MIB);
        ck_assert_int_eq(sample.actual_after_bytes, real.actual_after_bytes);
        ck_assert_int_eq(sample.oom_kills, UNKNOWN);
        ck_assert_int_eq(sample.cache_bytes, 200 * MIB);
        ck_assert_int_eq(sample.free_bytes, 3000 * MIB);
        ck_assert_int_eq(sample.rss_bytes, 1000 * MIB);
    }
    struct host_reading host = {};
    dry_run_credit_host(&dry_run, 2, &host);
    ck_assert_int_eq(host.available_bytes, 3000 * MIB);
    ck_assert_int_eq(host.limits[0].available_bytes, 0);
    ck_assert_int_eq(host.limits[1].available_bytes, 3000 * MIB);

    real.disk_read_bytes = 500 * MIB;
    struct sample sample = dry_run_imagine(&dry_run, &real);
    ck_assert_int_eq(sample.cache_bytes, 700 * MIB);
    ck_assert_int_eq(sample.rss_bytes, 1500 * MIB);
}
END_TEST

START_TEST(entries_that_a_stalled_log_drops_are_counted_and_reported)
{
    int ends[2];
    int saved_stderr = dup(STDERR_FILENO);
    g_assert(saved_stderr >= 0);
    ck_assert_int_eq(pipe(ends), 0);
    dup2(ends[1], STDERR_FILENO);
    struct event_base *loop = event_base_new();
    struct journal *journal = journal_open(loop);
    uint64_t logged = 0;
    for (; journal_dropped_entries(journal) < 100; logged++)
        journal_log(journal, MESSAGE_STATE, nullptr, "%099d", 0);

    g_autoptr(GString) text = g_string_new(nullptr);
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    while (!g_str_has_suffix(text->str, "being read.\n")) {
        char buffer[65536];
        ssize_t length = read(ends[0], buffer, sizeof buffer);
        g_string_append_len(text, buffer, MAX(length, 0));
        event_base_loop(loop, EVLOOP_NONBLOCK);
    }
    journal_close(journal);
    event_base_free(loop);
    dup2(saved_stderr, STDERR_FILENO);
    ck_assert(g_str_has_prefix(text->str + (logged - 100) * 100, "100 log entries were dropped"));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_set_timeout(tests, 60);
    tcase_add_test(tests, a_trims_saving_lasts_until_it_is_regained);
    tcase_add_test(tests, what_others_freed_is_no_saving);
    tcase_add_loop_test(tests, a_saving_never_exceeds_the_inflation_or_the_fall_from_the_peak, 0,
                        20);
    tcase_add_test(tests, a_dry_run_imagines_an_eviction_until_the_guest_reads_again);
    tcase_add_test(tests, entries_that_a_stalled_log_drops_are_counted_and_reported);
}
