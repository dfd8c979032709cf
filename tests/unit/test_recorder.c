#include "unit/suite.h"

#include "control/units.h"
#include "trace/recorder.h"
#include "trace/recording_name.h"

#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#define HEADER "time,used_mib,max_mib\n"
#define INVISIBLE "\u200b"

static char *directory;

static int remove_entry(const char *path, const struct stat *, int, struct FTW *)
{
    return remove(path);
}

static void make_directory(void)
{
    directory = g_dir_make_tmp("aerostat-test-XXXXXX", nullptr);
}

static void remove_directory(void)
{
    nftw(directory, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    g_free(directory);
}

static char *path_of(const char *name)
{
    return g_build_filename(directory, name, nullptr);
}

static char *contents_of(const char *name)
{
    g_autofree char *path = path_of(name);
    char *text = nullptr;
    g_file_get_contents(path, &text, nullptr, nullptr);
    return text;
}

static void assert_contents(const char *name, const char *expected)
{
    g_autofree char *text = contents_of(name);
    ck_assert_pstr_eq(text, expected);
}

static void put_file(const char *name, const char *text)
{
    g_autofree char *path = path_of(name);
    ck_assert(g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0644, nullptr));
}

struct census {
    int files;
    int rows;
    int64_t bytes;
    double oldest_s;
    double newest_s;
};

static struct census take_census(const char *prefix)
{
    struct census census = {.oldest_s = G_MAXDOUBLE};
    g_autoptr(GDir) listing = g_dir_open(directory, 0, nullptr);
    for (const char *name; (name = g_dir_read_name(listing));) {
        if (!g_str_has_prefix(name, prefix))
            continue;
        g_autofree char *text = contents_of(name);
        ck_assert(g_str_has_prefix(text, HEADER) && g_str_has_suffix(text, "\n"));
        census.files++;
        census.bytes += (int64_t)strlen(text);
        for (const char *row = text + strlen(HEADER); *row; row = strchr(row, '\n') + 1) {
            census.rows++;
            census.oldest_s = MIN(census.oldest_s, g_ascii_strtod(row, nullptr));
            census.newest_s = MAX(census.newest_s, g_ascii_strtod(row, nullptr));
        }
    }
    return census;
}

static void record(struct recorder *recorder, const char *vm, int first_s, int count)
{
    for (int i = 0; i < count; i++) {
        recorder_add(recorder, &(struct recorded_row){vm, vm, first_s + i, 600 * MIB, 2 * GIB});
        ck_assert(recorder_flush(recorder, nullptr));
    }
}

START_TEST(writes_the_rows_that_replay_reads)
{
    struct recorder *recorder = recorder_open(directory, MIB, nullptr);
    recorder_add(recorder,
                 &(struct recorded_row){"web1", "web1", 1798883929.25, 600 * MIB, 2 * GIB});
    recorder_add(recorder, &(struct recorded_row){"web1", "web1", 1798883930, UNKNOWN, 2 * GIB});
    assert_contents("web1.000001.rec.csv", nullptr);
    ck_assert(recorder_flush(recorder, nullptr));
    assert_contents("web1.000001.rec.csv", HEADER "1798883929.250,600,2048\n");
    recorder_close(recorder);
}
END_TEST

START_TEST(keeps_the_newest_rows_within_the_limit_over_restarts)
{
    const int64_t limit_bytes = 40 * KIB;
    put_file("mine.csv", HEADER "1,2,3\n");
    for (int run = 0; run < 4; run++) {
        struct recorder *recorder = recorder_open(directory, limit_bytes, nullptr);
        record(recorder, run == 0 ? "vm-gone" : "vm-kept", run * 1500, 1500);
        recorder_close(recorder);
        ck_assert_int_le(take_census("vm-").bytes, limit_bytes);
    }
    struct census kept = take_census("vm-kept");
    ck_assert_int_gt(kept.bytes, limit_bytes * 3 / 4);
    ck_assert_double_eq(kept.newest_s, 5999);
    ck_assert_double_eq(kept.newest_s - kept.oldest_s + 1, kept.rows);
    ck_assert_int_eq(take_census("vm-gone").files, 0);
    assert_contents("mine.csv", HEADER "1,2,3\n");
}
END_TEST

START_TEST(a_backlog_larger_than_the_limit_keeps_its_end)
{
    struct recorder *recorder = recorder_open(directory, KIB, nullptr);
    for (int i = 0; i < 1000; i++)
        recorder_add(recorder, &(struct recorded_row){"vm", "vm", i, MIB, GIB});
    recorder_close(recorder);
    ck_assert_int_le(take_census("").bytes, KIB);
    ck_assert_double_eq(take_census("").newest_s, 999);
}
END_TEST

