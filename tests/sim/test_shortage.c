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
    world_stop_daemon(world);
    double sum_mib = 0;
    for (size_t i = 0; i < 3; i++)
        sum_mib += world_vm(world, i)->machine.target_mib;
    expect_between(sum_mib, 2550, 2560);
    expect_no_harm(world);
}

START_TEST(a_short_soak_breaks_no_rule)
{
    struct world *world = run_soak((unsigned)_i, 12, 4 * 3600);
    ck_assert_msg(world->findings.count == 0, "%s", world->findings.first);
    world_free(world);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, three_guests_take_turns_within_the_budget, 0, 4);
    tcase_add_loop_test(tests, the_budget_holds_while_hot_cache_is_being_taken, 0, 5);
    tcase_add_test(tests, a_liar_costs_its_neighbour_no_job);
    tcase_add_test(tests, a_host_is_left_alone_until_short_and_then_recovers);
    tcase_add_test(tests, stopping_gives_back_what_the_budget_allows);
    tcase_add_loop_test(tests, a_short_soak_breaks_no_rule, 0, 4);
}
