#include "config/config.h"
#include "service/state.h"
#include "suite.h"
#include "temporary_tree.h"

#include <glob.h>
#include <math.h>
#include <sys/resource.h>
#include <sys/stat.h>

/* As version 1 wrote it. Every later version must read this. Its demand has three numbers. */
static const char version_1[] =
    "{\"version\":1,\"hold\":\"paused\",\"vms\":[\n"
    "{\"key\":\"qmp:/run/a%20b.qmp\",\"seen\":1767225600,\"hold\":\"released\","
    "\"target_bytes\":734003200,\"cache_knee_bytes\":503316480,"
    "\"deflate_bytes_per_s\":367001600.0,\"demand\":\"AACAPwAAAEAAAEBA\"}\n]}\n";

static const struct vm_record shrunk = {.memory = {.hold = HOLD_PAUSED,
                                                   .target_bytes = 700 * MIB,
                                                   .cache_knee_bytes = 480 * MIB,
                                                   .run.promised_bytes = GIB},
                                        .process = {.boot = 7, .pid = 100, .start_ticks = 5000},
                                        .saved.bytes = GIB,
                                        .harm.squeezed_s = 9};
static struct event_base *loop;
static struct state *state;
static struct vm_record recalled;
static char *problem;

static void close_state(void)
{
    if (state)
        state_flush(state);
    g_clear_pointer(&state, state_close);
    g_clear_pointer(&loop, event_base_free);
    g_clear_pointer(&problem, g_free);
}

static void reopen(bool read_only)
{
    close_state();
    loop = event_base_new();
    state = state_open(loop, "lib/state", read_only, &problem);
}

static void write_state(void)
{
    state_write(state, WRITE_SOON);
    state_flush(state);
    g_free(problem);
    problem = g_strdup(state_write_problem(state));
}

static bool knows(const char *key)
{
    return state_recall(state, key, &shrunk.process, &recalled, nullptr);
}

static size_t files_holding(const char *pattern, const char *expected)
{
    glob_t found;
    glob(pattern, 0, nullptr, &found);
    size_t count = 0;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        g_autofree char *text = nullptr;
        count += g_file_get_contents(found.gl_pathv[i], &text, nullptr, nullptr) &&
                 strcmp(text, expected) == 0;
    }
    globfree(&found);
    return count;
}

static struct demand *demand_after(int ticks)
{
    struct config *config = config_load("/dev/null", nullptr, nullptr);
    struct config_subject vm = {"vm", nullptr, 8 * GIB, 8 * GIB, nullptr, 0};
    struct vm_policy policy = config_resolve(config, &vm, nullptr).policy;
    config_free(config);
    struct demand *demand = demand_new(&policy);
    for (int i = 0; i < ticks; i++)
        demand_tick(demand, &(struct demand_input){GIB + i % 7 * MIB * 99, MIB, 2 * GIB, 8 * GIB});
    return demand;
}

static bool learned_the_same(const struct demand *a, const struct demand *b)
{
    size_t length = demand_memory_length();
    g_autofree float *both = g_new(float, 2 * length);
    demand_save(a, both);
    demand_save(b, both + length);
    bool same = true;
    for (size_t i = 0; i < length; i++)
        same &= fabsf(both[i] - both[length + i]) <= 1e-5F * fabsf(both[i]);
    return same;
}

