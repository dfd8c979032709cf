/* The simulator reproduces what real guests did; docs/simulator.md lists the measurements. */
#include "sim/expect.h"
#include "sim/peers.h"

static struct machine held_at(double maximum_mib, double size_mib, bool deflate_on_oom)
{
    struct build build = emulated_linux(maximum_mib);
    build.deflate_on_oom = deflate_on_oom;
    struct machine machine = machine_new(&build, 0);
    machine_set_target(&machine, size_mib);
    machine_advance(&machine, 10);
    return machine;
}

static void run(struct machine *machine, double seconds)
{
    machine_advance(machine, machine->now_s + seconds);
}

static struct sample statistics(const struct machine *machine)
{
    struct sample sample = blank_sample(SAMPLE_FRESH, 0);
    machine_statistics(machine, &sample);
    return sample;
}

START_TEST(without_the_net_a_load_is_killed_in_under_a_second)
{
    struct machine machine = held_at(1536, 300, false);
    ck_assert_int_lt(statistics(&machine).total_bytes, 300 * MIB);
    machine.load = (struct load){.job_mib = 900, .allocate_rate = 200};
    run(&machine, 0.7);
    ck_assert_int_eq(machine.oom_kills, 0);
    run(&machine, 0.2);
    ck_assert_int_eq(machine.oom_kills, 1);
}

START_TEST(with_the_net_it_is_slow_and_the_old_target_squeezes_again)
{
    struct machine machine = held_at(1536, 300, true);
    ck_assert_int_gt(statistics(&machine).total_bytes, 1400 * MIB);
    machine.load = (struct load){.job_mib = 900, .allocate_rate = 200};
    run(&machine, 2 * 4.5);
    ck_assert_double_lt(machine.programs_mib, 900);
    run(&machine, 4 * 4.5);
    ck_assert_double_eq_tol(machine.programs_mib, 900, 0.01);

    machine.load.job_mib = 0;
    run(&machine, 10);
    ck_assert_double_gt(machine.actual_mib, 1000);
    machine_set_target(&machine, 300);
    run(&machine, 10);
    ck_assert_double_eq(machine.actual_mib, 300);
}

START_TEST(an_unreachable_target_stalls_and_the_next_program_dies)
{
    struct machine machine = held_at(1536, 1536, false);
    machine.load.resident_mib = 600;
    run(&machine, 5);
    machine_set_target(&machine, 300);
    run(&machine, 10);
    expect_between(machine.actual_mib, 740, 760);
    machine.load.job_mib = 10;
    run(&machine, 1);
    ck_assert_int_eq(machine.oom_kills, 1);
}

START_TEST(untouched_pages_free_no_rss_and_deflation_is_quick)
{
    struct machine machine = held_at(1536, 300, false);
    ck_assert_double_eq_tol(machine.rss_mib, machine.build.kernel_mib, 1);
    machine_set_target(&machine, 1536);
    run(&machine, 1);
    expect_between(machine.actual_mib - 300, 850, 870);
}

START_TEST(tmpfs_shows_as_cache_but_is_not_available)
{
    struct machine machine = held_at(1536, 1536, false);
    struct sample before = statistics(&machine);
    machine.load.tmpfs_mib = 600;
    run(&machine, 5);
    struct sample after = statistics(&machine);
    expect_between(to_mib(after.cache_bytes - before.cache_bytes), 599, 601);
    expect_between(to_mib(before.available_bytes - after.available_bytes), 550, 601);
}

static double reread_rate_at(double size_mib)
{
    struct machine machine = held_at(1024, size_mib, true);
    machine.load = (struct load){.hot_mib = 250, .reread_rate = 1000, .rereads_in_order = true};
    run(&machine, 20);
    machine.reread_mib = 0;
    run(&machine, 10);
    if (size_mib == 380)
        expect_between(to_mib(statistics(&machine).available_bytes), 170, 190);
    ck_assert_int_eq(statistics(&machine).major_faults, 0);
    return machine.reread_mib / 10;
}

START_TEST(just_below_its_knee_a_reader_is_eight_times_slower)
{
    expect_between(reread_rate_at(420), 999, 1001);
    expect_between(1000 / reread_rate_at(380), 7, 9);
}

START_TEST(a_reset_keeps_the_target_and_can_leave_actual_stale)
{
    static const double sent_mib[] = {300, 1536, 1536 - 1.0 / 256};
    static const double actual_mib[] = {300, 300, 1536 - 1.0 / 256};
    struct machine machine = held_at(1536, 300, false);
    machine_reset(&machine);
    machine_set_target(&machine, sent_mib[_i]);
    run(&machine, 15);
    ck_assert_double_eq(machine.size_mib, sent_mib[_i]);
    ck_assert_double_eq(machine.actual_mib, actual_mib[_i]);
}

