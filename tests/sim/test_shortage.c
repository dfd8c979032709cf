/* Overcommitted hosts, in closed loop. */
#include "sim/expect.h"

START_TEST(three_guests_take_turns_within_the_budget)
{
    static const double pause_s[] = {0, 2, 10, 60};
    for (unsigned seed = 0; seed < 10; seed++) {
        struct world *world = crowded_world(seed);
        world_run(world, 150);
        ck_assert_double_le(world_actual_mib(world), 2560);
        world->ticks = world->ticks_over_budget = 0;
        take_turns(world, pause_s[_i]);
        expect_between(world->ticks_over_budget, 0, 0.01 * (double)world->ticks);
        expect_no_harm(world);
    }
}

START_TEST(the_budget_holds_while_hot_cache_is_being_taken)
{
    struct world *world = crowded_world((unsigned)_i);
    for (size_t i = 0; i < 3; i++) {
        world_vm(world, i)->machine.load.hot_mib = 900;
        world_vm(world, i)->machine.load.reread_rate = 20;
    }
    world_run(world, 150);
    world->ticks = world->ticks_over_budget = 0;
    take_turns(world, 10);
    expect_between(world->ticks_over_budget, 0, 0.01 * (double)world->ticks);
    expect_no_harm(world);
}

START_TEST(a_liar_costs_its_neighbour_no_job)
{
    struct world *world = crowded_world(1);
    world_run(world, 150);
    world_vm(world, 0)->machine.fault = FAULT_CLAIMS_NO_MEMORY;
    world_run(world, 60);
    run_job(world, world_vm(world, 1), 500, 60, 5);
    expect_no_harm(world);
}

static int orders_in(struct world *world, double seconds)
{
    int orders = 0;
    for (size_t i = 0; i < world->vms->len; i++)
        world_vm(world, i)->orders = 0;
    world_run(world, seconds);
    for (size_t i = 0; i < world->vms->len; i++)
        orders += world_vm(world, i)->orders;
    return orders;
}

START_TEST(a_host_is_left_alone_until_short_and_then_recovers)
{
    struct world *world = world_new(1, 16384, 0);
    for (int i = 0; i < 6; i++)
        world_add(world, fast_linux(4096), RECLAIM_PRESSURE, 0)->machine.load.resident_mib = 500;
    ck_assert_int_eq(orders_in(world, 300), 0);

    for (size_t i = 0; i < 6; i++)
        run_job(world, world_vm(world, i), 1000, 500, 1);
    ck_assert_int_eq(orders_in(world, 300), 0);

    world->host_use_mib = 6000;
    world_run(world, 60);
    ck_assert_int_ge(world_host(world).available_bytes, world->policy.reserve_bytes);
    world_run(world, 1200);
    ck_assert_int_eq(orders_in(world, 1800), 0);

    world->host_use_mib = 0;
    world_run(world, 3600);
    ck_assert_double_eq(world_actual_mib(world), 6 * 4096);
    expect_no_harm(world);
}

START_TEST(stopping_gives_back_what_the_budget_allows)
{
    struct world *world = crowded_world(1);
    world_run(world, 150);
    world->total_mib = ROOMY_MIB;
    world_stop_daemon(world, DEPARTURE_CRASH);
    double sum_mib = 0;
    for (size_t i = 0; i < 3; i++)
        sum_mib += world_vm(world, i)->machine.target_mib;
    expect_between(sum_mib, 2550, 2560);
    expect_no_harm(world);
}

/* Default VMs of 3G start a minute apart on a host of 5G, read their disks, and take turns at a
 * job. */
START_TEST(a_host_survives_guests_that_fill_it_with_cache)
{
    struct world *world = world_new(1, 5000, 0);
    struct build build = emulated_linux(3072);
    build.free_page_reporting = true;
    build.inflate_rate = _i ? 65 : 1000;
    world->host_use_mib = 500;
    for (int i = 0; i < 3; i++) {
        struct sim_vm *vm = world_add(world, build, RECLAIM_AUTO, 0);
        vm->slowness = _i == 2 ? 80 : 1;
        vm->machine.load.resident_mib = 200;
        vm->machine.load.stream_rate = 50;
        world_run(world, 42);
        vm->machine.load.stream_rate = 0;
        world_run(world, 18);
    }
    for (size_t i = 0; i < 3; i++)
        run_job(world, world_vm(world, i), 500, 50, 10);
    expect_no_harm(world);
}

/* Balloons that are many times slower than the disks, as in the whole-host lab. */
START_TEST(reads_wait_for_slow_balloons_and_no_longer)
{
    struct world *world = world_new(1, 5000, 0);
    struct build build = emulated_linux(3072);
    build.free_page_reporting = true;
    build.inflate_rate = 15;
    world->host_use_mib = 500;
    for (int i = 0; i < 4; i++) {
        world_add(world, build, RECLAIM_AUTO, 0)->machine.load.stream_rate = 50 << _i;
        world_run(world, 60);
    }
    world_run(world, 600);
    for (size_t i = 0; i < 4; i++)
        ck_assert_double_eq(world_vm(world, i)->machine.read_limit_rate, 0);
    expect_no_harm(world);
}