START_TEST(everything_survives_a_restart)
{
    const char *key = "a \"b\"\n\xff%41/\xd0\xb6";
    struct demand *taught = demand_after(300);
    struct demand *fresh = demand_after(0);
    ck_assert(!learned_the_same(taught, fresh));
    reopen(false);
    ck_assert(!state_owes_memory(state));
    state_set_host_hold(state, HOLD_RELEASED);
    /* Each field differs, and is valid both as an integer and as a double. */
    struct vm_record full;
    for (size_t offset = 0; offset < sizeof full; offset += sizeof(int64_t))
        G_STRUCT_MEMBER(int64_t, &full, offset) = INT64_C(0x101010101) + (int64_t)offset;
    memset(&full.memory, 0, offsetof(struct guest_memory, target_bytes));
    memset(&full.own_hold, 0, sizeof(int64_t));
    full.memory.hold = HOLD_RELEASED;
    full.own_hold = HOLD_PAUSED;
    state_remember(state, key, &full, taught);
    write_state();

    reopen(false);
    ck_assert_ptr_null(problem);
    ck_assert(state_owes_memory(state));
    ck_assert_int_eq(state_host_hold(state), HOLD_RELEASED);
    ck_assert(state_recall(state, key, &full.process, &recalled, fresh));
    ck_assert_mem_eq(&recalled, &full, sizeof full);
    ck_assert(learned_the_same(taught, fresh));
    demand_free(taught);
    demand_free(fresh);
}
END_TEST

START_TEST(version_1_is_read_without_its_shorter_demand)
{
    struct demand *taught = demand_after(300);
    struct demand *twin = demand_after(300);
    put_file("lib/state/state.json", version_1);
    reopen(false);
    ck_assert_ptr_null(problem);
    ck_assert_int_eq(state_host_hold(state), HOLD_PAUSED);
    ck_assert(state_recall(state, "qmp:/run/a b.qmp", &shrunk.process, &recalled, taught));
    ck_assert_int_eq(recalled.memory.hold, HOLD_RELEASED);
    ck_assert_int_eq(recalled.own_hold, HOLD_RELEASED);
    ck_assert_int_eq(recalled.memory.target_bytes, 700 * MIB);
    ck_assert(learned_the_same(taught, twin));
    demand_free(taught);
    demand_free(twin);
}
END_TEST

static const struct process_id other_processes[] = {
    {8, 100, 5000}, {7, 101, 5000}, {7, 100, 5001}, {0, 0, 0}};

START_TEST(what_held_for_one_process_is_not_recalled_for_another)
{
    reopen(true);
    state_remember(state, "vm", &shrunk, nullptr);
    const struct process_id *process = &other_processes[_i];
    ck_assert(state_recall(state, "vm", process, &recalled, nullptr));
    ck_assert_int_eq(recalled.memory.run.promised_bytes, 0);
    ck_assert_int_eq(recalled.saved.bytes, 0);
    ck_assert_double_eq(recalled.harm.squeezed_s, 0);
    ck_assert_int_eq(recalled.memory.cache_knee_bytes, 480 * MIB);
    ck_assert_int_eq(recalled.memory.target_bytes, process->pid ? 0 : 700 * MIB);
}
END_TEST

START_TEST(long_unseen_vms_are_dropped)
{
    put_file("lib/state/state.json", version_1);
    reopen(false);
    write_state();
    ck_assert(!knows("qmp:/run/a b.qmp"));
}
END_TEST

static const char *const foreign[][2] = {
    {"", "is damaged"},
    {"{\"version\":1,\"hold\":\"none\",\"vms\":[{\"key\"", "is damaged"},
    {"{\"version\":1,\"hold\":\"none\",\"vms\":[7]}", "is damaged"},
    {"{\"version\":1,\"hold\":\"none\",\"vms\":[{\"key\":\"a\",\"seen\":1,\"hold\":\"none\","
     "\"demand\":\"\",\"target_bytes\":0,\"cache_knee_bytes\":0,\"deflate_bytes_per_s\":0,"
     "\"promised_bytes\":-1}]}",
     "is damaged"},
    {"[1]", "is damaged"},
    {"{\"version\":2}", "from a newer version"},
};

START_TEST(each_foreign_file_is_set_aside)
{
    for (int round = 0; round < 2; round++) {
        put_file("lib/state/state.json", foreign[_i][0]);
        reopen(false);
        assert_contains(problem, foreign[_i][1]);
        write_state();
        ck_assert_ptr_null(problem);
    }
    ck_assert_uint_eq(files_holding("lib/state/state.json.*", foreign[_i][0]), 2);
}
END_TEST

