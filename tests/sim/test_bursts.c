/* Bursts, steady states and the cost of watching, in closed loop. */
#include "sim/expect.h"

/* bench_bursts runs 10,000. */
#define SCENARIOS 1000

START_TEST(no_promised_burst_is_killed)
{
    for (unsigned seed = 0; seed < SCENARIOS; seed++) {
        struct world *world = run_promised_bursts(seed);
        ck_assert_msg(world_oom_kills(world) == 0, "a kill with seed %u", seed);
        expect_no_harm(world);
    }
}

START_TEST(a_guest_without_the_net_idles_small_and_survives_bursts)
{
    struct world *world = world_new((unsigned)_i, ROOMY_MIB, 0);
    struct sim_vm *vm = world_add(world, emulated_linux(1536), RECLAIM_ALWAYS, 256);
    for (int burst = 0; burst < 5; burst++) {
        world_run(world, 120);
        expect_between(vm->machine.size_mib, 256, 600);
        world_run(world, world_random(world, 0, 120));
        run_job(world, vm, 900, 300, 5);
    }
    expect_no_harm(world);
}

START_TEST(a_guest_with_the_net_follows_a_load_up_and_down)
{
    struct world *world = world_new((unsigned)_i, ROOMY_MIB, 0);
    struct build build = emulated_linux(2048);
    build.deflate_on_oom = true;
    struct sim_vm *vm = world_add(world, build, RECLAIM_AUTO, 600);
    world_run(world, 150);
    expect_between(vm->machine.size_mib, 600, 760);
    run_job(world, vm, 1200, 40, 10);
    ck_assert_double_eq(vm->machine.waited_s, 0);
    world_run(world, 240);
    expect_between(vm->machine.size_mib, 600, 1200);
    world_stop_daemon(world, DEPARTURE_FOR_GOOD);
    ck_assert_double_eq(vm->machine.target_mib, 2048);
    expect_no_harm(world);
}

START_TEST(the_reserve_soon_forgets_a_slow_or_busy_spell)
{
    struct world *world = world_new(1, ROOMY_MIB, 0);
    struct sim_vm *vm = world_add(world, emulated_linux(1536), RECLAIM_ALWAYS, 256);
    vm->slowness = _i == 0 ? 40 : 1;
    vm->machine.load.busy_cpus = 0.7;
    world_run(world, 120);
    ck_assert_double_gt(vm->machine.size_mib, 540);
    vm->slowness = 1;
    vm->machine.load.busy_cpus = 0;
    world_run(world, 120);
    expect_between(vm->machine.size_mib, 256, 520);
    expect_no_harm(world);
}

START_TEST(a_steady_state_makes_no_orders)
{
    for (unsigned seed = 0; seed < 40; seed++) {
        struct world *world = world_new(seed, ROOMY_MIB, 0);
        struct sim_vm *vm = add_random_guest(world, RECLAIM_ALWAYS);
        vm->machine.load.hot_mib = 0; /* A knee is probed again from time to time. */
        world_run(world, 1200);
        double size_mib = vm->machine.size_mib;
        vm->orders = 0;
        world_run(world, 1800);
        /* A new guest's headroom fades for hours, which may be worth one last shrink. */
        int trims = vm->machine.size_mib < size_mib;
        ck_assert_msg(vm->orders == trims, "%d orders with seed %u", vm->orders, seed);
        ck_assert_double_lt(vm->machine.size_mib, vm->machine.build.maximum_mib);
        expect_no_harm(world);
    }
}

START_TEST(a_need_that_swings_is_not_taken_for_bursts)
{
    struct world *world = world_new(1, ROOMY_MIB, 0);
    struct sim_vm *vm = world_add(world, fast_linux(4096), RECLAIM_ALWAYS, 256);
    vm->machine.load.resident_mib = 1000;
    vm->machine.load.busy_cpus = 0.3;
    for (int step = 0; step < 4000; step++) {
        vm->orders *= step != 2000;
        vm->machine.load.job_mib = world_random(world, 0, 60);
        world_run(world, 0.3);
    }
    expect_between(vm->orders, 0, 10);
    expect_between(vm->machine.size_mib, 1210, 1600 / 0.88);
    expect_no_harm(world);
}

START_TEST(sampling_is_rare_when_idle_and_bounded_when_busy)
{
    static const struct {
        double busy_cpus, most_samples_per_s;
    } cases[] = {{0, 0.1}, {1, 10}, {32, 10}};
    struct world *world = world_new(1, ROOMY_MIB, 0);
    struct sim_vm *vm = world_add(world, fast_linux(4096), RECLAIM_ALWAYS, 256);
    vm->machine.load.busy_cpus = cases[_i].busy_cpus;
    world_run(world, 600);
    vm->samples = 0;
    world_run(world, 600);
    expect_between(vm->samples / 600.0, 0.01, cases[_i].most_samples_per_s);
    expect_no_harm(world);
}

/* As measured on an emulated host: QEMU spends about half of a slow sample's time on it. */
START_TEST(a_costly_sample_does_not_call_for_the_next)
{
    struct world *world = world_new(1, ROOMY_MIB, 0);
    struct build build = emulated_linux(4096);
    build.deflate_on_oom = _i == 1;
    struct sim_vm *vm = world_add(world, build, RECLAIM_ALWAYS, 256);
    vm->slowness = 60;
    vm->extra_sample_cpu_s = 0.15;
    world_run(world, 600);
    vm->samples = 0;
    world_run(world, 600);
    expect_between(vm->machine.size_mib, 256, 3072);
    expect_between(vm->samples / 600.0, 0.01, 0.2);
    expect_no_harm(world);
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, no_promised_burst_is_killed);
    tcase_add_loop_test(tests, a_guest_without_the_net_idles_small_and_survives_bursts, 0, 3);
    tcase_add_loop_test(tests, a_guest_with_the_net_follows_a_load_up_and_down, 0, 3);
    tcase_add_loop_test(tests, the_reserve_soon_forgets_a_slow_or_busy_spell, 0, 2);
    tcase_add_test(tests, a_steady_state_makes_no_orders);
    tcase_add_test(tests, a_need_that_swings_is_not_taken_for_bursts);
    tcase_add_loop_test(tests, sampling_is_rare_when_idle_and_bounded_when_busy, 0, 3);
    tcase_add_loop_test(tests, a_costly_sample_does_not_call_for_the_next, 0, 2);
}