/* A neighbour is being trimmed meanwhile, so a balloon is on its way. Others read a little. */
START_TEST(no_read_is_slowed_on_a_host_with_room)
{
    struct world *world = world_new(1, 16384, 0);
    struct build build = emulated_linux(4096);
    build.inflate_rate = 50;
    struct sim_vm *trimmed = world_add(world, build, RECLAIM_AUTO, 0);
    struct sim_vm *reader = world_add(world, build, RECLAIM_AUTO, 0);
    for (int i = 0; i < 12; i++)
        world_add(world, build, RECLAIM_AUTO, 0)->machine.load.stream_rate = 1;
    trimmed->machine.rss_mib = 4096;
    while (trimmed->machine.size_mib > 4000 && world->ticks < 600)
        world_run(world, 1);
    ck_assert_double_le(trimmed->machine.size_mib, 4000);
    reader->machine.load.stream_rate = 500;
    world_run(world, 30);
    ck_assert_double_eq_tol(reader->machine.disk_read_mib, 500 * 30, 1);
    expect_no_harm(world);
}

/* The host could not bear a second such stream. With twice the memory, it could. */
START_TEST(a_tight_host_takes_the_cache_of_a_stream_as_soon_as_it_ends)
{
    struct world *world = world_new(1, _i ? 10000 : 4500, 0);
    struct sim_vm *vm = world_add(world, emulated_linux(3072), RECLAIM_AUTO, 0);
    world_run(world, 5);
    vm->machine.load.stream_rate = 100;
    world_run(world, 21);
    vm->machine.load.stream_rate = 0;
    world_run(world, 25);
    ck_assert_int_eq(vm->machine.rss_mib < 1200, !_i);
    world_run(world, 600);
    ck_assert_double_eq(vm->machine.size_mib, 3072);
    expect_no_harm(world);
}

START_TEST(a_dip_shrinks_no_guest_that_would_free_nothing)
{
    struct world *world = world_new(1, 32768, 0);
    struct build build = fast_linux(16384);
    build.free_page_reporting = true;
    for (int i = 0; i < 6; i++)
        world_add(world, build, RECLAIM_AUTO, 0)->machine.load.resident_mib = 2000;
    int orders = orders_in(world, 300);
    world->host_use_mib = 19000;
    orders += orders_in(world, 30);
    ck_assert(controller_budget(world->controller).shortage);
    ck_assert_int_eq(orders, 0);
    expect_no_harm(world);
}

START_TEST(a_boot_storm_stays_within_the_budget)
{
    struct world *world = world_new(1, ROOMY_MIB, 20480);
    for (int i = 0; i < 8; i++)
        world_add(world, _i ? windows(8192) : fast_linux(8192), RECLAIM_AUTO, 0);
    world_run(world, 300);
    for (size_t i = 0; i < 8; i++)
        world_reboot(world, world_vm(world, i));
    world_run(world, world_vm(world, 0)->machine.build.boot_s + 10);
    world->ticks_over_budget = 0;
    world_run(world, 120);
    ck_assert_int_eq(world->ticks_over_budget, 0);
    expect_no_harm(world);
}

/* Deflation is too slow for 32 processes, so the size must be back before they start. */
START_TEST(a_guest_has_its_size_back_as_soon_as_a_shortage_ends)
{
    struct world *world = world_new(1, ROOMY_MIB, 700);
    struct sim_vm *vm = world_add(world, fast_linux(1536), RECLAIM_AUTO, 0);
    vm->machine.build.inflate_rate = 100;
    vm->machine.rss_mib = 1536;
    world_run(world, _i == 0 ? 64 : 120); /* The first ends in mid-inflation. */
    expect_between(vm->machine.target_mib, 512, 700);
    world->policy.budget_bytes = UNKNOWN;
    controller_set_policy(world->controller, &world->policy);
    world_run(world, 2);
    vm->machine.load.allocators = 32;
    run_job(world, vm, 900, 1500, 5);
    expect_no_harm(world);
}

/* The shortage must take 1.5G of cache from a database, an idle guest or a stream. */
START_TEST(a_shortage_takes_from_the_guest_that_suffers_least)
{
    struct world *world = world_new(1, ROOMY_MIB, 0);
    struct sim_vm *database = world_add(world, fast_linux(4096), RECLAIM_PRESSURE, 0);
    struct sim_vm *other = world_add(world, fast_linux(4096), RECLAIM_PRESSURE, 0);
    database->machine.load = (struct load){.hot_mib = 6000, .reread_rate = 50};
    other->machine.load.stream_rate = 50;
    world_run(world, 300);
    other->machine.load.stream_rate = _i * 50;
    world_run(world, 100);
    world->policy.budget_bytes = 6656 * MIB;
    controller_set_policy(world->controller, &world->policy);
    world_run(world, 300);
    ck_assert_double_eq(database->machine.size_mib, 4096);
    ck_assert_double_le(world_actual_mib(world), 6656);
    expect_no_harm(world);
}

