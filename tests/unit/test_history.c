/* The history from readings to answers, on a real file and a made-up clock. */
#include "history/forecast.h"
#include "history/history.h"
#include "history/store.h"
#include "suite.h"
#include "temporary_tree.h"

#include <jansson.h>
#include <signal.h>
#include <sqlite3.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define START_S (INT64_C(20000) * DAY_S)
#define YEAR_S (INT64_C(365) * DAY_S)

static struct event_base *loop;
static struct history *history;
static GString *problems;
static struct host_figures host;
static struct vm_reading web;
static double now_s;
static int64_t wall_s;

static void note(void *, const char *problem)
{
    if (problem || problems->len > 0)
        g_string_append_printf(problems, "%s\n", problem ? problem : "works");
}

static void set_up(void)
{
    enter_tree();
    loop = event_base_new();
    problems = g_string_new(nullptr);
    history = history_new(loop, note, nullptr);
    history_configure(history, ".", GIB);
    now_s = 1;
    wall_s = START_S;
    host = (struct host_figures){.total_bytes = 64 * GIB,
                                 .available_bytes = 20 * GIB,
                                 .spare_bytes = 16 * GIB,
                                 .reserve_bytes = 4 * GIB,
                                 .budget_bytes = UNKNOWN};
    web = (struct vm_reading){.yield = YIELD_ALWAYS,
                              .was_shrunk = true,
                              .configured_bytes = 8 * GIB,
                              .floor_bytes = 512 * MIB,
                              .ceiling_bytes = 8 * GIB,
                              .headroom_bytes = 256 * MIB,
                              .size_bytes = 8 * GIB,
                              .need_bytes = GIB,
                              .cache_bytes = 2 * GIB,
                              .hot_cache_bytes = 512 * MIB,
                              .resident_bytes = 6 * GIB,
                              .saved_bytes = GIB,
                              .imagined_saved_bytes = 3 * GIB};
}

static void tear_down(void)
{
    history_free(history);
    event_base_free(loop);
    g_string_free(problems, TRUE);
    leave_tree();
}

static void run_for(int seconds)
{
    for (int i = 0; i < seconds; i++) {
        history_begin_tick(history, &host, now_s++, wall_s++);
        history_add_vm(history, "qmp:web", "web", &web);
        history_end_tick(history);
    }
}

static json_t *await(struct answer *answer)
{
    while (!answer_text(answer))
        event_base_loop(loop, EVLOOP_ONCE);
    json_t *document = json_loads(answer_text(answer)->str, 0, nullptr);
    answer_free(answer);
    return document;
}

