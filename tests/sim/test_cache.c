/* Page cache, and swap, in closed loop. */
#include "sim/expect.h"

static struct world *world;
static struct sim_vm *vm;
static struct machine *machine;

/* A guest with deflate-on-oom that has read 700 MiB. */
static void start(double maximum_mib, bool network_files)
{
    struct build build = emulated_linux(maximum_mib);
    build.deflate_on_oom = true;
    world = world_new(1, ROOMY_MIB, 0);
    vm = world_add(world, build, RECLAIM_AUTO, 256);
    machine = &vm->machine;
    world_run(world, 2);
    machine->load.network_files = network_files;
    machine->load.stream_rate = 100;
    world_run(world, 7);
    machine->load.stream_rate = 0;
}

static void reread(double mib, double rate, bool in_order)
{
    machine->load.hot_mib = mib;
    machine->load.reread_rate = rate;
    machine->load.rereads_in_order = in_order;
    world_run(world, 20);
}

static double mean_size_mib(double seconds)
{
    vm->size_mib_s = machine->reread_mib = machine->missed_mib = 0;
    world_run(world, seconds);
    return vm->size_mib_s / seconds;
}

static void expect_near_knee(double seconds)
{
    double knee_mib = machine->build.kernel_mib + machine->load.hot_mib;
    double size_mib = mean_size_mib(seconds);
    expect_between(size_mib, knee_mib,
                   1.25 * knee_mib + (machine->build.maximum_mib > 1024 ? 148 : 0));
    expect_between(machine->missed_mib / machine->reread_mib, 0, 0.01);
}

START_TEST(it_finds_the_knee)
{
    static const double rates[] = {1000, 100};
    start(1024, false);
    reread(330, rates[_i / 2], _i % 2);
    mean_size_mib(400);
    expect_between(machine->missed_mib / machine->reread_mib, 0, 0.01);
    expect_near_knee(180);
    expect_near_knee(7200);
    expect_no_harm(world);
}

START_TEST(it_follows_a_working_set_that_grows_and_shrinks)
{
    start(2048, false);
    reread(330, 500, _i);
    world_run(world, 600);
    reread(900, 500, _i);
    mean_size_mib(60);
    expect_between(machine->missed_mib / machine->reread_mib, 0, 0.02);
    world_run(world, 600);
    expect_near_knee(600);
    reread(300, 500, _i);
    world_run(world, 2 * 86400);
    expect_near_knee(600);
    expect_no_harm(world);
}

START_TEST(a_streams_cache_goes_once_it_has_ended)
{
    static const double rates[] = {2, 20, 100};
    start(4096, false);
    machine->load.stream_rate = rates[_i];
    world_run(world, 3000);
    ck_assert_double_eq(machine->size_mib, 4096);
    machine->load.stream_rate = 0;
    world_run(world, 600);
    expect_between(machine->size_mib, 256, 1100);
    expect_no_harm(world);
}

START_TEST(a_working_set_beside_a_stream_is_kept)
{
    start(2048, false);
    machine->load.stream_rate = 20;
    reread(500, 500, _i);
    mean_size_mib(900);
    ck_assert_double_lt(machine->missed_mib / machine->reread_mib, 0.001);
    machine->load.stream_rate = 0;
    mean_size_mib(600);
    expect_between(machine->size_mib, 650, 900);
    expect_between(machine->missed_mib / machine->reread_mib, 0, 0.01);
    expect_no_harm(world);
}

START_TEST(tmpfs_is_need_and_not_cache)
{
    start(2048, false);
    machine->load.tmpfs_mib = 600;
    world_run(world, 900);
    expect_between(machine->size_mib, 750 + 128, 1400);
    ck_assert_double_eq(machine->waited_s, 0);
    expect_no_harm(world);
}

START_TEST(cache_is_kept_if_it_came_from_the_network_or_by_request)
{
    bool from_network = _i == 0;
    start(2048, from_network);
    vm->policy.cache = from_network ? CACHE_PROBE : CACHE_KEEP;
    world_update(world, vm);
    world_run(world, 3600);
    expect_between(machine->cold_cache_mib, 699, 701);
    expect_between(machine->size_mib, 850, 1300);
    expect_no_harm(world);
}

