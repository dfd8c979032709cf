#include "control/budget.h"
#include "suite.h"

#include <glib.h>
#include <stdlib.h>

#define MOST_CLAIMS 12

static struct {
    struct budget *budget;
    struct host_policy policy;
    struct host_reading reading;
    struct claim claims[MOST_CLAIMS];
    struct account accounts[MOST_CLAIMS];
    size_t count;
    double now_s;
} host;

static void free_host(void)
{
    g_clear_pointer(&host.budget, g_free);
}

static void start_host(int64_t budget_bytes)
{
    free_host();
    host.budget = budget_new();
    host.policy =
        (struct host_policy){.budget_bytes = budget_bytes, .reserve_bytes = GIB, .interval_s = 1};
    host.reading = (struct host_reading){.total_bytes = 64 * GIB, .available_bytes = 32 * GIB};
    host.count = 0;
    host.now_s = 1000;
}

/* Sets a level, and those above it that are smaller. */
static void raise_level(struct claim *claim, enum level level, int64_t bytes)
{
    for (; level < LEVEL_COUNT; level++)
        claim->levels_bytes[level] = max_bytes(claim->levels_bytes[level], bytes);
}

static void drop_surplus(struct claim *claim)
{
    claim->levels_bytes[LEVEL_CUSHION] = claim->levels_bytes[LEVEL_SURPLUS] =
        claim->levels_bytes[LEVEL_IDLE_CACHE];
}

/* A `pressure` guest of 4G with a floor of 256M, which has touched all that it has. */
static struct claim *add(int64_t need_mib, int64_t size_mib)
{
    struct claim *claim = &host.claims[host.count];
    host.accounts[host.count] = (struct account){};
    *claim = (struct claim){.ceiling_bytes = 4 * GIB,
                            .actual_bytes = size_mib * MIB,
                            .target_bytes = size_mib * MIB,
                            .resident_bytes = size_mib * MIB,
                            .shares = 1000,
                            .shrinks = SHRINKS_FREELY,
                            .account = &host.accounts[host.count++]};
    raise_level(claim, LEVEL_FLOOR, 256 * MIB);
    raise_level(claim, LEVEL_NEED, need_mib * MIB);
    raise_level(claim, LEVEL_CUSHION, 4 * GIB);
    return claim;
}

static struct budget_input input(void)
{
    for (struct claim *claim = host.claims; claim < host.claims + host.count; claim++)
        account_note(claim->account, claim->target_bytes, claim->resident_bytes, host.now_s);
    return (struct budget_input){&host.policy, &host.reading, host.claims, host.count,
                                 host.now_s++};
}

static void share(void)
{
    struct budget_input tick = input();
    budget_share(host.budget, &tick);
}

/* Balloons that follow at once, on a host that gains nothing by it. Returns how many moved. */
static int settle(int ticks)
{
    int moves = 0;
    for (int tick = 0; tick < ticks; tick++) {
        share();
        for (struct claim *claim = host.claims; claim < host.claims + host.count; claim++) {
            moves += claim->account->award.grant_bytes != claim->target_bytes;
            claim->actual_bytes = claim->target_bytes = claim->account->award.grant_bytes;
            claim->resident_bytes = min_bytes(claim->resident_bytes, claim->actual_bytes);
        }
    }
    return moves;
}

#define assert_mib(bytes, mib) ck_assert_int_eq(((bytes) + MIB / 2) / MIB, mib)