/* A figure of the week's report, such as "vms/0/covered_s". NAN if it is null or missing. */
static double figure(const char *path)
{
    json_decref(await(history_fits(history, GIB))); /* It waits behind earlier writes. */
    json_auto_t *report = await(history_report(history, (int64_t)WEEK_DAYS * DAY_S, true));
    const json_t *value = report;
    g_auto(GStrv) steps = g_strsplit(path, "/", 0);
    for (char **step = steps; *step; step++)
        value = json_is_array(value) ? json_array_get(value, strtoul(*step, nullptr, 10))
                                     : json_object_get(value, *step);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

/* The number that it selects, if any. */
static double sql(const char *text)
{
    sqlite3 *db;
    sqlite3_stmt *statement;
    sqlite3_open(HISTORY_FILE, &db);
    ck_assert_int_eq(sqlite3_prepare_v2(db, text, -1, &statement, nullptr), SQLITE_OK);
    double number =
        sqlite3_step(statement) == SQLITE_ROW ? sqlite3_column_double(statement, 0) : NAN;
    sqlite3_finalize(statement);
    sqlite3_close(db);
    return number;
}

static off_t file_bytes(void)
{
    struct stat file;
    ck_assert_int_eq(stat(HISTORY_FILE, &file), 0);
    return file.st_size;
}

/* One write of an hour for the host and for VMs named "0", "1" and so on. */
static bool write_hour(struct store *store, int64_t at_s, size_t count, const int *needs_mib)
{
    g_autofree struct batch_row *rows = g_new0(struct batch_row, count + 1);
    for (size_t i = 0; i <= count; i++) {
        struct vm_reading reading = web;
        reading.hot_cache_bytes = 0;
        reading.need_bytes = needs_mib && i < count ? needs_mib[i] * MIB : GIB;
        rows[i].period = vm_period(&reading, &reading.harm, false, HOUR_S);
        if (i < count)
            rows[i].vm.key = rows[i].vm.name = g_strdup_printf("%zu", i);
    }
    bool written = store_add(store, rows, count + 1, at_s, nullptr);
    for (size_t i = 0; i < count; i++)
        g_free(rows[i].vm.key);
    return written;
}

static void write_past(int periods, int step_s, size_t count)
{
    g_autoptr(history_store) store = store_open_to_write(HISTORY_FILE, nullptr);
    for (int age = periods; age > 0; age--)
        ck_assert(write_hour(store, START_S - (int64_t)age * step_s, count, nullptr));
}

START_TEST(a_report_holds_peaks_means_and_new_harm)
{
    web.harm.distresses = 5;
    web.harm.reread_bytes = UNKNOWN;
    run_for(31);
    web.need_bytes = 3 * GIB;
    web.saved_bytes = 4 * GIB;
    web.squeezed = true;
    web.harm.distresses = 7;
    run_for(60);
    web.need_bytes = web.saved_bytes = UNKNOWN;
    web.harm.distresses = 1;
    run_for(10);
    ck_assert_double_eq(figure("vms/0/covered_s"), 100);
    ck_assert_double_eq(figure("vms/0/peak_working_set_bytes"), 3.5 * GIB);
    ck_assert_double_eq(figure("vms/0/mean_saved_bytes"), 3 * GIB);
    ck_assert_double_eq(figure("host/mean_saved_bytes"), 3 * GIB);
    ck_assert_double_eq(figure("vms/0/harm/squeezed_s"), 70);
    ck_assert_double_eq(figure("vms/0/harm/distresses"), 3);
    ck_assert_double_nan(figure("vms/0/harm/reread_bytes"));
    ck_assert_double_nan(figure("vms/0/imagined_saving/low_bytes"));
}
END_TEST

START_TEST(a_dry_run_gives_a_range_and_no_saving)
{
    static const struct {
        enum yield yield;
        bool keeps_cache;
        int floor_mib, resident_mib, low_mib, high_mib;
    } cases[] = {
        {YIELD_ALWAYS, false, 512, 6144, 2688, 4608}, {YIELD_ALWAYS, true, 512, 6144, 2688, 3072},
        {YIELD_ALWAYS, false, 7168, 6144, 0, 1024},   {YIELD_ALWAYS, false, 512, 3200, 0, 3072},
        {YIELD_ALWAYS, false, 512, 8000, 3072, 6464}, {YIELD_IN_SHORTAGE, false, 512, 6144, 0, 0},
        {YIELD_NEVER, false, 512, 6144, 0, 0},
    };
    host.dry_run = web.squeezed = true;
    web.yield = cases[_i].yield;
    web.keeps_cache = cases[_i].keeps_cache;
    web.floor_bytes = cases[_i].floor_mib * MIB;
    web.resident_bytes = cases[_i].resident_mib * MIB;
    run_for(10);
    ck_assert_double_eq(figure("vms/0/imagined_saving/low_bytes") / MIB, cases[_i].low_mib);
    ck_assert_double_eq(figure("host/imagined_saving/high_bytes") / MIB, cases[_i].high_mib);
    ck_assert_double_nan(figure("vms/0/mean_saved_bytes"));
    ck_assert_double_nan(figure("vms/0/harm/squeezed_s"));
}
END_TEST

START_TEST(a_dry_run_takes_no_credit_for_reporting_or_ksm)
{
    host.dry_run = true;
    web.reports_free_pages = _i == 0;
    web.shared_bytes = _i * GIB;
    run_for(10);
    ck_assert_double_eq(figure("vms/0/imagined_saving/low_bytes") / MIB, _i ? 2688 - 1024 : 0);
}
END_TEST

START_TEST(a_dry_run_promises_nothing_from_a_guest_that_uses_all_its_memory)
{
    host.dry_run = true;
    web.hot_cache_bytes = web.cache_bytes = web.resident_bytes - web.need_bytes;
    web.imagined_saved_bytes = 0;
    run_for(10);
    ck_assert_double_eq(figure("vms/0/imagined_saving/high_bytes"), 0);
}
END_TEST

START_TEST(a_dry_run_promises_nothing_before_its_first_shrink)
{
    host.dry_run = true;
    web.was_shrunk = false;
    run_for(10);
    ck_assert_double_eq(figure("vms/0/imagined_saving/high_bytes"), 0);
}
END_TEST

START_TEST(every_tier_agrees_with_the_readings_however_the_clock_jumps)
{
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)_i);
    double saved_mib_s = 0;
    double peak_mib = 1024;
    run_for(1);
    for (int round = 0; round < 30; round++) {
        int seconds = g_rand_int_range(random, 1, 50);
        int mib = g_rand_int_range(random, 1, 8000);
        web.need_bytes = web.saved_bytes = mib * MIB;
        wall_s = START_S + g_rand_int_range(random, -3, 4) * (round % 2 ? YEAR_S : 1000);
        run_for(seconds);
        figure("to_s");
        saved_mib_s += mib * seconds;
        peak_mib = fmax(peak_mib, mib);
    }
    g_autofree char *count = g_strdup_printf(
        "SELECT count(*) FROM (SELECT 1 FROM period GROUP BY span_s, vm"
        " HAVING sum(saved_mib_s) = %.0f AND max(need_peak_mib) = %.0f AND sum(covered_s) = %.0f)",
        saved_mib_s, peak_mib, now_s - 2);
    ck_assert_double_eq(sql(count), 2 * TIER_COUNT);
}
END_TEST

