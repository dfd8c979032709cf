#include "control/budget.h"
#include "suite.h"

#include <stdlib.h>

#define MOST_CLAIMS 12

static struct {
    struct budget *budget;
    struct host_policy policy;
    struct host_reading reading;
    struct claim claims[MOST_CLAIMS];
    struct claim *pointers[MOST_CLAIMS];
    size_t count;
    double now_s;
} host;

static void free_host(void)
{
    budget_free(host.budget);
    host.budget = NULL;
}

static void start_host(int64_t budget_bytes)
{
    free_host();
    host.budget = budget_new();
    host.policy = (struct host_policy){budget_bytes, GIB, 1, false};
    host.reading = (struct host_reading){.total_bytes = 64 * GIB, .available_bytes = 32 * GIB};
    host.count = 0;
}

static void set_need(struct claim *claim, int64_t bytes)
{
    claim->essential_bytes = claim->cached_bytes = claim->wish_bytes = claim->relief_bytes = bytes;
}

/* A `pressure` guest of 4G with a floor of 256M. */
static struct claim *add(int64_t essential_mib, int64_t size_mib)
{
    struct claim *claim = host.pointers[host.count] = &host.claims[host.count];
    host.count++;
    *claim = (struct claim){.floor_bytes = 256 * MIB,
                            .ceiling_bytes = 4 * GIB,
                            .actual_bytes = size_mib * MIB,
                            .target_bytes = size_mib * MIB,
                            .rss_bytes = size_mib * MIB,
                            .shares = 1000,
                            .can_shrink = true,
                            .keeps_surplus = true};
    set_need(claim, essential_mib * MIB);
    return claim;
}

static void share(void)
{
    ck_assert_int_eq(budget_share(host.budget, &host.policy, &host.reading, host.pointers,
                                  host.count, host.now_s++),
                     0);
}

/* Balloons that follow at once. Returns how many moved. */
static int settle(int ticks)
{
    int moves = 0;
    for (int tick = 0; tick < ticks; tick++) {
        share();
        for (struct claim *claim = host.claims; claim < host.claims + host.count; claim++) {
            moves += claim->grant_bytes != claim->target_bytes;
            claim->actual_bytes = claim->target_bytes = claim->grant_bytes;
        }
    }
    return moves;
}

#define assert_mib(bytes, mib) ck_assert_int_eq(((bytes) + MIB / 2) / MIB, mib)

START_TEST(with_room_each_gets_what_its_mode_asks)
{
    start_host(12 * GIB);
    struct claim *always = add(500, 4096), *relieved = add(500, 600), *pressure = add(500, 4096);
    always->keeps_surplus = relieved->keeps_surplus = false;
    relieved->relief_bytes = 3 * GIB;
    share();
    assert_mib(always->grant_bytes, 500);
    assert_mib(relieved->grant_bytes, 3072);
    assert_mib(pressure->grant_bytes, 4096);
    ck_assert(!budget_summary(host.budget).shortage);
}

START_TEST(a_shortage_takes_in_order)
{
    static const struct {
        int64_t budget_mib, with_net_mib, without_mib;
    } cases[] = {{5000, 1500, 3000}, {4000, 1200, 2400}, {2400, 1080, 1080},
                 {2100, 1000, 1000}, {1600, 796, 796},   {800, 500, 500}};
    start_host(cases[_i].budget_mib * MIB);
    for (int i = 0; i < 2; i++) {
        struct claim *claim = add(500, 3000);
        claim->cached_bytes = 1000 * MIB;
        claim->wish_bytes = claim->relief_bytes = 1200 * MIB;
        claim->deflate_on_oom = i == 0;
    }
    share();
    assert_mib(host.claims[0].grant_bytes, cases[_i].with_net_mib);
    assert_mib(host.claims[1].grant_bytes, cases[_i].without_mib);
    ck_assert(budget_summary(host.budget).shortage);
    ck_assert_int_eq(budget_summary(host.budget).needs_exceed_capacity, _i == 5);
}

START_TEST(a_need_is_met_at_once_but_relief_waits_for_actual)
{
    start_host(4000 * MIB);
    struct claim *donor = add(500, 3500), *grower = add(500, 500);
    share();
    set_need(grower, 900 * MIB);
    grower->relief_bytes = 2000 * MIB;
    assert_mib(grower->target_bytes = budget_draw(host.budget, grower), 900);
    share();
    assert_mib(grower->grant_bytes, 900);
    assert_mib(donor->target_bytes = donor->grant_bytes, 1600);
    share();
    assert_mib(grower->grant_bytes, 900);
    donor->actual_bytes = 2500 * MIB;
    share();
    assert_mib(grower->grant_bytes, 1500);
}