START_TEST(with_room_each_gets_what_its_mode_asks)
{
    start_host(12 * GIB);
    struct claim *always = add(500, 4096), *relieved = add(500, 600), *pressure = add(500, 4096);
    raise_level(relieved, LEVEL_RELIEF, 3 * GIB);
    drop_surplus(always);
    drop_surplus(relieved);
    share();
    assert_mib(always->account->award.grant_bytes, 500);
    assert_mib(relieved->account->award.grant_bytes, 3072);
    assert_mib(pressure->account->award.grant_bytes, 4096);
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
        raise_level(claim, LEVEL_HOT_CACHE, 1000 * MIB);
        raise_level(claim, LEVEL_HEADROOM, 1200 * MIB);
        if (i == 0)
            claim->levels_bytes[LEVEL_CUSHION] = 1200 * MIB;
    }
    share();
    assert_mib(host.claims[0].account->award.grant_bytes, cases[_i].with_net_mib);
    assert_mib(host.claims[1].account->award.grant_bytes, cases[_i].without_mib);
    ck_assert(budget_summary(host.budget).shortage);
    ck_assert_int_eq(budget_summary(host.budget).needs_exceed_capacity, _i == 5);
}

START_TEST(a_need_is_met_at_once_but_relief_waits_for_actual)
{
    start_host(4000 * MIB);
    struct claim *donor = add(500, 3500), *grower = add(500, 500);
    share();
    raise_level(grower, LEVEL_NEED, 900 * MIB);
    raise_level(grower, LEVEL_RELIEF, 2000 * MIB);
    assert_mib(grower->target_bytes = budget_draw(host.budget, grower), 900);
    share();
    assert_mib(grower->account->award.grant_bytes, 900);
    assert_mib(donor->target_bytes = donor->account->award.grant_bytes, 1600);
    share();
    assert_mib(grower->account->award.grant_bytes, 900);
    donor->actual_bytes = 2500 * MIB;
    share();
    assert_mib(grower->account->award.grant_bytes, 1500);
}

START_TEST(the_pool_is_drawn_only_once)
{
    start_host(4000 * MIB);
    struct claim *first = add(500, 1800), *second = add(500, 1800);
    share();
    raise_level(first, LEVEL_RELIEF, 4 * GIB);
    raise_level(second, LEVEL_RELIEF, 4 * GIB);
    assert_mib(budget_draw(host.budget, first), 2200);
    assert_mib(budget_draw(host.budget, second), 1800);
}

START_TEST(relief_that_a_tick_took_is_not_drawn_back)
{
    start_host(UNKNOWN);
    struct claim *hurt = add(500, 4000), *neighbour = add(3000, 3000);
    hurt->resident_bytes = 2000 * MIB;
    raise_level(hurt, LEVEL_HEADROOM, 2000 * MIB);
    raise_level(hurt, LEVEL_RELIEF, 4000 * MIB);
    drop_surplus(neighbour);
    host.reading.available_bytes = GIB + 300 * MIB;
    share();
    int64_t grant_bytes = hurt->account->award.grant_bytes;
    ck_assert_int_lt(grant_bytes, hurt->resident_bytes);
    hurt->target_bytes = grant_bytes;
    ck_assert_int_eq(budget_draw(host.budget, hurt), grant_bytes);

    raise_level(hurt, LEVEL_RELIEF, 4050 * MIB);
    ck_assert_int_eq(budget_draw(host.budget, hurt), grant_bytes + 50 * MIB);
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
    assert_mib(liar->account->award.grant_bytes, 2500);
    assert_mib(honest->account->award.grant_bytes, 500);
    raise_level(honest, LEVEL_NEED, 1400 * MIB);
    assert_mib(budget_draw(host.budget, honest), 1400);
    assert_mib(budget_draw(host.budget, liar), 2500);
    settle(5);
    assert_mib(honest->account->award.grant_bytes, 1400);
    ck_assert(budget_summary(host.budget).needs_exceed_capacity);
}

START_TEST(guests_that_warm_up_over_budget_may_grow)
{
    start_host(2560 * MIB);
    for (int i = 0; i < 3; i++)
        add(450, 1000)->shrinks = SHRINKS_IN_EMERGENCY;
    share();
    raise_level(&host.claims[0], LEVEL_NEED, 1400 * MIB);
    assert_mib(budget_draw(host.budget, &host.claims[0]), 1400);
    share();
    assert_mib(host.claims[0].account->award.grant_bytes, 1400);
    assert_mib(host.claims[1].account->award.grant_bytes, 1000);
    ck_assert(!budget_summary(host.budget).needs_exceed_capacity);
}