START_TEST(old_periods_go_but_not_because_the_clock_is_wrong)
{
    write_past(420, DAY_S, 1);
    run_for(5);
    figure("to_s");
    ck_assert_double_eq(sql("SELECT count(*) FROM period WHERE span_s = 86400 AND vm = 0"), 401);
    wall_s += _i ? 30 * YEAR_S : -30 * YEAR_S;
    run_for(5);
    ck_assert_double_eq(figure("host/covered_s"), 5);
    wall_s = START_S + 10;
    run_for(5);
    ck_assert_double_eq(figure("host/covered_s"), WEEK_DAYS * HOUR_S + 9);
    ck_assert_double_ge(sql("SELECT count(*) FROM period WHERE span_s = 86400 AND vm = 1"), 398);
}
END_TEST

START_TEST(the_limit_takes_detail_before_days)
{
    write_past(100, DAY_S, 100);
    ck_assert_int_gt(file_bytes(), 3 * MIB / 2);
    history_configure(history, ".", MIB);
    run_for(5);
    figure("to_s");
    ck_assert_int_le(file_bytes(), MIB);
    ck_assert_double_eq(sql("SELECT count(*) FROM period WHERE span_s = 86400 AND vm = 1"), 100);
    ck_assert_str_eq(problems->str, "");
}
END_TEST

START_TEST(a_full_disk_costs_only_the_time_that_it_lasts)
{
    run_for(11);
    ck_assert_double_eq(figure("host/covered_s"), 10);
    signal(SIGXFSZ, SIG_IGN);
    struct rlimit limit = {.rlim_cur = 4096, .rlim_max = RLIM_INFINITY};
    setrlimit(RLIMIT_FSIZE, &limit);
    run_for(20);
    double covered_s = figure("host/covered_s");
    limit.rlim_cur = RLIM_INFINITY;
    setrlimit(RLIMIT_FSIZE, &limit);
    ck_assert_double_eq(covered_s, 10);
    run_for(5);
    ck_assert_double_eq(figure("host/covered_s"), 15);
    assert_contains(problems->str, HISTORY_FILE ": ");
    assert_contains(problems->str, "\nworks\n");
}
END_TEST