START_TEST(a_torn_row_is_cut_before_appending)
{
    put_file("vm.000007.rec.csv", HEADER "1.000,600,2048\n2.000,600,20");
    struct recorder *recorder = recorder_open(directory, MIB, nullptr);
    record(recorder, "vm", 3, 1);
    recorder_close(recorder);
    assert_contents("vm.000007.rec.csv", HEADER "1.000,600,2048\n3.000,600,2048\n");
}
END_TEST

START_TEST(a_tick_writes_a_share_of_many_vms_and_loses_none)
{
    struct recorder *recorder = recorder_open(directory, GIB, nullptr);
    for (int tick = 0; tick < 30; tick++) {
        for (int vm = 0; vm < 300; vm++) {
            g_autofree char *name = g_strdup_printf("vm%d", vm);
            recorder_add(recorder, &(struct recorded_row){name, name, tick, MIB, GIB});
        }
        ck_assert(recorder_flush(recorder, nullptr));
        if (tick == 0)
            ck_assert_int_le(take_census("").files, 20);
    }
    ck_assert_int_eq(take_census("").files, 300);
    recorder_close(recorder);
    ck_assert_int_eq(take_census("").rows, 9000);
}
END_TEST

START_TEST(fails_while_the_disk_is_full_and_then_catches_up)
{
    struct recorder *recorder = recorder_open(directory, MIB, nullptr);
    record(recorder, "vm", 0, 1);
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);

    /* Check logs to a file, so nothing is asserted while files cannot grow. */
    g_autoptr(GError) error = nullptr;
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){strlen(HEADER) + 20, usual.rlim_max});
    recorder_add(recorder, &(struct recorded_row){"vm", "vm", 1, 600 * MIB, 2 * GIB});
    gboolean first = recorder_flush(recorder, nullptr);
    gboolean second = recorder_flush(recorder, &error);
    setrlimit(RLIMIT_FSIZE, &usual);

    ck_assert(!first && !second);
    ck_assert_ptr_nonnull(strstr(error->message, "vm.000001.rec.csv"));
    ck_assert(recorder_flush(recorder, nullptr));
    assert_contents("vm.000001.rec.csv", HEADER "0.000,600,2048\n1.000,600,2048\n");
    recorder_close(recorder);
}
END_TEST

START_TEST(does_not_write_through_a_link)
{
    put_file("other", "untouched\n");
    g_autofree char *link = path_of("vm.000001.rec.csv");
    ck_assert_int_eq(symlink("other", link), 0);
    struct recorder *recorder = recorder_open(directory, MIB, nullptr);
    recorder_add(recorder, &(struct recorded_row){"vm", "vm", 0, MIB, GIB});
    ck_assert(!recorder_flush(recorder, nullptr));
    recorder_close(recorder);
    assert_contents("other", "untouched\n");
}
END_TEST

START_TEST(any_name_gets_a_harmless_file_of_its_own)
{
    static const char *const pieces[] = {"..", "/",   "-",      "%2F",  "\n",  "\xff", INVISIBLE,
                                         "é",  " $(", ".1.rec", ".csv", "\\n", "+",    "a"};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GHashTable) owners = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (int i = 0; i < 2000; i++) {
        g_autoptr(GString) name = g_string_new(nullptr);
        for (int left = g_rand_int_range(random, 0, i % 10 ? 4 : 200); left > 0; left--)
            g_string_append(name, pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
        char *stem = recording_stem(name->str);
        g_autofree char *file = recording_file_name(stem, 12);
        ck_assert(strlen(file) <= NAME_MAX && g_utf8_validate(file, -1, nullptr));
        ck_assert(!strchr(".-", *file) && !strpbrk(file, "/\n $(\\") && !strstr(file, INVISIBLE));

        uint64_t number;
        g_autofree char *split = recording_split_path(file, &number);
        ck_assert_str_eq(split, stem);
        ck_assert_uint_eq(number, 12);
        const char *owner = g_hash_table_lookup(owners, stem);
        ck_assert(!owner || strcmp(owner, name->str) == 0);
        g_hash_table_replace(owners, stem, g_strdup(name->str));
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, make_directory, remove_directory);
    tcase_add_test(tests, writes_the_rows_that_replay_reads);
    tcase_add_test(tests, keeps_the_newest_rows_within_the_limit_over_restarts);
    tcase_add_test(tests, a_backlog_larger_than_the_limit_keeps_its_end);
    tcase_add_test(tests, a_torn_row_is_cut_before_appending);
    tcase_add_test(tests, a_tick_writes_a_share_of_many_vms_and_loses_none);
    tcase_add_test(tests, fails_while_the_disk_is_full_and_then_catches_up);
    tcase_add_test(tests, does_not_write_through_a_link);
    tcase_add_test(tests, any_name_gets_a_harmless_file_of_its_own);
}