START_TEST(untouched_ram_makes_no_shortage)
{
    start_host(UNKNOWN);
    host.reading.available_bytes = _i ? UNKNOWN : 2 * GIB;
    for (int i = 0; i < MOST_CLAIMS; i++)
        add(500, 4096)->resident_bytes = 400 * MIB;
    ck_assert_int_eq(settle(100), 0);
    ck_assert(!budget_summary(host.budget).shortage);
}

START_TEST(stalls_double_the_reserve)
{
    start_host(UNKNOWN);
    host.reading.available_bytes = 1500 * MIB;
    struct claim *claim = add(500, 4096);
    share();
    ck_assert(!claim->account->award.is_squeezed);
    host.reading.pressure_percent = 11;
    share();
    ck_assert(claim->account->award.is_squeezed);
}

START_TEST(a_shrink_that_frees_nothing_does_not_count)
{
    start_host(UNKNOWN);
    host.reading.available_bytes = 900 * MIB;
    struct claim *claim = add(500, 4096);
    settle(100);
    assert_mib(claim->account->award.grant_bytes, 500);
}

START_TEST(needs_may_use_the_hosts_reserve_but_not_all)
{
    start_host(UNKNOWN);
    host.reading.available_bytes = 900 * MIB;
    struct claim *claim = add(4000, 1000);
    share();
    assert_mib(claim->account->award.grant_bytes, 1000 + 900 - 512);
}

START_TEST(memory_given_back_is_spent_before_it_is_touched)
{
    start_host(UNKNOWN);
    host.reading.available_bytes = 2 * GIB;
    struct claim *claim = add(500, 1000);
    ck_assert_int_eq(settle(100), 1);
    ck_assert_int_gt(claim->account->award.grant_bytes, 1700 * MIB);
    ck_assert_int_lt(claim->account->award.grant_bytes, 2024 * MIB);

    host.reading.available_bytes -= claim->actual_bytes - claim->resident_bytes;
    claim->resident_bytes = claim->actual_bytes;
    share();
    ck_assert_int_eq(claim->account->promised_bytes, 0);
}

START_TEST(giving_back_stops_at_the_budget_and_shrinks_nobody)
{
    static const int64_t budget_mib[] = {1000, 5000, 9000}, first_mib[] = {1000, 2000, 4096};
    start_host(budget_mib[_i] * MIB);
    struct claim *first = add(500, 1000), *second = add(500, 2000);
    struct budget_input leaving = input();
    budget_give_back(host.budget, &leaving, DEPARTURE_CRASH);
    assert_mib(first->account->award.grant_bytes, first_mib[_i]);
    assert_mib(second->account->award.grant_bytes, min_bytes(first_mib[_i] + 1000, 4096));
}

START_TEST(only_memory_that_exists_is_granted)
{
    start_host(UNKNOWN);
    host.reading.available_bytes = 8 * GIB;
    struct claim *idle = add(500, 65536), *neighbour = add(500, 1000);
    idle->ceiling_bytes = neighbour->ceiling_bytes = 64 * GIB;
    idle->resident_bytes = GIB;
    idle->shrinks = (enum shrinkability)_i;
    raise_level(idle, LEVEL_CUSHION, 64 * GIB);
    raise_level(neighbour, LEVEL_RELIEF, 32 * GIB);
    settle(600);
    ck_assert_int_gt(neighbour->target_bytes, 6 * GIB);
    ck_assert_int_le(budget_draw(host.budget, neighbour), 1000 * MIB + 7 * GIB);
}

START_TEST(a_need_does_not_count_on_a_guest_that_may_not_shrink)
{
    start_host(UNKNOWN);
    host.reading.available_bytes = GIB;
    add(500, 4096)->shrinks = SHRINKS_NEVER;
    struct claim *grower = add(4000, 1000);
    share();
    int64_t backed_mib = 1000 + 1024 - 256; /* The host's last 256 are never given. */
    assert_mib(grower->account->award.grant_bytes, backed_mib);
    assert_mib(budget_draw(host.budget, grower), backed_mib);
}