START_TEST(the_pool_is_drawn_only_once)
{
    start_host(4000 * MIB);
    struct claim *first = add(500, 1800), *second = add(500, 1800);
    share();
    first->relief_bytes = second->relief_bytes = 4 * GIB;
    assert_mib(budget_draw(host.budget, first), 2200);
    assert_mib(budget_draw(host.budget, second), 1800);
}

START_TEST(a_draw_before_the_first_tick_is_granted)
{
    start_host(GIB);
    assert_mib(budget_draw(host.budget, add(2000, 500)), 2000);
}

START_TEST(a_liar_cannot_take_a_neighbours_need)
{
    start_host(3000 * MIB);
    struct claim *liar = add(4096, 500), *honest = add(500, 500);
    settle(5);
    assert_mib(liar->grant_bytes, 2500);
    assert_mib(honest->grant_bytes, 500);
    set_need(honest, 1400 * MIB);
    assert_mib(budget_draw(host.budget, honest), 1400);
    assert_mib(budget_draw(host.budget, liar), 2500);
    settle(5);
    assert_mib(honest->grant_bytes, 1400);
    ck_assert(budget_summary(host.budget).needs_exceed_capacity);
}

START_TEST(guests_that_warm_up_over_budget_may_grow)
{
    start_host(2560 * MIB);
    for (int i = 0; i < 3; i++)
        add(450, 1000)->can_shrink = false;
    share();
    set_need(&host.claims[0], 1400 * MIB);
    assert_mib(budget_draw(host.budget, &host.claims[0]), 1400);
    share();
    assert_mib(host.claims[0].grant_bytes, 1400);
    assert_mib(host.claims[1].grant_bytes, 1000);
    ck_assert(!budget_summary(host.budget).needs_exceed_capacity);
}

START_TEST(untouched_ram_makes_no_shortage)
{
    start_host(UNKNOWN);
    host.reading.available_bytes = _i ? UNKNOWN : 2 * GIB;
    for (int i = 0; i < MOST_CLAIMS; i++)
        add(500, 4096)->rss_bytes = 400 * MIB;
    ck_assert_int_eq(settle(100), 0);
    ck_assert(!budget_summary(host.budget).shortage);
}

START_TEST(stalls_double_the_reserve)
{
    start_host(UNKNOWN);
    host.reading.available_bytes = 1500 * MIB;
    struct claim *claim = add(500, 4096);
    share();
    ck_assert(!claim->squeezed);
    host.reading.pressure_percent = 11;
    share();
    ck_assert(claim->squeezed);
}

START_TEST(a_shrink_that_frees_nothing_does_not_count)
{
    start_host(UNKNOWN);
    host.reading.available_bytes = 900 * MIB;
    struct claim *claim = add(500, 4096);
    settle(100);
    assert_mib(claim->grant_bytes, 500);
}

START_TEST(needs_may_use_the_hosts_reserve_but_not_all)
{
    start_host(UNKNOWN);
    host.reading.available_bytes = 900 * MIB;
    struct claim *claim = add(4000, 1000);
    share();
    assert_mib(claim->grant_bytes, 1000 + 900 - 512);
}

START_TEST(memory_given_back_is_spent_before_it_is_touched)
{
    start_host(UNKNOWN);
    host.reading.available_bytes = 2 * GIB;
    struct claim *claim = add(500, 1000);
    ck_assert_int_eq(settle(25), 0);
    ck_assert_int_eq(settle(60), 1);
    ck_assert_int_gt(claim->grant_bytes, 1700 * MIB);
    ck_assert_int_lt(claim->grant_bytes, 2024 * MIB);

    host.reading.available_bytes -= claim->actual_bytes - claim->rss_bytes;
    claim->rss_bytes = claim->actual_bytes;
    ck_assert_int_eq(settle(1000), 0);
}

START_TEST(giving_back_stops_at_the_budget_and_shrinks_nobody)
{
    static const int64_t budget_mib[] = {1000, 5000, 9000}, first_mib[] = {1000, 2000, 4096};
    start_host(budget_mib[_i] * MIB);
    struct claim *first = add(500, 1000), *second = add(500, 2000);
    ck_assert_int_eq(
        budget_give_back(host.budget, &host.policy, &host.reading, host.pointers, host.count), 0);
    assert_mib(first->grant_bytes, first_mib[_i]);
    assert_mib(second->grant_bytes, min_bytes(first_mib[_i] + 1000, 4096));
}

