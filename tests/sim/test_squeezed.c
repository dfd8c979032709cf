/* Bursts and distress on a host that is into its reserve, where guests keep only their needs. */
#include "sim/expect.h"

#define HOST_MIB 49152

static void leave_available(struct world *world, double mib)
{
    world->host_use_goal_mib =
        world->host_use_mib + to_mib(world_host(world).available_bytes) - mib;
}

static struct sim_vm *add_squeezed(struct world *world)
{
    struct sim_vm *vm = world_add(world, fast_linux(8192), RECLAIM_ALWAYS, 256);
    vm->machine.load.resident_mib = 1000;
    vm->machine.cold_cache_mib = 7000;
    world_run(world, 10);
    world->host_use_goal_mib = HOST_MIB - 5000;
    return vm;
}

static void expect_squeezed(const struct sim_vm *vm)
{
    expect_between(vm->machine.size_mib - machine_need_mib(&vm->machine), 128, 200);
}

START_TEST(a_shared_socket_still_catches_a_burst_that_takes_little_cpu)
{
    struct world *world = world_new((unsigned)_i, HOST_MIB, 0);
    struct sim_vm *vm = add_squeezed(world);
    vm->facts.min_sample_gap_s = 0.25;
    world_update(world, vm);
    world_run(world, 400);
    expect_squeezed(vm);
    run_job(world, vm, 2000, 100.0 * (_i + 1), 1);
    expect_no_harm(world);
}

START_TEST(late_answers_do_not_hide_a_burst)
{
    for (unsigned seed = 0; seed < 100; seed++) {
        struct world *world = world_new(seed, HOST_MIB, 0);
        struct sim_vm *vm = add_squeezed(world);
        vm->slowness = 6.5; /* Some answers then come too late for their sample. */
        world_run(world, 400);
        expect_squeezed(vm);
        run_job(world, vm, 2000, 400, 1);
        expect_no_harm(world);
    }
}

START_TEST(a_guest_is_guarded_soon_after_its_qemu_thaws)
{
    struct world *world = world_new(1, HOST_MIB, 0);
    struct sim_vm *vm = add_squeezed(world);
    world_run(world, 400);
    expect_squeezed(vm);
    vm->frozen = true;
    vm->machine.fault = FAULT_PAUSED;
    world_run(world, 30 + _i);
    vm->frozen = false;
    vm->machine.fault = FAULT_NONE;
    world_run(world, 2.5);
    run_job(world, vm, 2000, 400, 1);
    expect_no_harm(world);
}

START_TEST(a_guest_that_swapped_gives_up_what_its_ended_job_used)
{
    struct world *world = world_new(1, HOST_MIB, 0);
    struct sim_vm *vm = world_add(world, fast_linux(16384), RECLAIM_ALWAYS, 256);
    vm->machine.build.swap_mib = 4096;
    vm->machine.load.job_mib = 10000;
    world_run(world, 400);
    vm->machine.fault = FAULT_SLOW_DEFLATION;
    run_job(world, vm, vm->machine.size_mib + 200, 200, 10);
    vm->machine.fault = FAULT_NONE;
    world_run(world, 60);
    ck_assert_double_gt(vm->machine.since_boot.swap_out_mib, 0);
    ck_assert_int_eq(guest_report(vm->guest).state, STATE_BACKING_OFF);
    if (_i)
        world_restart_daemon(world, 1);

    leave_available(world, -4000);
    world_run(world, 300);
    expect_no_harm(world);
}

START_TEST(swapping_in_after_a_job_pins_no_memory)
{
    struct world *world = world_new(1, HOST_MIB, 0);
    struct sim_vm *vm = world_add(world, fast_linux(16384), RECLAIM_ALWAYS, 256);
    vm->machine.build.swap_mib = 4096;
    vm->machine.load = (struct load){.resident_mib = 2000, .job_mib = 8000, .allocate_rate = 500};
    world_run(world, 400);
    vm->machine.load.job_mib = 0;
    vm->machine.swapped_mib = 1000;
    world_run(world, 60);
    ck_assert_int_eq(guest_report(vm->guest).state, STATE_BACKING_OFF);

    leave_available(world, -4000);
    world_run(world, 300);
    expect_no_harm(world);
}

START_TEST(a_burst_that_outruns_the_balloons_costs_no_vm)
{
    struct world *world = world_new(1, HOST_MIB, 0);
    struct sim_vm *slow = world_add(world, fast_linux(16384), RECLAIM_PRESSURE, 256);
    struct sim_vm *vm = world_add(world, fast_linux(16384), RECLAIM_ALWAYS, 256);
    slow->machine.build.inflate_rate = 100;
    slow->machine.cold_cache_mib = 16000;
    world_run(world, 300);
    leave_available(world, 6000);
    world_run(world, 300);
    ck_assert_int_eq(run_job(world, vm, 12000, _i ? 1000 : 90, 1), !_i);
    ck_assert_int_eq(world->host_kills, 0);
    world_free(world);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_shared_socket_still_catches_a_burst_that_takes_little_cpu, 0, 5);
    tcase_add_test(tests, late_answers_do_not_hide_a_burst);
    tcase_add_loop_test(tests, a_guest_is_guarded_soon_after_its_qemu_thaws, 0, 5);
    tcase_add_loop_test(tests, a_guest_that_swapped_gives_up_what_its_ended_job_used, 0, 2);
    tcase_add_test(tests, swapping_in_after_a_job_pins_no_memory);
    tcase_add_loop_test(tests, a_burst_that_outruns_the_balloons_costs_no_vm, 0, 2);
}
