/* Trims and the margin, in closed loop. */
#include "sim/expect.h"

static struct world *world;
static struct sim_vm *vm;
static struct machine *machine;

/* A VM as its platform makes it, which has read its disk once. */
static struct sim_vm *add_default_vm(struct build build)
{
    build.free_page_reporting = build.system == SYSTEM_LINUX;
    struct sim_vm *added = world_add(world, build, RECLAIM_AUTO, 0);
    added->machine.load.stream_rate = 100;
    return added;
}

static void end_streams(void)
{
    world_run(world, 45);
    for (size_t i = 0; i < world->vms->len; i++)
        world_vm(world, i)->machine.load.stream_rate = 0;
}

static void start(struct build build)
{
    world = world_new(1, ROOMY_MIB, 0);
    vm = add_default_vm(build);
    machine = &vm->machine;
    end_streams();
}

static void run_until_trimmed_to(double size_mib)
{
    for (int second = 0; machine->size_mib > size_mib; second++) {
        ck_assert_int_lt(second, 600);
        world_run(world, 1);
    }
}

START_TEST(cold_memory_goes_and_the_guest_keeps_its_size)
{
    start(emulated_linux(4096));
    vm->facts.obstacle = _i ? OBSTACLE_FIXED_MEMORY : OBSTACLE_NONE;
    world_update(world, vm);
    ck_assert_double_eq(machine->rss_mib, 4096);
    world_run(world, 90);
    ck_assert_double_lt(machine->size_mib, 4096);
    world_run(world, 510);
    expect_between(machine->rss_mib, 150, 1400);
    ck_assert_double_eq(machine->size_mib, 4096);
    vm->orders = 0;
    world_run(world, 86400);
    ck_assert_int_eq(vm->orders, 0);
    expect_no_harm(world);
}

START_TEST(memory_that_a_job_left_resident_goes_too)
{
    world = world_new(1, ROOMY_MIB, 0);
    vm = world_add(world, fast_linux(8192), RECLAIM_AUTO, 0);
    run_job(world, vm, 6000, 500, 60);
    world_run(world, 1200);
    expect_between(vm->machine.rss_mib, 150, 2500);
    ck_assert_double_eq(vm->machine.size_mib, 8192);
    expect_no_harm(world);
}

START_TEST(windows_and_numa_guests_are_never_trimmed)
{
    start(_i ? windows(4096) : fast_linux(4096));
    vm->facts.has_several_numa_nodes = !_i;
    vm->policy.reclaim = RECLAIM_TRIM;
    world_update(world, vm);
    world_run(world, 3600);
    ck_assert_int_eq(vm->orders, 0);
    expect_no_harm(world);
}

START_TEST(a_trim_ends_at_the_first_sign_of_trouble)
{
    start(fast_linux(4096));
    run_until_trimmed_to(2000);
    if (_i == 0)
        machine->load = (struct load){.job_mib = 3000, .allocate_rate = 1000};
    else if (_i == 1)
        machine->load.stream_rate = 50;
    else if (_i == 2)
        guest_hold(vm->guest, HOLD_PAUSED, world->now_s);
    else if (_i == 3)
        world_restart_daemon(world, 1);
    else
        world_stop_daemon(world, DEPARTURE_CRASH);
    world_run(world, 3);
    ck_assert_double_eq(machine->size_mib, 4096);
    expect_no_harm(world);
}

START_TEST(one_guest_is_trimmed_at_a_time_for_at_most_2_percent_of_a_day)
{
    world = world_new(1, ROOMY_MIB, 0);
    int small_s[3] = {};
    for (int i = 0; i < 3; i++)
        add_default_vm(fast_linux(4096));
    for (int second = 0; second < 86400; second++) {
        int small = 0;
        for (size_t i = 0; i < 3; i++) {
            machine = &world_vm(world, i)->machine;
            machine->load.stream_rate = second % 900 < 60 ? 100 : 0;
            small += machine->target_mib < 4096;
            small_s[i] += machine->size_mib < 4096;
        }
        ck_assert(small <= 1);
        world_run(world, 1);
    }
    for (int i = 0; i < 3; i++)
        expect_between(small_s[i], 600, 0.02 * 86400);
    expect_no_harm(world);
}

