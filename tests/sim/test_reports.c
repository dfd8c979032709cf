/* What went wrong for the users of other balloon controllers. Each test names its report. */
#include "sim/expect.h"

static struct world *world;
static struct sim_vm *vm;
static struct machine *machine;

static void start(struct build build, bool deflate_on_oom, double floor_mib)
{
    build.deflate_on_oom = deflate_on_oom;
    world = world_new(1, ROOMY_MIB, 0);
    vm = world_add(world, build, RECLAIM_ALWAYS, floor_mib);
    machine = &vm->machine;
}

/* home-assistant/operating-system#4805 */
START_TEST(a_guest_found_at_its_minimum_is_not_left_there)
{
    start(emulated_linux(4096), false, 512);
    machine->size_mib = machine->actual_mib = machine->target_mib = 512;
    vm->record.target_bytes = 512 * MIB;
    machine->fault = FAULT_HANGS_ON_OOM;
    machine->programs_mib = 512 - machine->build.kernel_mib;
    machine->load.resident_mib = 1500;
    world_run(world, 10);
    ck_assert_double_eq_tol(machine->programs_mib, 1500, 0.01);
    expect_between(machine->waited_s, 0, 1);
    expect_no_harm(world);
}

/* vm0-ai/vm0#30221 */
START_TEST(relief_does_not_wait_for_a_balloon_that_barely_moves)
{
    start(fast_linux(4096), true, 512);
    world_run(world, 200);
    machine->fault = FAULT_SLOW_DEFLATION;
    machine->load.job_mib = 3000;
    world_run(world, 10);
    expect_between(machine->actual_mib, 512, 1600);
    ck_assert_double_eq(machine->target_mib, 4096);
    expect_no_harm(world);
}

/* firecracker-microvm/firecracker#4324 */
START_TEST(a_net_that_does_not_fire_is_not_relied_on)
{
    start(fast_linux(1024), true, 128);
    world_run(world, 200);
    expect_between(machine->size_mib, 128, 400);
    machine->fault = FAULT_HANGS_ON_OOM;
    machine->load.job_mib = 800;
    world_run(world, 3);
    ck_assert_double_eq_tol(machine->programs_mib, 800, 0.01);
    expect_no_harm(world);
}

/* arcboxlabs/arcbox#469 */
START_TEST(a_shrink_that_stalls_is_tried_ever_more_seldom)
{
    start(fast_linux(16384), false, 512);
    machine->load.resident_mib = 550;
    machine->fault = FAULT_OVERSTATES_AVAILABLE;
    int stalls = 0;
    bool was_stalled = false;
    for (int second = 0; second < 4 * 3600; second++) {
        world_run(world, 1);
        bool stalled = machine_free_mib(machine) < 8;
        stalls += stalled && !was_stalled;
        was_stalled = stalled;
    }
    expect_between(stalls, 1, 7);
    expect_no_harm(world);
}

/* apache/cloudstack#7430 */
START_TEST(a_booting_guest_has_all_its_memory)
{
    struct build build = emulated_linux(2048);
    build.boot_s = _i < 2 ? 4 : 200;
    start(build, false, 256);
    vm->misses_events = _i % 2;
    vm->facts.driver = vm->misses_events ? DRIVER_UNKNOWN : DRIVER_BOUND;
    world_update(world, vm);
    world_run(world, 200);
    expect_between(machine->size_mib, 256, 600);

    world_reboot(world, vm);
    machine->load.busy_cpus = 1;
    machine->load.resident_mib = 1200;
    for (int second = 0; second < build.boot_s + 55; second++) {
        world_run(world, 1);
        expect_between(machine->size_mib, 2047, 2048);
    }
    ck_assert_double_eq(machine->actual_mib, 2048);
    expect_no_harm(world);
}