START_TEST(a_killed_writer_leaves_whole_batches)
{
    write_past(1, HOUR_S, 300);
    int progress[2];
    ck_assert_int_eq(pipe(progress), 0);
    pid_t writer = fork();
    if (writer == 0) {
        struct store *store = store_open_to_write(HISTORY_FILE, nullptr);
        while (write_hour(store, START_S - 1, 300, nullptr) && write(progress[1], "", 1) == 1)
            continue;
        _exit(1);
    }
    close(progress[1]);
    ck_assert_int_eq(read(progress[0], &(char){}, 1), 1);
    while (!g_file_test(HISTORY_FILE "-journal", G_FILE_TEST_EXISTS))
        continue;
    kill(writer, SIGKILL);
    waitpid(writer, nullptr, 0);
    run_for(1);
    ck_assert_double_ge(figure("vms/0/covered_s"), 2 * HOUR_S);
    ck_assert_double_eq(figure("vms/299/covered_s"), figure("vms/0/covered_s"));
    ck_assert_str_eq(problems->str, "");
}
END_TEST

/* Overwrites the first page, or else every 25th of those that hold rows. */
static void damage_pages(bool is_first)
{
    enum {
        PAGE_BYTES = 4096,
        ROWS_PAGE_TYPE = 10,
        SCHEMA_PAGES = 10
    };
    g_autofree char *bytes = nullptr;
    size_t length;
    ck_assert(g_file_get_contents(HISTORY_FILE, &bytes, &length, nullptr));
    for (size_t page = 0; page < length / PAGE_BYTES; page++) {
        char *start = bytes + page * PAGE_BYTES;
        if (is_first ? page == 0
                     : page > SCHEMA_PAGES && page % 25 == 0 && *start == ROWS_PAGE_TYPE)
            memset(start, 'x', PAGE_BYTES);
    }
    ck_assert(g_file_set_contents(HISTORY_FILE, bytes, (gssize)length, nullptr));
}

START_TEST(a_damaged_file_keeps_what_can_be_read)
{
    enum {
        SOME_ROWS,
        CUT_SHORT,
        HEADER
    };
    static const double least_hours_kept[] = {[SOME_ROWS] = 80, [CUT_SHORT] = 1, [HEADER] = 0};
    write_past(100, HOUR_S, 40);
    if (_i == CUT_SHORT)
        ck_assert_int_eq(truncate(HISTORY_FILE, file_bytes() * 9 / 10), 0);
    else
        damage_pages(_i == HEADER);

    run_for(6);
    double covered_s = figure("host/covered_s");
    ck_assert_double_ge(covered_s, least_hours_kept[_i] * HOUR_S);
    assert_contains(problems->str, "moved to history.db.damaged");
    run_for(5);
    ck_assert_double_eq(figure("host/covered_s"), covered_s + 5);
}
END_TEST

START_TEST(a_newer_or_foreign_database_is_left_alone)
{
    write_past(1, HOUR_S, 1);
    sql(_i ? "PRAGMA user_version = 1000" : "PRAGMA application_id = 1");
    run_for(5);
    ck_assert_double_nan(figure("to_s"));
    assert_contains(problems->str, _i ? "a newer aerostat" : "not aerostat's history");
    ck_assert_double_eq(sql("SELECT count(*) FROM period"), 2 * TIER_COUNT);
}
END_TEST