START_TEST(a_guest_of_fixed_size_is_trimmed_for_a_short_host_but_never_held)
{
    world = world_new(1, 8192, 0);
    for (int i = 0; i < 3; i++) {
        vm = add_default_vm(fast_linux(4096));
        vm->facts.obstacle = OBSTACLE_FIXED_MEMORY;
        world_update(world, vm);
        end_streams();
    }
    world_run(world, 900);
    ck_assert_double_eq(world_actual_mib(world), 3 * 4096);
    expect_no_harm(world);
}

START_TEST(available_memory_stays_above_the_line_that_earlyoom_watches)
{
    struct build build = fast_linux(6144);
    build.deflate_on_oom = _i;
    world = world_new(1, ROOMY_MIB, 0);
    vm = world_add(world, build, RECLAIM_ALWAYS, 0);
    machine = &vm->machine;
    machine->load.allocate_rate = 200;
    for (int step = 0; step < 12000; step++) {
        machine->load.resident_mib = step < 6000 ? 2000 : 3000;
        world_run(world, 0.1);
        struct sample seen = {};
        machine_statistics(machine, &seen);
        ck_assert((double)seen.available_bytes >=
                  (step < 6000 ? 0.12 : 0.105) * (double)seen.total_bytes);
    }
    expect_between(machine->size_mib, 3150, 4500);
    expect_no_harm(world);
}

START_TEST(a_guest_whose_margin_reaches_its_floor_rests)
{
    struct build build = emulated_linux(1024);
    build.deflate_on_oom = true;
    world = world_new(1, ROOMY_MIB, 0);
    vm = world_add(world, build, RECLAIM_AUTO, 0);
    vm->machine.load.resident_mib = 20 * _i;
    world_run(world, 600);
    vm->orders = 0;
    world_run(world, 1800);
    ck_assert_int_eq(vm->orders, 0);
    expect_no_harm(world);
}

/* As Linux's per-CPU page lists make it do around each resize. */
START_TEST(a_need_that_swings_by_50_mib_causes_no_resize)
{
    struct build build = fast_linux(2048);
    build.deflate_on_oom = _i;
    world = world_new(1, ROOMY_MIB, 0);
    vm = world_add(world, build, RECLAIM_ALWAYS, 256);
    vm->machine.load.resident_mib = 400;
    for (int step = 0; step < 60; step++) {
        vm->orders *= step != 30;
        vm->machine.load.job_mib = step % 2 * 50;
        world_run(world, 100);
    }
    ck_assert_int_eq(vm->orders, 0);
    expect_no_harm(world);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, cold_memory_goes_and_the_guest_keeps_its_size, 0, 2);
    tcase_add_test(tests, memory_that_a_job_left_resident_goes_too);
    tcase_add_loop_test(tests, windows_and_numa_guests_are_never_trimmed, 0, 2);
    tcase_add_loop_test(tests, a_trim_ends_at_the_first_sign_of_trouble, 0, 5);
    tcase_add_test(tests, one_guest_is_trimmed_at_a_time_for_at_most_2_percent_of_a_day);
    tcase_add_test(tests, a_guest_of_fixed_size_is_trimmed_for_a_short_host_but_never_held);
    tcase_add_loop_test(tests, available_memory_stays_above_the_line_that_earlyoom_watches, 0, 2);
    tcase_add_loop_test(tests, a_guest_whose_margin_reaches_its_floor_rests, 0, 8);
    tcase_add_loop_test(tests, a_need_that_swings_by_50_mib_causes_no_resize, 0, 2);
}