START_TEST(a_disk_bound_database_keeps_its_cache)
{
    start(2048, false);
    machine->build.disk_iops = 60;
    machine->load.skew = 3;
    reread(3000, 10, false);
    ck_assert_double_eq(mean_size_mib(3600), 2048);
    expect_no_harm(world);
}

START_TEST(few_slow_random_reads_miss)
{
    start(2048, false);
    machine->cold_cache_mib -= machine->hot_cache_mib = 600;
    machine->load.busy_cpus = _i ? 0.2 : 0;
    reread(600, (_i < 2 ? 200 : 40) / 128.0, false);
    world_run(world, 480);
    mean_size_mib(120);
    expect_between(machine->missed_mib / machine->reread_mib, 0, _i < 2 ? 0.02 : 0.03);
    expect_no_harm(world);
}

/* Returns the share that came from the disk. */
static double run_timed_job(double period_s)
{
    double ends_s = world->now_s + period_s;
    machine->reread_mib = machine->missed_mib = 0;
    machine->load = (struct load){.hot_mib = 600, .reread_rate = 300, .rereads_in_order = true};
    while (machine->reread_mib < 600)
        world_run(world, 0.1);
    machine->load.reread_rate = 0;
    world_run(world, ends_s - world->now_s);
    return machine->missed_mib / 600;
}

START_TEST(a_timed_job_teaches_once_and_a_restart_forgets_nothing)
{
    static const double periods_s[] = {180, 600, 3600, 86400};
    double period_s = periods_s[_i / 2];
    start(2048, false);
    machine->cold_cache_mib = 100;
    vm->facts.deflate_on_oom = vm->facts.deflate_on_oom_offered = machine->build.deflate_on_oom =
        _i % 2;
    world_update(world, vm);
    for (int run = 1; run <= (period_s < 3600 ? 40 : 12); run++) {
        double missed = run_timed_job(period_s);
        ck_assert_msg(run < 3 || missed <= 0.1, "run %d read %.0f%% from disk", run, 100 * missed);
        if (run == 1 || run == 4)
            world_restart_daemon(world, 1);
    }
    ck_assert_int_gt(guest_save(vm->guest).cache_knee_bytes, 300 * MIB);
    expect_no_harm(world);
}

START_TEST(windows_standby_cache_is_probed_or_kept)
{
    world = world_new(1, ROOMY_MIB, 0);
    vm = world_add(world, windows(8192), RECLAIM_ALWAYS, 0);
    machine = &vm->machine;
    vm->policy.cache = _i ? CACHE_KEEP : CACHE_PROBE;
    world_update(world, vm);
    reread(3000, 200, false);
    mean_size_mib(60);
    double least_mib = INFINITY;
    for (int second = 0; second < 1800; second++) {
        world_run(world, 1);
        least_mib = fmin(least_mib, machine->size_mib);
    }
    expect_between(least_mib, _i ? 8192 : 3800, _i ? 8192 : 5500);
    expect_between(machine->missed_mib / machine->reread_mib, 0, 0.01);
    expect_no_harm(world);
}

START_TEST(a_guest_with_swap_is_not_pushed_into_it)
{
    start(2048, false);
    machine->build.swap_mib = 1024;
    world_run(world, 600);
    run_job(world, vm, 1200, 40, 120);
    ck_assert_double_eq(machine->since_boot.swap_out_mib, 0);
    expect_no_harm(world);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, it_finds_the_knee, 0, 4);
    tcase_add_loop_test(tests, it_follows_a_working_set_that_grows_and_shrinks, 0, 2);
    tcase_add_loop_test(tests, a_streams_cache_goes_once_it_has_ended, 0, 3);
    tcase_add_loop_test(tests, a_working_set_beside_a_stream_is_kept, 0, 2);
    tcase_add_test(tests, tmpfs_is_need_and_not_cache);
    tcase_add_loop_test(tests, cache_is_kept_if_it_came_from_the_network_or_by_request, 0, 2);
    tcase_add_test(tests, a_disk_bound_database_keeps_its_cache);
    tcase_add_loop_test(tests, few_slow_random_reads_miss, 0, 3);
    tcase_add_loop_test(tests, a_timed_job_teaches_once_and_a_restart_forgets_nothing, 0, 8);
    tcase_add_loop_test(tests, windows_standby_cache_is_probed_or_kept, 0, 2);
    tcase_add_test(tests, a_guest_with_swap_is_not_pushed_into_it);
}