static int64_t between(int64_t low, int64_t high)
{
    return low + scale_bytes(high - low, drand48());
}

static int64_t level_above(int64_t bytes)
{
    return drand48() < 0.5 ? bytes : between(bytes, bytes + (4 * GIB - bytes) / 2);
}

static void start_random_host(long seed)
{
    srand48(seed);
    int64_t count = between(1, MOST_CLAIMS);
    start_host(between(count * 256 * MIB, count * 5 * GIB));
    for (int i = 0; i < count; i++) {
        struct claim *claim = add(between(256, 2000), between(256, 4096));
        claim->cached_bytes = level_above(claim->essential_bytes);
        claim->wish_bytes = level_above(claim->cached_bytes);
        claim->relief_bytes = level_above(claim->wish_bytes);
        claim->target_bytes = drand48() < 0.7 ? claim->actual_bytes : between(256 * MIB, 4 * GIB);
        claim->shares = (int)between(1, 5000);
        claim->fixed = drand48() < 0.1;
        claim->can_shrink = drand48() < 0.9;
        claim->keeps_surplus = drand48() < 0.5;
        claim->deflate_on_oom = drand48() < 0.5;
    }
}

START_TEST(no_floor_or_need_is_violated_and_the_sum_holds)
{
    for (long seed = 0; seed < 3000; seed++) {
        start_random_host(seed);
        share();
        int64_t granted = 0, unavoidable = 0, needs = 0;
        bool needs_met = true;
        for (struct claim *claim = host.claims; claim < host.claims + host.count; claim++) {
            int64_t held = max_bytes(claim->actual_bytes, claim->target_bytes);
            int64_t need = claim->fixed ? held : claim->essential_bytes;
            ck_assert(claim->grant_bytes >= max_bytes(claim->floor_bytes, min_bytes(need, held)) &&
                      claim->grant_bytes <= claim->ceiling_bytes &&
                      (claim->can_shrink || claim->grant_bytes >= claim->target_bytes));
            granted += claim->grant_bytes;
            needs += need;
            unavoidable += claim->can_shrink ? need : max_bytes(need, held);
            needs_met &= claim->grant_bytes >= need;
        }
        ck_assert(needs_met || needs > host.policy.budget_bytes);
        ck_assert_int_le(granted, max_bytes(host.policy.budget_bytes, unavoidable));
    }
}

START_TEST(more_shares_never_get_less)
{
    for (long seed = 0; seed < 3000; seed++) {
        start_random_host(seed);
        struct claim *twin = add(0, 0);
        *twin = host.claims[0];
        twin->shares += (int)between(1, 3000);
        share();
        ck_assert_int_ge(twin->grant_bytes, host.claims[0].grant_bytes);
    }
}

START_TEST(steady_demand_does_not_oscillate)
{
    for (long seed = 0; seed < 200; seed++) {
        start_random_host(seed);
        settle(70);
        ck_assert_msg(settle(70) == 0, "seed %ld", seed);
    }
}

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, NULL, free_host);
    tcase_add_test(tests, with_room_each_gets_what_its_mode_asks);
    tcase_add_loop_test(tests, a_shortage_takes_in_order, 0, 6);
    tcase_add_test(tests, a_need_is_met_at_once_but_relief_waits_for_actual);
    tcase_add_test(tests, the_pool_is_drawn_only_once);
    tcase_add_test(tests, a_draw_before_the_first_tick_is_granted);
    tcase_add_test(tests, a_liar_cannot_take_a_neighbours_need);
    tcase_add_test(tests, guests_that_warm_up_over_budget_may_grow);
    tcase_add_loop_test(tests, untouched_ram_makes_no_shortage, 0, 2);
    tcase_add_test(tests, stalls_double_the_reserve);
    tcase_add_test(tests, a_shrink_that_frees_nothing_does_not_count);
    tcase_add_test(tests, needs_may_use_the_hosts_reserve_but_not_all);
    tcase_add_test(tests, memory_given_back_is_spent_before_it_is_touched);
    tcase_add_loop_test(tests, giving_back_stops_at_the_budget_and_shrinks_nobody, 0, 3);
    tcase_add_test(tests, no_floor_or_need_is_violated_and_the_sum_holds);
    tcase_add_test(tests, more_shares_never_get_less);
    tcase_add_test(tests, steady_demand_does_not_oscillate);
}