static double fits_figure(const char *key)
{
    history_begin_tick(history, &host, now_s, wall_s);
    history_add_vm(history, "0", "0", &web);
    history_add_vm(history, "1", "1", &web);
    history_end_tick(history);
    json_auto_t *answer = await(history_fits(history, 2 * GIB));
    return json_number_value(json_object_get(answer, key));
}

START_TEST(more_fit_when_peaks_do_not_coincide)
{
    /* The VMs have 28G: what they occupy, and what is spare. */
    ck_assert_double_eq(fits_figure("fits"), 5);
    g_autoptr(history_store) store = store_open_to_write(HISTORY_FILE, nullptr);
    int second_hour = _i ? 2 : 14;
    for (int hour = 0; hour < 3 * DAY_HOURS; hour++) {
        int needs_mib[] = {hour % DAY_HOURS == 2 ? 6000 : 1000,
                           hour % DAY_HOURS == second_hour ? 6000 : 1000};
        write_hour(store, START_S + (int64_t)(hour - 3 * DAY_HOURS) * HOUR_S, 2, needs_mib);
    }
    double by_chance_mib = 0.5 * M_SQRT2 * 5000 * 23 / 24;
    ck_assert_double_eq_tol(fits_figure("coinciding_peak_bytes") / MIB,
                            (_i ? 12000 : 7000 + by_chance_mib) + 512, 2);
    ck_assert_double_eq(fits_figure("fits"), _i ? 7 : 8);

    host.dry_run = true;
    ck_assert_double_eq(fits_figure("fits"), 5);
    ck_assert_double_eq(fits_figure("imagined_fits"), _i ? 7 : 8);
    host.dry_run = false;
    web.yield = YIELD_NEVER;
    ck_assert_double_eq(fits_figure("fits"), 5);
    host.budget_bytes = 20 * GIB;
    ck_assert_double_eq(fits_figure("fits"), 2);
}
END_TEST

START_TEST(unread_reports_are_limited_and_may_outlive_the_history)
{
    run_for(2);
    struct answer *answers[5];
    for (size_t i = 0; i < G_N_ELEMENTS(answers); i++)
        answers[i] = history_report(history, DAY_S, true);
    assert_contains(answer_text(answers[4])->str, "too many reports");
    answer_free(g_steal_pointer(&answers[0]));
    g_clear_pointer(&history, history_free);
    for (size_t i = 0; i < G_N_ELEMENTS(answers); i++)
        answer_free(answers[i]);
}
END_TEST

void add_tests(TCase *tests)
{
    if (access("/dev/shm", W_OK) == 0) /* Thousands of fsync() calls would take a minute. */
        g_setenv("TMPDIR", "/dev/shm", TRUE);
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, a_report_holds_peaks_means_and_new_harm);
    tcase_add_loop_test(tests, a_dry_run_gives_a_range_and_no_saving, 0, 7);
    tcase_add_loop_test(tests, a_dry_run_takes_no_credit_for_reporting_or_ksm, 0, 2);
    tcase_add_test(tests, a_dry_run_promises_nothing_from_a_guest_that_uses_all_its_memory);
    tcase_add_test(tests, a_dry_run_promises_nothing_before_its_first_shrink);
    tcase_add_loop_test(tests, every_tier_agrees_with_the_readings_however_the_clock_jumps, 0, 2);
    tcase_add_loop_test(tests, old_periods_go_but_not_because_the_clock_is_wrong, 0, 2);
    tcase_add_test(tests, the_limit_takes_detail_before_days);
    tcase_add_test(tests, a_full_disk_costs_only_the_time_that_it_lasts);
    tcase_add_test(tests, a_killed_writer_leaves_whole_batches);
    tcase_add_loop_test(tests, a_damaged_file_keeps_what_can_be_read, 0, 3);
    tcase_add_loop_test(tests, a_newer_or_foreign_database_is_left_alone, 0, 2);
    tcase_add_loop_test(tests, more_fit_when_peaks_do_not_coincide, 0, 2);
    tcase_add_test(tests, unread_reports_are_limited_and_may_outlive_the_history);
}