/* Only the spare pool could hold its files, and its large reads look like a stream's. */
START_TEST(a_loop_over_files_gets_the_spare_pool)
{
    struct world *world = world_new(1, ROOMY_MIB, 10000);
    world_add(world, fast_linux(8192), RECLAIM_NEVER, 0);
    struct sim_vm *vm = world_add(world, fast_linux(4096), RECLAIM_AUTO, 512);
    struct load loop = {.hot_mib = 900, .reread_rate = 400, .rereads_in_order = true};
    if (_i) /* It has them cached before the shortage takes them. */
        vm->machine.load = loop;
    world_run(world, 120);
    vm->machine.load = loop;
    world_run(world, 300);
    double missed_mib = vm->machine.missed_mib;
    world_run(world, 600);
    ck_assert_double_le(vm->machine.missed_mib - missed_mib, 0.01 * 400 * 600);
    expect_no_harm(world);
}

START_TEST(a_guest_with_several_numa_nodes_is_shrunk_last)
{
    struct world *world = world_new(1, ROOMY_MIB, _i ? 4096 : 6144);
    struct sim_vm *numa = world_add(world, fast_linux(4096), RECLAIM_AUTO, 0);
    world_add(world, fast_linux(4096), RECLAIM_AUTO, 0);
    numa->facts.has_several_numa_nodes = true;
    world_update(world, numa);
    world_run(world, 600);
    ck_assert_int_eq(numa->machine.size_mib < 4096, _i);
    ck_assert_double_le(world_actual_mib(world), to_mib(world->policy.budget_bytes));
    expect_no_harm(world);
}

/* Sizes return in steps and cache is retested now and then, so a few orders remain. */
START_TEST(steady_guests_on_a_crowded_host_come_to_rest)
{
    for (unsigned seed = 0; seed < 130; seed++) {
        struct world *world = world_new(seed, ROOMY_MIB, 0);
        double used_mib = 0;
        for (int i = 0; i < 4; i++) {
            struct machine *machine =
                &add_random_guest(world, by_chance(world, 0.3) ? RECLAIM_ALWAYS : RECLAIM_AUTO)
                     ->machine;
            machine->load.resident_mib *= world_random(world, 0, 1);
            machine->cold_cache_mib = world_random(world, 0, 0.5) * machine->size_mib;
            used_mib +=
                machine->load.resident_mib + machine->build.kernel_mib + 0.25 * machine->size_mib;
        }
        double room_mib = used_mib * world_random(world, 1.1, 2);
        if (_i == 0)
            world->policy.budget_bytes = from_mib(room_mib);
        else
            world->host_use_goal_mib = world->host_use_mib =
                ROOMY_MIB - to_mib(world->policy.reserve_bytes) - room_mib;
        controller_set_policy(world->controller, &world->policy);
        world_run(world, 3600);
        int orders = orders_in(world, 1800);
        ck_assert_msg(orders <= 40, "%d orders with seed %u", orders, seed);
        world_free(world);
    }
}

START_TEST(a_short_soak_breaks_no_rule)
{
    struct world *world = run_soak((unsigned)_i, 12, 4 * 3600, stdout);
    ck_assert_msg(world->findings.count == 0, "%s", world->findings.first);
    ck_assert_int_eq(world->avoidable_host_kills, 0);
    world_free(world);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, three_guests_take_turns_within_the_budget, 0, 4);
    tcase_add_loop_test(tests, the_budget_holds_while_hot_cache_is_being_taken, 0, 5);
    tcase_add_test(tests, a_liar_costs_its_neighbour_no_job);
    tcase_add_test(tests, a_host_is_left_alone_until_short_and_then_recovers);
    tcase_add_test(tests, stopping_gives_back_what_the_budget_allows);
    tcase_add_loop_test(tests, a_host_survives_guests_that_fill_it_with_cache, 0, 3);
    tcase_add_loop_test(tests, reads_wait_for_slow_balloons_and_no_longer, 0, 2);
    tcase_add_test(tests, no_read_is_slowed_on_a_host_with_room);
    tcase_add_loop_test(tests, a_tight_host_takes_the_cache_of_a_stream_as_soon_as_it_ends, 0, 2);
    tcase_add_test(tests, a_dip_shrinks_no_guest_that_would_free_nothing);
    tcase_add_loop_test(tests, a_boot_storm_stays_within_the_budget, 0, 2);
    tcase_add_loop_test(tests, a_guest_has_its_size_back_as_soon_as_a_shortage_ends, 0, 2);
    tcase_add_loop_test(tests, a_shortage_takes_from_the_guest_that_suffers_least, 0, 2);
    tcase_add_loop_test(tests, a_loop_over_files_gets_the_spare_pool, 0, 2);
    tcase_add_loop_test(tests, a_guest_with_several_numa_nodes_is_shrunk_last, 0, 2);
    tcase_add_loop_test(tests, steady_guests_on_a_crowded_host_come_to_rest, 0, 2);
    tcase_add_loop_test(tests, a_short_soak_breaks_no_rule, 0, 8);
}