/* virtio-win/kvm-guest-drivers-windows#1148 */
START_TEST(a_stopping_guest_is_deflated_however_long_that_takes)
{
    start(windows(32768), false, 2048);
    world_run(world, 900);
    expect_between(machine->size_mib, 2048, 4096 + 0.12 * 32768);
    world_notify(world, vm, EVENT_POWERDOWN);
    vm->orders = 0;
    world_run(world, 100);
    ck_assert_double_eq(machine->size_mib, 32768);
    ck_assert_int_eq(vm->orders, 0);
    ck_assert_int_eq(guest_report(vm->guest).distress, DISTRESS_NONE);
    expect_no_harm(world);
}

/* virtio-win/kvm-guest-drivers-windows#568 */
START_TEST(the_balloon_is_not_counted_as_need)
{
    start(windows(16384), false, 1024);
    machine->load.resident_mib = 800;
    world_run(world, 600);
    expect_between(to_mib(guest_report(vm->guest).need_bytes), 1990, 2010);
    expect_between(machine->size_mib, 2128 + 0.12 * 16000, 2800 + 0.12 * 16000);
    expect_no_harm(world);
}

/* virtio-win/kvm-guest-drivers-windows#680 */
START_TEST(a_guest_without_statistics_is_not_shrunk)
{
    start(windows(16384), false, 1000);
    world_run(world, _i * 300);
    machine->fault = FAULT_NO_STATISTICS;
    world_run(world, 600);
    ck_assert_double_eq(machine->size_mib, 16384);
    ck_assert_int_eq(guest_report(vm->guest).state, STATE_NO_STATISTICS);
    expect_no_harm(world);
}

/* strongtz/i915-sriov-dkms#272 */
START_TEST(a_guest_with_passthrough_is_left_alone_and_counted_in_full)
{
    world = world_new(1, ROOMY_MIB, 6144);
    vm = world_add(world, fast_linux(4096), RECLAIM_ALWAYS, 0);
    struct sim_vm *neighbour = world_add(world, fast_linux(4096), RECLAIM_PRESSURE, 0);
    vm->facts.obstacle = OBSTACLE_PASSTHROUGH;
    world_update(world, vm);
    world_run(world, 300);
    ck_assert_int_eq(vm->orders, 0);
    ck_assert_int_eq(guest_report(vm->guest).state, STATE_OBSTRUCTED);
    expect_between(neighbour->machine.size_mib, 1024, 2048);
    expect_no_harm(world);
}

/* prometheus-pve/prometheus-pve-exporter#300 */
START_TEST(a_guest_full_of_cache_is_not_short_of_memory)
{
    start(fast_linux(31744), false, 0);
    machine->load.resident_mib = 13000;
    world_run(world, 10);
    machine->cold_cache_mib = machine->disk_read_mib = 18260;
    world_run(world, 40);
    expect_between(machine_free_mib(machine), 300, 400);
    struct guest_report report = guest_report(vm->guest);
    expect_between(to_mib(report.need_bytes), 13150, 13250);
    expect_between(to_mib(report.cache_bytes), 18000, 18600);
    world_run(world, 1200);
    ck_assert_int_eq(guest_report(vm->guest).distress, DISTRESS_NONE);
    expect_between(machine->size_mib, 13300 / 0.88, 15000 / 0.88);
    expect_no_harm(world);
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_guest_found_at_its_minimum_is_not_left_there);
    tcase_add_test(tests, relief_does_not_wait_for_a_balloon_that_barely_moves);
    tcase_add_test(tests, a_net_that_does_not_fire_is_not_relied_on);
    tcase_add_test(tests, a_shrink_that_stalls_is_tried_ever_more_seldom);
    tcase_add_loop_test(tests, a_booting_guest_has_all_its_memory, 0, 4);
    tcase_add_test(tests, a_stopping_guest_is_deflated_however_long_that_takes);
    tcase_add_test(tests, the_balloon_is_not_counted_as_need);
    tcase_add_loop_test(tests, a_guest_without_statistics_is_not_shrunk, 0, 2);
    tcase_add_test(tests, a_guest_with_passthrough_is_left_alone_and_counted_in_full);
    tcase_add_test(tests, a_guest_full_of_cache_is_not_short_of_memory);
}