START_TEST(needs_that_grow_together_share_what_the_host_has)
{
    start_host(UNKNOWN);
    host.reading.available_bytes = GIB;
    add(300, 4096);
    struct claim *growers[] = {add(1000, 1000), add(1000, 1000)};
    if (_i == 0)
        share();
    for (int i = 0; i < 2; i++)
        raise_level(growers[i], LEVEL_NEED, 1700 * MIB);
    if (_i == 1)
        share();
    int64_t sum_bytes = 0;
    for (int i = 0; i < 2; i++) {
        growers[i]->target_bytes = growers[i]->account->award.grant_bytes;
        sum_bytes += budget_draw(host.budget, growers[i]);
    }
    assert_mib(sum_bytes, 2000 + 1024 - 256);
}

START_TEST(pages_that_ksm_shares_free_nothing)
{
    int64_t taken_bytes[2];
    for (int is_merged = 0; is_merged < 2; is_merged++) {
        start_host(UNKNOWN);
        host.reading.available_bytes = 900 * MIB;
        struct claim *claim = add(2100, 4096);
        claim->ksm_bytes = is_merged * (2 * GIB);
        share();
        taken_bytes[is_merged] = 4 * GIB - claim->account->award.grant_bytes;
    }
    ck_assert_int_ge(taken_bytes[1], 2 * taken_bytes[0]);
    ck_assert_int_lt(taken_bytes[1], 3 * taken_bytes[0]);
}

START_TEST(a_cgroups_limit_binds_only_those_inside)
{
    start_host(UNKNOWN);
    host.reading.limits[3] = (struct memory_limit){7 * GIB, 0};
    struct claim *outside = add(500, 4096), *first = add(500, 3500), *second = add(500, 3500);
    first->limit_mask = second->limit_mask = 1 << 3;
    share();
    assert_mib(outside->account->award.grant_bytes, 4096);
    ck_assert_int_lt(first->account->award.grant_bytes, 3000 * MIB);
    ck_assert_int_eq(budget_summary(host.budget).limit_index, 3);
    raise_level(first, LEVEL_RELIEF, 4 * GIB);
    assert_mib(budget_draw(host.budget, first), 3500);
}

START_TEST(a_shortage_shrinks_no_guest_that_would_free_nothing)
{
    start_host(UNKNOWN);
    host.reading.available_bytes = 100 * MIB;
    struct claim *empty = add(500, 4096), *full = add(500, 4096);
    empty->resident_bytes = 450 * MIB;
    share();
    assert_mib(empty->account->award.grant_bytes, 4096);
    ck_assert_int_le(full->account->award.grant_bytes, (4096 - 924) * MIB);
}

START_TEST(a_fall_is_met_before_the_reserve_is_gone)
{
    start_host(UNKNOWN);
    struct claim *cold = add(500, 4096);
    add(500, 4096)->resident_bytes = 500 * MIB;
    host.reading.available_bytes = 2200 * MIB + _i * (500 * MIB);
    for (int tick = 0; tick < 5; tick++) {
        host.reading.available_bytes -= _i * (100 * MIB);
        share();
    }
    ck_assert_int_eq(cold->account->award.is_squeezed, _i);
}

