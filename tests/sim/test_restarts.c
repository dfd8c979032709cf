/* The daemon is stopped or killed at a random moment of a random scenario, and started again. */
#include "sim/expect.h"

#define SCENARIOS 400
#define SURVEY_S 0.1 /* in which `--give-back` samples each guest once */

enum interruption {
    RESTART,
    KILL,
    KILL_AND_GIVE_BACK,
    STOP,
    INTERRUPTION_COUNT,
};

static struct world *world;
static unsigned seed;

static double targets_mib(void)
{
    double sum_mib = 0;
    for (size_t i = 0; i < world->vms->len; i++)
        sum_mib += world_vm(world, i)->machine.target_mib;
    return sum_mib;
}

/* Guests whose balloons take many seconds to move. Returns the sum of their ceilings. */
static double add_guests(void)
{
    for (int i = g_rand_int_range(world->random, 2, 6); i > 0; i--) {
        struct sim_vm *vm =
            add_random_guest(world, by_chance(world, 0.5) ? RECLAIM_ALWAYS : RECLAIM_AUTO);
        vm->machine.load.resident_mib /= 4;
        vm->machine.build.inflate_rate = random_scale(world, 50, 1000);
        vm->machine.build.deflate_rate = random_scale(world, 200, 2000);
        vm->misses_events = by_chance(world, 0.3);
    }
    return world_actual_mib(world);
}

/* Jobs start and end, so that some balloons are moving at any moment. */
static void run_jobs(double seconds)
{
    for (double end_s = world->now_s + seconds; world->now_s < end_s;) {
        struct machine *machine =
            &world_vm(world, (size_t)g_rand_int_range(world->random, 0, (int)world->vms->len))
                 ->machine;
        machine->load.job_mib = world_random(world, 0, 0.1) * machine->build.maximum_mib;
        machine->load.allocate_rate = 50;
        world_run(world, fmin(world_random(world, 0, 20), end_s - world->now_s + 0.001));
    }
}

/* A killed daemon's state file is up to ten seconds old. */
static void interrupt(enum interruption how)
{
    world_save_state(world);
    if (how == KILL || how == KILL_AND_GIVE_BACK)
        world_run(world, world_random(world, 0, 10));
    if (how == KILL_AND_GIVE_BACK) {
        world_start_daemon(world, world_random(world, 0, 1));
        world_run(world, SURVEY_S);
    }
    if (how == KILL_AND_GIVE_BACK || how == STOP)
        world_stop_daemon(world, how == STOP ? DEPARTURE_FOR_GOOD : DEPARTURE_CRASH);
    world_start_daemon(world, world_random(world, 0.1, 2));
}

static void expect_nothing_imagined(bool was_warm)
{
    for (size_t i = 0; i < world->vms->len; i++) {
        struct guest_report report = guest_report(world_vm(world, i)->guest);
        enum guest_state state = report.state;
        bool warms_again = was_warm && state == STATE_WARMING_UP && report.need_bytes != UNKNOWN;
        ck_assert_msg(state != STATE_BOOTING && state != STATE_YIELDING && !warms_again,
                      "seed %u: guest %zu is %s", seed, i, state_name(state));
    }
}

START_TEST(the_budget_is_kept_and_no_reboot_or_rival_is_imagined)
{
    for (seed = 0; seed < SCENARIOS; seed++) {
        world = world_new(seed, ROOMY_MIB, 0);
        double budget_mib = add_guests() * world_random(world, 0.7, 0.95);
        world->policy.budget_bytes = from_mib(budget_mib);
        controller_set_policy(world->controller, &world->policy);
        double lived_s = random_scale(world, 20, 400);
        run_jobs(lived_s);

        /* Leaving for good passes the budget on purpose; it must then be regained. A balloon that
         * is stopped in flight may be rounded up by a MiB. */
        double most_mib = _i == STOP ? INFINITY : fmax(budget_mib, world_actual_mib(world));
        most_mib = fmax(most_mib, targets_mib());
        interrupt((enum interruption)_i);
        for (int step = 0; step < 150; step++) {
            world_run(world, 0.2);
            expect_nothing_imagined(lived_s > 62);
            ck_assert_msg(targets_mib() <= most_mib + world->vms->len, "seed %u: %.0f MiB over",
                          seed, targets_mib() - most_mib);
        }
        world_run(world, 240);
        ck_assert_msg(world_actual_mib(world) <= budget_mib, "seed %u: still over", seed);
        ck_assert_msg(world->findings.count == 0, "seed %u: %s", seed, world->findings.first);
        expect_no_harm(world);
    }
}

/* Nothing touches what it is given, so the host shows the same free memory throughout. */
START_TEST(free_memory_is_given_once)
{
    for (seed = 0; seed < SCENARIOS; seed++) {
        world = world_new(seed, ROOMY_MIB, 0);
        for (int i = 0; i < 3; i++) {
            struct build build = fast_linux(16384);
            build.deflate_rate = random_scale(world, 200, 3000);
            struct sim_vm *vm = world_add(
                world, build, by_chance(world, 0.5) ? RECLAIM_ALWAYS : RECLAIM_PRESSURE, 0);
            vm->policy.forecast.model = MODEL_OLS; /* The barrier's lift is headroom, not a gift. */
            world_update(world, vm);
        }
        world->policy.budget_bytes = 13 * GIB;
        controller_set_policy(world->controller, &world->policy);
        world_run(world, world_random(world, 300, 400));

        double spare_mib = world_random(world, 500, 8000), before_mib = targets_mib();
        world->host_use_mib =
            to_mib(world_host(world).available_bytes - world->policy.reserve_bytes) - spare_mib;
        world->policy.budget_bytes = UNKNOWN;
        world_stop_daemon(world, DEPARTURE_FOR_GOOD);
        ck_assert_double_ge(targets_mib(), before_mib + spare_mib - 3);
        for (int round = 0; round < 4; round++) {
            world_start_daemon(world, world_random(world, 0, 600));
            world_run(world, world_random(world, SURVEY_S, 10));
            interrupt((enum interruption)g_rand_int_range(world->random, 0, INTERRUPTION_COUNT));
            world_run(world, SURVEY_S);
            expect_nothing_imagined(true);
            world_stop_daemon(world, DEPARTURE_FOR_GOOD);
            ck_assert_msg(targets_mib() <= before_mib + spare_mib + 3, "seed %u: %.0f MiB too much",
                          seed, targets_mib() - before_mib - spare_mib);
        }
        expect_no_harm(world);
    }
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, the_budget_is_kept_and_no_reboot_or_rival_is_imagined, 0,
                        INTERRUPTION_COUNT);
    tcase_add_test(tests, free_memory_is_given_once);
}