/* Whether a poll comes in time depends on its phase, so these count kills in 20 runs. */
START_TEST(plain_polling_loses_a_burst)
{
    static const struct {
        int period_ticks;
        double headroom_mib;
        int fewest_kills, most_kills;
    } cases[] = {{5, 128, 20, 20}, {5, 400, 15, 20}, {1, 128, 20, 20}, {1, 400, 0, 0}};
    int kills = 0;
    for (unsigned seed = 0; seed < 20; seed++) {
        struct world *world = world_new(seed, ROOMY_MIB, 0);
        struct sim_vm *vm = world_add(world, emulated_linux(1536), RECLAIM_ALWAYS, 128);
        use_plain_polling(world, cases[_i].period_ticks, cases[_i].headroom_mib);
        world_run(world, world_random(world, 20, 25));
        kills += !run_job(world, vm, 900, 200, 1);
        world_free(world);
    }
    expect_between(kills, cases[_i].fewest_kills, cases[_i].most_kills);
}

START_TEST(the_rivals_settle_as_slowly_as_measured_and_lose_every_job)
{
    static const double settled_s[] = {121, 71};
    struct world *world = crowded_world(1);
    world->rule = _i == 0 ? mom_rule : proxmox_rule;
    while (world_actual_mib(world) > 2561 && world->ticks < 300)
        world_run(world, 1);
    expect_between(world->ticks, settled_s[_i] - 5, settled_s[_i] + 5);

    world_run(world, 150 - (double)world->ticks);
    ck_assert_int_eq(take_turns(world, 10), 6);
    world_free(world);
}

START_TEST(the_checker_sees_a_bad_order)
{
    static const double target_mib[] = {200, 600, 4000};
    struct world *world = world_new(1, ROOMY_MIB, 0);
    struct sim_vm *vm = world_add(world, emulated_linux(1536), RECLAIM_ALWAYS, 256);
    vm->machine.load.resident_mib = 500;
    world_run(world, 62);
    ck_assert_int_eq(world->findings.count, 0);
    check_order(world, vm, &(struct order){.target_bytes = from_mib(target_mib[_i])});
    ck_assert_int_gt(world->findings.count, 0);
    world_free(world);
}

static double work_of_disk_bound_database(double size_mib)
{
    struct machine machine = held_at(2048, size_mib, true);
    machine.build.disk_iops = 60;
    machine.load = (struct load){.hot_mib = 3000, .reread_rate = 50, .skew = 3};
    machine.hot_cache_mib = 3000;
    run(&machine, 1);
    machine.reread_mib = 0;
    run(&machine, 100);
    return machine.reread_mib;
}

START_TEST(a_saturated_disk_reads_as_fast_at_any_size_and_does_less_work)
{
    double slowdown = work_of_disk_bound_database(2048) / work_of_disk_bound_database(640);
    expect_between(slowdown, 4, 8); /* really 229 / 38 */
}

START_TEST(many_processes_outrun_a_balloon_that_one_does_not)
{
    struct machine machine = held_at(1536, 600, false);
    machine.build.deflate_rate = 1500;
    machine.load = (struct load){.job_mib = 900, .allocate_rate = 300, .allocators = _i ? 32 : 1};
    machine_set_target(&machine, 1536);
    run(&machine, 5);
    ck_assert_int_eq(machine.oom_kills, _i);
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_saturated_disk_reads_as_fast_at_any_size_and_does_less_work);
    tcase_add_loop_test(tests, many_processes_outrun_a_balloon_that_one_does_not, 0, 2);
    tcase_add_test(tests, without_the_net_a_load_is_killed_in_under_a_second);
    tcase_add_test(tests, with_the_net_it_is_slow_and_the_old_target_squeezes_again);
    tcase_add_test(tests, an_unreachable_target_stalls_and_the_next_program_dies);
    tcase_add_test(tests, untouched_pages_free_no_rss_and_deflation_is_quick);
    tcase_add_test(tests, tmpfs_shows_as_cache_but_is_not_available);
    tcase_add_test(tests, just_below_its_knee_a_reader_is_eight_times_slower);
    tcase_add_loop_test(tests, a_reset_keeps_the_target_and_can_leave_actual_stale, 0, 3);
    tcase_add_loop_test(tests, plain_polling_loses_a_burst, 0, 4);
    tcase_add_loop_test(tests, the_rivals_settle_as_slowly_as_measured_and_lose_every_job, 0, 2);
    tcase_add_loop_test(tests, the_checker_sees_a_bad_order, 0, 3);
}