START_TEST(leaving_for_good_passes_the_budget_but_gives_free_memory_once)
{
    start_host(1000 * MIB);
    host.reading.available_bytes = 3 * GIB;
    struct claim *claim = add(500, 1000);
    for (int stop = 0; stop < 3; stop++) {
        struct budget_input leaving = input();
        budget_give_back(host.budget, &leaving, DEPARTURE_FOR_GOOD);
        assert_mib(claim->actual_bytes = claim->target_bytes = claim->account->award.grant_bytes,
                   3048);
    }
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
        for (enum level level = LEVEL_MARGIN; level < LEVEL_COUNT; level++)
            claim->levels_bytes[level] = level_above(claim->levels_bytes[level - 1]);
        claim->target_bytes = drand48() < 0.7 ? claim->actual_bytes : between(256 * MIB, 4 * GIB);
        claim->shares = (int)between(1, 5000);
        claim->shrinks = drand48() < 0.9 ? SHRINKS_FREELY : SHRINKS_NEVER;
        if (drand48() < 0.1) {
            claim->target_bytes = max_bytes(claim->target_bytes, claim->actual_bytes);
            *claim = (struct claim){.ceiling_bytes = 4 * GIB,
                                    .actual_bytes = claim->actual_bytes,
                                    .target_bytes = claim->target_bytes,
                                    .account = claim->account};
            raise_level(claim, LEVEL_FLOOR, claim->target_bytes);
        }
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
            int64_t need = claim->levels_bytes[LEVEL_NEED];
            ck_assert(claim->account->award.grant_bytes >=
                          max_bytes(claim->levels_bytes[LEVEL_FLOOR], min_bytes(need, held)) &&
                      claim->account->award.grant_bytes <= claim->ceiling_bytes &&
                      (claim->shrinks || claim->account->award.grant_bytes >= claim->target_bytes));
            granted += claim->account->award.grant_bytes;
            needs += need;
            unavoidable += claim->shrinks ? need : max_bytes(need, held);
            needs_met &= claim->account->award.grant_bytes >= need;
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
        twin->account = &host.accounts[host.count - 1];
        twin->shares += (int)between(1, 3000);
        share();
        ck_assert_int_ge(twin->account->award.grant_bytes,
                         host.claims[0].account->award.grant_bytes);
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
    tcase_add_checked_fixture(tests, nullptr, free_host);
    tcase_add_test(tests, with_room_each_gets_what_its_mode_asks);
    tcase_add_loop_test(tests, a_shortage_takes_in_order, 0, 6);
    tcase_add_test(tests, a_need_is_met_at_once_but_relief_waits_for_actual);
    tcase_add_test(tests, the_pool_is_drawn_only_once);
    tcase_add_test(tests, relief_that_a_tick_took_is_not_drawn_back);
    tcase_add_test(tests, a_draw_before_the_first_tick_is_granted);
    tcase_add_test(tests, a_liar_cannot_take_a_neighbours_need);
    tcase_add_test(tests, guests_that_warm_up_over_budget_may_grow);
    tcase_add_loop_test(tests, untouched_ram_makes_no_shortage, 0, 2);
    tcase_add_test(tests, stalls_double_the_reserve);
    tcase_add_test(tests, a_shrink_that_frees_nothing_does_not_count);
    tcase_add_test(tests, needs_may_use_the_hosts_reserve_but_not_all);
    tcase_add_test(tests, memory_given_back_is_spent_before_it_is_touched);
    tcase_add_loop_test(tests, giving_back_stops_at_the_budget_and_shrinks_nobody, 0, 3);
    tcase_add_loop_test(tests, only_memory_that_exists_is_granted, SHRINKS_NEVER,
                        SHRINKS_FREELY + 1);
    tcase_add_test(tests, a_need_does_not_count_on_a_guest_that_may_not_shrink);
    tcase_add_loop_test(tests, needs_that_grow_together_share_what_the_host_has, 0, 2);
    tcase_add_test(tests, pages_that_ksm_shares_free_nothing);
    tcase_add_test(tests, a_cgroups_limit_binds_only_those_inside);
    tcase_add_test(tests, a_shortage_shrinks_no_guest_that_would_free_nothing);
    tcase_add_loop_test(tests, a_fall_is_met_before_the_reserve_is_gone, 0, 2);
    tcase_add_test(tests, leaving_for_good_passes_the_budget_but_gives_free_memory_once);
    tcase_add_test(tests, no_floor_or_need_is_violated_and_the_sum_holds);
    tcase_add_test(tests, more_shares_never_get_less);
    tcase_add_test(tests, steady_demand_does_not_oscillate);
}
