/* Jobs on a timer, in closed loop. */
#include "sim/expect.h"

#include <stdio.h>

#define HOUR_S 3600.0
#define DAY_S 86400.0
#define JOB_MIB 3000.0

static struct world *world;
static struct sim_vm *vm;
static double period_s, due_s;

static void start(double new_period_s, double budget_mib, enum reclaim_mode reclaim)
{
    world = world_new(1, ROOMY_MIB, budget_mib);
    struct build build = fast_linux(8192);
    build.deflate_on_oom = reclaim == RECLAIM_ALWAYS;
    vm = world_add(world, build, reclaim, 512);
    vm->policy.min_headroom_bytes = 128 * MIB;
    vm->policy.keeps_margin = false;
    world_update(world, vm);
    vm->machine.load.resident_mib = 1000;
    period_s = new_period_s;
    due_s = world->now_s + 1800;
}

static void run_until(double time_s)
{
    world_run(world, time_s - world->now_s);
}

/* Returns how many of the next runs found their room waiting. */
static int run_jobs(int count)
{
    int met = 0;
    for (int i = 0; i < count; i++) {
        run_until(due_s + world_random(world, 0, 45));
        met += vm->machine.size_mib >= machine_need_mib(&vm->machine) + JOB_MIB;
        ck_assert(run_job(world, vm, JOB_MIB, 300, 120));
        due_s += period_s;
    }
    return met;
}

START_TEST(a_job_is_met_from_its_fourth_run_and_room_is_not_held_between)
{
    start(_i ? DAY_S : HOUR_S, 0, RECLAIM_ALWAYS);
    ck_assert_int_eq(run_jobs(3), 0);
    double started_s = world->now_s;
    vm->size_mib_s = 0;
    ck_assert_int_eq(run_jobs(5), 5);
    double used_mib = 1000 + vm->machine.build.kernel_mib + JOB_MIB * 120 / period_s;
    double slack = (vm->size_mib_s / (world->now_s - started_s) - used_mib) / 8192;
    printf("every %.0f s: slack %.1f%%\n", period_s, 100 * slack);
    expect_between(slack, 0, 0.09);
    expect_no_harm(world);
}

START_TEST(a_restart_after_each_run_forgets_nothing)
{
    start(_i ? DAY_S : HOUR_S, 0, RECLAIM_ALWAYS);
    for (int run = 1; run <= 6; run++) {
        ck_assert_int_eq(run_jobs(1), run >= 4);
        world_restart_daemon(world, run % 2 ? 1 : period_s / 2);
    }
    expect_no_harm(world);
}

START_TEST(runs_that_nobody_watched_are_not_missed)
{
    start(HOUR_S, 0, RECLAIM_ALWAYS);
    run_jobs(3);
    world_save_state(world);
    /* As after a reboot of the host, which leaves the monotonic clock far behind. */
    vm->saved.run = (struct run_memory){};
    vm->saved.target_bytes = 0;
    world->wall_offset_s += 100 * HOUR_S;
    machine_set_target(&vm->machine, 8192);
    world_start_daemon(world, 60);
    run_until(due_s - 600);
    ck_assert_double_lt(vm->machine.size_mib, JOB_MIB);
    ck_assert_int_eq(run_jobs(2), 2);
    expect_no_harm(world);
}

START_TEST(after_a_jump_of_the_clock_the_job_is_learned_again)
{
    static const double jumps_s[] = {1000, -1000, 4e8 + 1000, -1.7e9, 1e12};
    start(HOUR_S, 0, RECLAIM_ALWAYS);
    run_jobs(4);
    world->wall_offset_s = jumps_s[_i];
    run_jobs(3);
    run_until(due_s - 600);
    ck_assert_double_lt(vm->machine.size_mib, JOB_MIB);
    ck_assert_int_eq(run_jobs(2), 2);
    expect_no_harm(world);
}

START_TEST(on_a_short_host_a_neighbour_makes_room_beforehand)
{
    start(HOUR_S, 7000, RECLAIM_ALWAYS);
    struct sim_vm *neighbour = world_add(world, fast_linux(4096), RECLAIM_PRESSURE, 512);
    run_jobs(3);
    run_until(due_s - 600);
    double roomy_mib = neighbour->machine.size_mib;
    run_until(due_s);
    ck_assert_double_lt(neighbour->machine.size_mib, roomy_mib - 1000);
    ck_assert_int_eq(guest_explain(vm->guest).winner, ADVISER_CLOCK);
    ck_assert_int_eq(run_jobs(3), 3);
    expect_no_harm(world);
}

/* A stream leaves cold cache, which is taken a minute after it ends unless a job is near. */
START_TEST(no_trim_or_descent_starts_just_before_a_job)
{
    bool is_near = _i % 2;
    start(HOUR_S, 0, _i / 2 ? RECLAIM_TRIM : RECLAIM_ALWAYS);
    run_jobs(3);
    run_until(due_s - (is_near ? 400 : 1400));
    vm->machine.load.stream_rate = 100;
    world_run(world, 30);
    vm->machine.load.stream_rate = 0;
    bool took_cache = false;
    for (int second = 0; second < 370; second++) {
        world_run(world, 1);
        struct guest_report report = guest_report(vm->guest);
        took_cache |= report.is_trimming || report.reason == REASON_COLD_CACHE;
    }
    ck_assert_int_eq(took_cache, !is_near);
    expect_no_harm(world);
}

START_TEST(a_timetable_of_any_numbers_is_harmless_and_passes)
{
    start(HOUR_S, 0, RECLAIM_ALWAYS);
    world_run(world, 600);
    world_save_state(world);
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)_i);
    for (size_t offset = 0; offset < sizeof(struct timetable); offset += sizeof(uint32_t))
        G_STRUCT_MEMBER(uint32_t, &vm->saved.timetable, offset) =
            g_rand_int(random) >> g_rand_int_range(random, 0, 32);
    world_start_daemon(world, 1);
    run_jobs(4);
    ck_assert_int_eq(run_jobs(1), 1);
    run_until(due_s - 600);
    ck_assert_double_lt(vm->machine.size_mib, JOB_MIB);
    expect_no_harm(world);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_job_is_met_from_its_fourth_run_and_room_is_not_held_between, 0, 2);
    tcase_add_loop_test(tests, a_restart_after_each_run_forgets_nothing, 0, 2);
    tcase_add_test(tests, runs_that_nobody_watched_are_not_missed);
    tcase_add_loop_test(tests, after_a_jump_of_the_clock_the_job_is_learned_again, 0, 5);
    tcase_add_test(tests, on_a_short_host_a_neighbour_makes_room_beforehand);
    tcase_add_loop_test(tests, no_trim_or_descent_starts_just_before_a_job, 0, 4);
    tcase_add_loop_test(tests, a_timetable_of_any_numbers_is_harmless_and_passes, 0, 20);
}