START_TEST(a_file_that_could_not_be_moved_is_not_overwritten)
{
    put_file("lib/state/state.json", "precious");
    loop = event_base_new();
    struct rlimit limit;
    ck_assert_int_eq(getrlimit(RLIMIT_NOFILE, &limit), 0);
    ck_assert_int_eq(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, limit.rlim_max}), 0);
    state = state_open(loop, "lib/state", false, &problem);
    setrlimit(RLIMIT_NOFILE, &limit);
    assert_contains(problem, "cannot be set aside");

    write_state();
    ck_assert_uint_eq(files_holding("lib/state/state.json.unreadable-*", "precious"), 1);
}
END_TEST

START_TEST(a_failed_write_is_reported_and_keeps_the_old_file)
{
    put_file("lib/state/state.json", version_1);
    reopen(false);
    ck_assert_int_eq(mkdir("lib/state/state.json.new", 0700), 0);
    write_state();
    assert_contains(problem, "cannot write lib/state/state.json");
    ck_assert_uint_eq(files_holding("lib/state/state.json", version_1), 1);

    ck_assert_int_eq(rmdir("lib/state/state.json.new"), 0);
    write_state();
    ck_assert_ptr_null(problem);
}
END_TEST

START_TEST(read_only_touches_nothing)
{
    reopen(true);
    write_state();
    ck_assert(!g_file_test("lib", G_FILE_TEST_EXISTS));

    put_file("lib/state/state.json", "junk");
    reopen(true);
    assert_contains(problem, "is damaged");
    write_state();
    ck_assert_uint_eq(files_holding("lib/state/state.json", "junk"), 1);
}
END_TEST

START_TEST(the_last_of_many_writes_lands)
{
    reopen(false);
    for (int i = 1; i <= 200; i++) {
        state_remember(
            state, "vm",
            &(struct vm_record){.memory = {.target_bytes = i, .deflate_bytes_per_s = NAN}},
            nullptr);
        state_write(state, WRITE_AT_ONCE);
        event_base_loop(loop, EVLOOP_NONBLOCK);
    }
    reopen(false);
    ck_assert(knows("vm"));
    ck_assert_int_eq(recalled.memory.target_bytes, 200);
}
END_TEST

START_TEST(churn_is_bounded_and_spares_what_is_owed)
{
    reopen(true);
    state_remember(state, "owed", &shrunk, nullptr);
    char key[16];
    for (int i = 0; i < 20000; i++) {
        snprintf(key, sizeof key, "%d", i);
        state_remember(state, key, &(struct vm_record){}, nullptr);
    }
    int kept = 0;
    for (int i = 0; i < 20000; i++) {
        snprintf(key, sizeof key, "%d", i);
        kept += knows(key);
    }
    ck_assert_int_le(kept, 8192);
    ck_assert(knows("owed"));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, enter_tree, leave_tree);
    tcase_add_checked_fixture(tests, nullptr, close_state);
    tcase_add_test(tests, everything_survives_a_restart);
    tcase_add_test(tests, version_1_is_read_without_its_shorter_demand);
    tcase_add_loop_test(tests, what_held_for_one_process_is_not_recalled_for_another, 0,
                        G_N_ELEMENTS(other_processes));
    tcase_add_test(tests, long_unseen_vms_are_dropped);
    tcase_add_loop_test(tests, each_foreign_file_is_set_aside, 0, G_N_ELEMENTS(foreign));
    tcase_add_test(tests, a_file_that_could_not_be_moved_is_not_overwritten);
    tcase_add_test(tests, a_failed_write_is_reported_and_keeps_the_old_file);
    tcase_add_test(tests, read_only_touches_nothing);
    tcase_add_test(tests, the_last_of_many_writes_lands);
    tcase_add_test(tests, churn_is_bounded_and_spares_what_is_owed);
}
