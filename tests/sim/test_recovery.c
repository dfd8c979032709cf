/* Distress, restarts and rivals for the balloon, in closed loop. */
#include "sim/expect.h"

static struct world *world;
static struct sim_vm *vm;
static struct machine *machine;

static void start_shrunk(bool deflate_on_oom)
{
    struct build build = emulated_linux(4096);
    build.deflate_on_oom = deflate_on_oom;
    world = world_new(1, ROOMY_MIB, 0);
    vm = world_add(world, build, RECLAIM_ALWAYS, 256);
    machine = &vm->machine;
    world_run(world, 200);
    expect_between(machine->size_mib, 256, deflate_on_oom ? 800 : 600);
}

START_TEST(a_guest_that_deflated_itself_is_not_squeezed_again)
{
    start_shrunk(true);
    machine->load = (struct load){.job_mib = 900, .allocate_rate = 300};
    world_restart_daemon(world, 4);
    ck_assert(machine->self_deflated);
    for (int second = 0; second < 50; second++) {
        double size_mib = machine->size_mib;
        world_run(world, 1);
        ck_assert_double_ge(machine->size_mib, size_mib);
    }
    ck_assert_double_ge(machine->size_mib - machine_need_mib(machine), 128);
    expect_no_harm(world);
}

START_TEST(a_burst_just_after_a_restart_is_caught)
{
    start_shrunk(false);
    world_restart_daemon(world, 0.5);
    world_run(world, 0.1);
    run_job(world, vm, 3000, 800, 1);
    expect_no_harm(world);
}

START_TEST(a_reboot_while_the_daemon_is_down_leaves_no_old_target)
{
    start_shrunk(false);
    machine_reset(machine);
    world_restart_daemon(world, 1 + 2 * _i);
    world_run(world, 20);
    ck_assert_double_eq(machine->size_mib, 4096);
    ck_assert_double_eq(machine->actual_mib, 4096);
    expect_no_harm(world);
}

START_TEST(a_restart_in_mid_deflation_is_not_taken_for_a_rival)
{
    start_shrunk(false);
    machine_set_target(machine, 3000);
    world_restart_daemon(world, 0.5);
    world_run(world, 10);
    ck_assert_int_eq(guest_report(vm->guest).state, STATE_MANAGED);
    expect_no_harm(world);
}

START_TEST(a_rival_is_not_fought_but_a_burst_is_still_caught)
{
    start_shrunk(false);
    vm->orders = 0;
    machine_set_target(machine, 1000);
    world_run(world, 120);
    ck_assert_int_eq(vm->orders, 0);
    ck_assert_int_eq(guest_report(vm->guest).state, STATE_YIELDING);
    run_job(world, vm, 2000, 800, 1);
    world_run(world, 600);
    expect_between(machine->size_mib, 256, 600);
    expect_no_harm(world);
}

START_TEST(a_frozen_guest_that_resumes_and_reboots_has_all_its_memory)
{
    start_shrunk(false);
    vm->frozen = true;
    machine->fault = FAULT_PAUSED;
    world_run(world, 5 + 30 * _i);
    vm->frozen = false;
    machine->fault = FAULT_NONE;
    world_reboot(world, vm);
    world_run(world, machine->build.boot_s + 0.1);
    run_job(world, vm, 3500, 300, 1);
    ck_assert_double_eq(machine->actual_mib, 4096);
    expect_no_harm(world);
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_guest_that_deflated_itself_is_not_squeezed_again);
    tcase_add_test(tests, a_burst_just_after_a_restart_is_caught);
    tcase_add_loop_test(tests, a_reboot_while_the_daemon_is_down_leaves_no_old_target, 0, 6);
    tcase_add_test(tests, a_restart_in_mid_deflation_is_not_taken_for_a_rival);
    tcase_add_test(tests, a_rival_is_not_fought_but_a_burst_is_still_caught);
    tcase_add_loop_test(tests, a_frozen_guest_that_resumes_and_reboots_has_all_its_memory, 0, 3);
}
