/* The safety rules of docs/safety.md, one by one, on hand-made samples. */
#include "suite.h"

#include "config/config.h"
#include "control/controller.h"
#include "control/gate.h"

#include <inttypes.h>
#include <math.h>

#define FULL (2048 * MIB)
#define FLOOR (600 * MIB)
#define MIN_HEADROOM (128 * MIB)

/* One guest whose balloon follows each order at once, unless it is `stuck`. */
static struct {
    struct controller *controller;
    struct guest *guest;
    struct host_policy host_policy;
    struct vm_policy policy;
    struct vm_facts facts;
    struct sample sample;
    double now_s;
    int64_t need_bytes, actual_bytes, target_bytes, lowest_target_bytes;
    int orders;
    bool stuck;
} rig;

static const struct host_reading roomy_host = {.total_bytes = 1024 * GIB,
                                               .available_bytes = 512 * GIB};

static void start(void)
{
    char *overrides[] = {"floor=600M", nullptr};
    struct config *config = config_load("/dev/null", overrides, nullptr);
    struct config_subject vm = {.name = "vm", .configured_bytes = FULL, .maximum_bytes = FULL};
    memset(&rig, 0, sizeof rig);
    rig.policy = config_resolve(config, &vm, nullptr).policy;
    rig.host_policy = config_host_policy(config, roomy_host.total_bytes);
    config_free(config);

    rig.facts = (struct vm_facts){.configured_bytes = FULL,
                                  .maximum_bytes = FULL,
                                  .driver = DRIVER_BOUND,
                                  .deflate_on_oom_offered = true,
                                  .deflate_on_oom = true,
                                  .cpu_clock_readable = true};
    rig.now_s = 1000;
    rig.controller = controller_new(&rig.host_policy);
    rig.guest = guest_new(rig.controller, &rig.policy, &rig.facts, rig.now_s);
    rig.sample = blank_sample(SAMPLE_FRESH, 0);
    rig.sample.minor_faults = 1000;
    rig.sample.swap_in_bytes = rig.sample.oom_kills = rig.sample.alloc_stalls = 0;
    rig.need_bytes = 800 * MIB;
    rig.actual_bytes = rig.target_bytes = rig.lowest_target_bytes = FULL;
}

static void stop(void)
{
    controller_free(rig.controller);
}

static void obey(void)
{
    struct order order;
    if (!guest_take_order(rig.guest, &order))
        return;
    rig.orders++;
    rig.target_bytes = order.target_bytes;
    rig.lowest_target_bytes = min_bytes(rig.lowest_target_bytes, order.target_bytes);
    if (!rig.stuck)
        rig.actual_bytes = order.target_bytes;
}

static void update(void)
{
    guest_update(rig.guest, &rig.policy, &rig.facts, rig.now_s);
    obey();
}

static void notify(enum vm_event event)
{
    guest_notify(rig.guest, event, rig.now_s);
    obey();
}

/* Takes a sample `wait_s` from now, during which the balloon moves to `after_bytes`. */
static void observe_sample(double wait_s, int64_t available_bytes, int64_t after_bytes)
{
    rig.now_s += wait_s;
    rig.sample.requested_s = rig.now_s;
    rig.sample.received_s = rig.now_s + 0.005;
    rig.sample.actual_before_bytes = rig.actual_bytes;
    rig.sample.actual_after_bytes = rig.actual_bytes = after_bytes;
    rig.sample.available_bytes = available_bytes;
    guest_observe(rig.guest, &rig.sample);
    obey();
}

static void observe_available(int64_t available_bytes)
{
    observe_sample(0.5, available_bytes, rig.actual_bytes);
}

static void observe(void)
{
    bool answers = rig.sample.freshness == SAMPLE_FRESH;
    observe_available(answers ? max_bytes(rig.actual_bytes - rig.need_bytes, 0)
                              : rig.sample.available_bytes);
}

static void tick(void)
{
    rig.now_s += 0.5;
    controller_tick(rig.controller, &roomy_host, rig.now_s);
    obey();
}

static void run(int seconds)
{
    for (int i = 0; i < seconds; i++) {
        observe();
        tick();
    }
}

static enum guest_state state(void)
{
    return guest_report(rig.guest).state;
}

/* Returns the size that it settles at, and watches for any lower target from then on. */
static int64_t settle(void)
{
    run(400);
    ck_assert_int_lt(rig.target_bytes, rig.need_bytes + 450 * MIB);
    rig.orders = 0;
    return rig.lowest_target_bytes = rig.target_bytes;
}

static void assert_relieved_from(int64_t size_bytes, enum distress cause)
{
    ck_assert_int_ge(rig.target_bytes, size_bytes + MIN_HEADROOM);
    ck_assert_int_eq(guest_report(rig.guest).distress, cause);
    rig.lowest_target_bytes = rig.target_bytes;
    int64_t relieved_bytes = rig.target_bytes;
    run(100);
    ck_assert_int_eq(rig.lowest_target_bytes, relieved_bytes);
}

START_TEST(the_gate_keeps_every_target_within_bounds)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int i = 0; i < 200000; i++) {
        int64_t sizes[6];
        for (int k = 0; k < 6; k++)
            sizes[k] = g_rand_int_range(random, 1, 1 << 20) * (4 * KIB);
        struct vm_policy policy = {.floor_bytes = min_bytes(sizes[0], sizes[1]),
                                   .ceiling_bytes = max_bytes(sizes[0], sizes[1]),
                                   .min_headroom_bytes = MIN_HEADROOM,
                                   .keeps_margin = true};
        struct reading reading = {.worst_need_bytes = sizes[2] / 2,
                                  .cache_room_bytes = sizes[5] / 2,
                                  .total_bytes = FULL};
        struct balloon_position balloon = {
            .actual_bytes = sizes[3], .target_bytes = sizes[3], .has_arrived = true};
        struct situation now = {&policy,
                                &rig.facts,
                                &reading,
                                &balloon,
                                .permits = {.may_grow = true, .may_shrink = g_rand_boolean(random)},
                                .is_warm = g_rand_boolean(random)};
        const enum proposal_kind kinds[] = {PROPOSE_GROWTH, PROPOSE_ROUTINE, PROPOSE_PROBE,
                                            PROPOSE_SHORTAGE};
        enum proposal_kind kind = kinds[i % 4];
        int64_t out = gate_target_bytes(&now, &(struct proposal){kind, sizes[4], REASON_NEED});

        int64_t spare_bytes = out - reading.worst_need_bytes;
        bool bounded = out >= policy.floor_bytes && out <= policy.ceiling_bytes;
        bool gentle = sizes[3] > policy.ceiling_bytes ||
                      out >= scale_bytes(sizes[3], kind == PROPOSE_ROUTINE ? 0.95 : 0.85) ||
                      (kind != PROPOSE_ROUTINE && spare_bytes >= reading.cache_room_bytes);
        bool roomy =
            kind == PROPOSE_SHORTAGE || (now.is_warm && spare_bytes >= scale_bytes(FULL, 0.12));
        bool safe = out > sizes[3] || (now.permits.may_shrink && kind != PROPOSE_GROWTH &&
                                       spare_bytes >= MIN_HEADROOM && gentle && roomy);
        if (out != sizes[3] && !(bounded && safe))
            ck_abort_msg("case %d: %" PRId64 " -> %" PRId64, i, sizes[3], out);
    }
}
END_TEST

START_TEST(it_settles_above_the_floor_and_then_rests)
{
    rig.need_bytes = 150 * MIB;
    run(150);
    ck_assert_int_le(rig.target_bytes, 760 * MIB);
    run(600);
    ck_assert_int_ge(rig.lowest_target_bytes, FLOOR);
    rig.orders = 0;
    run(600);
    ck_assert_int_eq(rig.orders, 0);
}
END_TEST

START_TEST(a_floor_at_the_ceiling_means_hands_off)
{
    rig.policy.floor_bytes = rig.policy.ceiling_bytes = 1500 * MIB;
    update();
    run(200);
    ck_assert_int_eq(rig.orders, 0);
    ck_assert_int_eq(state(), STATE_HANDS_OFF);
}
END_TEST

START_TEST(warm_up_holds_back_shrinks_but_not_growth)
{
    rig.actual_bytes = rig.target_bytes = 1400 * MIB;
    run(55);
    ck_assert_int_eq(rig.orders, 0);
    rig.need_bytes = 1330 * MIB;
    observe();
    ck_assert_int_ge(rig.target_bytes, rig.need_bytes + MIN_HEADROOM);
}
END_TEST

START_TEST(an_old_sample_shrinks_nobody)
{
    run(55);
    for (int i = 0; i < 100; i++)
        tick();
    ck_assert_int_eq(rig.orders, 0);
    run(2);
    ck_assert_int_gt(rig.orders, 0);
}
END_TEST

START_TEST(statistics_that_lag_the_balloon_are_read_on_the_safe_side)
{
    rig.policy.floor_bytes = 64 * MIB;
    rig.policy.min_headroom_bytes = 16 * MIB;
    update();
    int64_t earlier_bytes = FULL;
    for (int i = 0; i < 600; i++) {
        int64_t available_bytes = earlier_bytes - rig.need_bytes;
        earlier_bytes = rig.actual_bytes;
        observe_available(available_bytes);
        tick();
        ck_assert_int_eq(guest_report(rig.guest).need_bytes, rig.need_bytes);
    }
    ck_assert_int_ge(rig.lowest_target_bytes, rig.need_bytes + 16 * MIB);
}
END_TEST

/* The balloon goes to `after_bytes` while the guest answers, which it does at `answered_bytes`. */
static void observe_in_motion(int64_t answered_bytes, int64_t after_bytes)
{
    observe_sample(0.05, answered_bytes - rig.need_bytes, after_bytes);
}

/* Inflating or deflating, answering before or after the move, and with or without a real burst. */
START_TEST(a_balloon_that_moves_during_a_sample_neither_feigns_a_burst_nor_hides_one)
{
    bool inflates = _i & 1, answers_first = _i & 2, bursts = _i & 4;
    if (!inflates)
        rig.policy.floor_bytes = settle() + 200 * MIB;
    rig.stuck = true;
    update();
    for (int i = 0; i < 400 && rig.target_bytes == rig.actual_bytes; i++)
        run(1);
    int64_t after_bytes = rig.target_bytes;
    ck_assert_int_gt(llabs(after_bytes - rig.actual_bytes), MIN_HEADROOM / 2);
    observe_in_motion(rig.actual_bytes, rig.actual_bytes);
    observe_in_motion(answers_first ? rig.actual_bytes : after_bytes, after_bytes);
    rig.need_bytes += bursts ? 100 * MIB : 0;
    observe_in_motion(after_bytes, after_bytes);
    ck_assert_int_eq(rig.target_bytes == FULL, bursts);
}

START_TEST(windows_holds_only_what_it_has_touched_unless_that_is_unknown)
{
    rig.facts.system = SYSTEM_WINDOWS;
    rig.facts.deflate_on_oom = false;
    rig.sample.rss_bytes = _i ? UNKNOWN : 900 * MIB;
    update();
    run(5);
    ck_assert_int_eq(controller_budget(rig.controller).committed_bytes, _i ? FULL : 900 * MIB);
}

START_TEST(absurd_numbers_shrink_nobody)
{
    const int64_t absurd[] = {UNKNOWN, 2 * FULL, INT64_C(1) << 62};
    for (int i = 0; i < 200; i++) {
        observe_available(absurd[_i]);
        tick();
    }
    ck_assert_int_eq(rig.orders, 0);
    ck_assert_int_eq(state(), STATE_NO_STATISTICS);
}
END_TEST

START_TEST(a_silent_guest_gets_everything_though_its_balloon_is_stuck)
{
    int64_t size_bytes = settle();
    rig.stuck = true;
    rig.sample.freshness = SAMPLE_STALE;
    run(5);
    ck_assert_int_gt(rig.target_bytes, size_bytes);
    ck_assert_int_lt(rig.target_bytes, FULL);
    run(5);
    ck_assert_int_eq(rig.target_bytes, FULL);
}
END_TEST

START_TEST(a_late_answer_in_a_burst_does_not_lengthen_the_watch)
{
    rig.facts.deflate_on_oom = rig.facts.deflate_on_oom_offered = false;
    rig.policy.reclaim = RECLAIM_ALWAYS;
    update();
    settle();
    rig.need_bytes += 150 * MIB;
    observe();
    observe();
    ck_assert_int_lt(rig.target_bytes, FULL);
    double roomy_cpu_s = guest_watch(rig.guest).cpu_s;
    rig.sample.freshness = SAMPLE_UNPROVEN;
    observe();
    ck_assert_double_lt(guest_watch(rig.guest).cpu_s, roomy_cpu_s / 2);
}
END_TEST

START_TEST(low_memory_brings_relief_and_a_back_off)
{
    int64_t size_bytes = settle();
    observe_available(10 * MIB);
    assert_relieved_from(size_bytes, DISTRESS_LOW_MEMORY);
    settle();
}
END_TEST

START_TEST(swapping_brings_relief)
{
    int64_t size_bytes = settle();
    rig.sample.swap_in_bytes += 20 * MIB;
    observe();
    assert_relieved_from(size_bytes, DISTRESS_SWAPPING);
}
END_TEST

START_TEST(an_oom_kill_brings_relief)
{
    int64_t size_bytes = settle();
    rig.sample.oom_kills++;
    observe();
    assert_relieved_from(size_bytes, DISTRESS_OOM_KILL);
}
END_TEST

START_TEST(allocation_stalls_bring_relief)
{
    int64_t size_bytes = settle();
    rig.sample.alloc_stalls += 5000;
    observe_available(MIN_HEADROOM);
    assert_relieved_from(size_bytes, DISTRESS_ALLOC_STALLS);
}
END_TEST

START_TEST(a_failed_hugetlb_allocation_brings_the_full_size)
{
    rig.sample.hugetlb_failures = 0;
    settle();
    rig.sample.hugetlb_failures++;
    observe();
    assert_relieved_from(FULL - MIN_HEADROOM, DISTRESS_HUGETLB_FAILURE);
}
END_TEST

START_TEST(a_hypervisor_that_does_not_answer_is_not_the_guests_distress)
{
    settle();
    rig.sample.freshness = SAMPLE_FAILED;
    run(60);
    ck_assert_int_eq(state(), STATE_UNREACHABLE);
    rig.sample.freshness = SAMPLE_STALE;
    run(1);
    rig.sample.freshness = SAMPLE_FRESH;
    run(1);
    ck_assert_int_eq(state(), STATE_MANAGED);
    ck_assert_int_eq(rig.orders, 0);
}
END_TEST

/* The budget has no room to raise it, so only this order would replace the old target. */
START_TEST(an_old_target_that_pulls_a_booting_guest_down_is_replaced)
{
    settle();
    rig.host_policy.budget_bytes = 1100 * MIB;
    controller_set_policy(rig.controller, &rig.host_policy);
    tick();
    rig.stuck = true;
    rig.actual_bytes = 1900 * MIB; /* seen before the reboot is known */
    observe();
    notify(EVENT_RESET);
    rig.orders = 0;
    rig.actual_bytes = 1500 * MIB;
    observe();
    ck_assert_int_gt(rig.orders, 0);
    ck_assert_int_ge(rig.target_bytes, 1500 * MIB);
}
END_TEST

START_TEST(cache_that_came_with_a_migration_is_not_taken_for_hot)
{
    rig.sample.disk_read_bytes = rig.sample.disk_written_bytes = 0;
    rig.sample.cache_bytes = 900 * MIB;
    notify(EVENT_MIGRATED);
    for (int second = 0; second < 600; second++) {
        int64_t available_bytes = rig.actual_bytes - rig.need_bytes;
        rig.sample.cache_bytes = min_bytes(rig.sample.cache_bytes, available_bytes - 70 * MIB);
        rig.sample.free_bytes = available_bytes - rig.sample.cache_bytes;
        run(1);
    }
    ck_assert_int_lt(rig.target_bytes, rig.need_bytes + 600 * MIB);
}
END_TEST

START_TEST(a_guest_that_deflated_itself_is_not_squeezed_again)
{
    settle();
    rig.actual_bytes += 200 * MIB;
    int64_t size_bytes = rig.actual_bytes;
    observe_available(90 * MIB);
    assert_relieved_from(size_bytes, DISTRESS_SELF_DEFLATION);
}
END_TEST

START_TEST(a_stalled_inflation_is_withdrawn)
{
    run(65);
    rig.stuck = true;
    run(2);
    ck_assert_int_lt(rig.target_bytes, rig.actual_bytes);
    run(4);
    int64_t stalled_bytes = rig.actual_bytes;
    rig.actual_bytes = rig.target_bytes;
    rig.stuck = false;
    assert_relieved_from(stalled_bytes, DISTRESS_STALLED_INFLATION);
}
END_TEST

START_TEST(so_is_one_that_stalls_just_short_of_its_target)
{
    int64_t size_bytes = settle();
    rig.actual_bytes += MIB;
    run(4);
    assert_relieved_from(size_bytes, DISTRESS_STALLED_INFLATION);
}
END_TEST

START_TEST(a_failed_fit_shrinks_nobody)
{
    rig.policy.forecast.alpha = NAN;
    rig.policy.floor_bytes = rig.need_bytes + 200 * MIB;
    update();
    run(200);
    ck_assert(guest_report(rig.guest).estimate.fit_failed);
    ck_assert_int_eq(rig.orders, 0);
}
END_TEST

START_TEST(a_reboot_gives_everything_back_and_corrects_actual)
{
    settle();
    rig.stuck = true;
    if (_i == 0) {
        notify(EVENT_RESET);
    } else if (_i == 1) {
        rig.sample.minor_faults = 10; /* The event was missed. */
        observe();
    } else {
        observe_available(FULL - 200 * MIB); /* More than `actual`, which is stale. */
    }
    ck_assert_int_eq(rig.target_bytes, FULL - 4 * KIB);

    rig.stuck = false;
    rig.actual_bytes = rig.target_bytes;
    run(55);
    ck_assert_int_eq(rig.target_bytes, FULL);
    ck_assert_int_eq(state(), STATE_WARMING_UP);
    settle();
}
END_TEST

START_TEST(a_busy_guest_with_a_stale_actual_is_not_cut_down)
{
    rig.facts.deflate_on_oom = rig.facts.deflate_on_oom_offered = false;
    update();
    rig.actual_bytes = 400 * MIB;
    rig.sample.total_bytes = FULL - 64 * MIB;
    observe_available(150 * MIB);
    ck_assert_int_eq(rig.lowest_target_bytes, FULL - 4 * KIB);
}
END_TEST

START_TEST(a_release_in_mid_boot_still_corrects_actual)
{
    settle();
    rig.stuck = true;
    notify(EVENT_RESET);
    guest_hold(rig.guest, HOLD_RELEASED, rig.now_s);
    obey();
    ck_assert_int_eq(rig.target_bytes, FULL - 4 * KIB);
}
END_TEST

START_TEST(a_boot_ends_though_someone_else_took_the_balloon)
{
    settle();
    notify(EVENT_RESET);
    rig.actual_bytes = 1024 * MIB;
    rig.need_bytes = 1000 * MIB;
    run(20);
    ck_assert_int_ge(rig.actual_bytes, rig.need_bytes + MIN_HEADROOM);
}
END_TEST

START_TEST(a_neighbour_that_deflates_or_reboots_cannot_take_its_need)
{
    rig.host_policy.budget_bytes = 3 * GIB;
    controller_set_policy(rig.controller, &rig.host_policy);
    struct guest *neighbour = guest_new(rig.controller, &rig.policy, &rig.facts, rig.now_s);
    settle();
    for (int i = 0; i < 20; i++) {
        struct sample sample = blank_sample(SAMPLE_FRESH, rig.now_s);
        sample.actual_before_bytes = sample.actual_after_bytes = i < 10 ? FLOOR : FULL;
        sample.available_bytes = sample.actual_after_bytes - 200 * MIB;
        guest_observe(neighbour, &sample);
        run(1);
    }
    if (_i == 1)
        guest_notify(neighbour, EVENT_RESET, rig.now_s);
    for (rig.need_bytes = 800 * MIB; rig.need_bytes < 1600 * MIB; rig.need_bytes += 40 * MIB) {
        run(1);
        ck_assert_int_ge(rig.target_bytes, rig.need_bytes + MIN_HEADROOM);
    }
}
END_TEST

START_TEST(hotplug_and_migration_start_afresh)
{
    settle();
    rig.actual_bytes += 512 * MIB;
    rig.need_bytes += 100 * MIB;
    notify(_i == 0 ? EVENT_HOTPLUG : EVENT_MIGRATED);
    run(55);
    ck_assert_int_eq(rig.orders, 0);
    ck_assert_int_eq(state(), STATE_WARMING_UP);
}
END_TEST

START_TEST(obstacles_mean_it_is_left_alone)
{
    rig.facts.obstacle = (enum obstacle)_i;
    rig.host_policy.budget_bytes = GIB;
    controller_set_policy(rig.controller, &rig.host_policy);
    update();
    run(200);
    ck_assert_int_eq(rig.orders, 0);
    ck_assert_int_eq(state(), STATE_OBSTRUCTED);
    ck_assert_int_eq(controller_budget(rig.controller).committed_bytes, FULL);
}
END_TEST

START_TEST(a_guest_that_is_no_longer_ours_gets_its_memory_back)
{
    settle();
    rig.policy.reclaim = RECLAIM_NEVER;
    update();
    ck_assert_int_eq(rig.target_bytes, FULL);
}
END_TEST

START_TEST(it_does_not_fight_another_controller)
{
    settle();
    rig.actual_bytes += _i == 0 ? 500 * MIB : -40 * MIB;
    run(200);
    ck_assert_int_eq(rig.orders, 0);
    ck_assert_int_eq(state(), STATE_YIELDING);
    run(200);
    ck_assert_int_eq(state(), STATE_MANAGED);
}
END_TEST

static void restart(void)
{
    struct guest_memory memory = guest_save(rig.guest);
    guest_free(rig.guest);
    rig.guest = guest_new(rig.controller, &rig.policy, &rig.facts, rig.now_s);
    guest_restore(rig.guest, &memory);
}

START_TEST(a_back_off_and_a_yield_outlast_a_restart)
{
    settle();
    if (_i == 0)
        rig.sample.oom_kills++;
    else
        rig.actual_bytes += 500 * MIB;
    run(10);
    restart();
    rig.orders = 0;
    run(200);
    ck_assert_int_eq(rig.orders, 0);
    ck_assert_int_eq(state(), _i == 0 ? STATE_BACKING_OFF : STATE_YIELDING);
}
END_TEST

START_TEST(a_yield_outlasts_distress)
{
    settle();
    rig.actual_bytes -= 100 * MIB;
    run(2);
    observe_available(10 * MIB);
    ck_assert_int_eq(state(), STATE_DISTRESSED);
    run(10);
    ck_assert_int_eq(state(), STATE_YIELDING);
}
END_TEST

START_TEST(a_guest_that_stalls_above_its_ceiling_is_not_sent_there_again)
{
    rig.policy.ceiling_bytes = 1500 * MIB;
    rig.stuck = true;
    update();
    run(300);
    ck_assert_int_eq(rig.orders, 2);
    ck_assert_int_eq(rig.target_bytes, FULL);
}
END_TEST

START_TEST(a_small_guest_with_no_statistics_is_not_stranded)
{
    rig.actual_bytes = rig.target_bytes = FLOOR;
    rig.sample.freshness = _i == 0 ? SAMPLE_STALE : SAMPLE_FAILED;
    run(10);
    rig.sample.freshness = SAMPLE_STALE;
    run(20);
    ck_assert_int_eq(rig.target_bytes, FULL);
}
END_TEST

START_TEST(a_paused_guest_grows_but_does_not_shrink)
{
    int64_t size_bytes = settle();
    guest_hold(rig.guest, HOLD_PAUSED, rig.now_s);
    rig.need_bytes = 100 * MIB;
    run(100);
    ck_assert_int_eq(rig.target_bytes, size_bytes);
    rig.need_bytes = size_bytes - 100 * MIB;
    observe();
    ck_assert_int_gt(rig.target_bytes, size_bytes);
}
END_TEST

START_TEST(stopping_gives_back_what_the_budget_allows)
{
    settle();
    rig.host_policy.budget_bytes = _i == 0 ? UNKNOWN : 1500 * MIB;
    controller_set_policy(rig.controller, &rig.host_policy);
    controller_give_back(rig.controller, &roomy_host, DEPARTURE_CRASH, rig.now_s);
    obey();
    ck_assert_int_eq(rig.target_bytes, _i == 0 ? FULL : 1500 * MIB);
    ck_assert_int_eq(guest_save(rig.guest).target_bytes > 0, _i == 1);
}
END_TEST

START_TEST(stopping_just_after_a_hotplug_gives_back_too)
{
    settle();
    notify(EVENT_HOTPLUG);
    controller_give_back(rig.controller, &roomy_host, DEPARTURE_CRASH, rig.now_s);
    obey();
    ck_assert_int_eq(rig.target_bytes, FULL);
}
END_TEST

START_TEST(an_order_that_failed_is_sent_again)
{
    int64_t size_bytes = settle();
    guest_order_failed(rig.guest, rig.now_s);
    run(2);
    ck_assert_int_eq(rig.orders, 1);
    ck_assert_int_eq(rig.target_bytes, size_bytes);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, start, stop);
    tcase_add_test(tests, the_gate_keeps_every_target_within_bounds);
    tcase_add_test(tests, it_settles_above_the_floor_and_then_rests);
    tcase_add_test(tests, a_floor_at_the_ceiling_means_hands_off);
    tcase_add_test(tests, warm_up_holds_back_shrinks_but_not_growth);
    tcase_add_test(tests, an_old_sample_shrinks_nobody);
    tcase_add_test(tests, statistics_that_lag_the_balloon_are_read_on_the_safe_side);
    tcase_add_loop_test(
        tests, a_balloon_that_moves_during_a_sample_neither_feigns_a_burst_nor_hides_one, 0, 8);
    tcase_add_loop_test(tests, windows_holds_only_what_it_has_touched_unless_that_is_unknown, 0, 2);
    tcase_add_loop_test(tests, absurd_numbers_shrink_nobody, 0, 3);
    tcase_add_test(tests, a_silent_guest_gets_everything_though_its_balloon_is_stuck);
    tcase_add_test(tests, a_late_answer_in_a_burst_does_not_lengthen_the_watch);
    tcase_add_test(tests, low_memory_brings_relief_and_a_back_off);
    tcase_add_test(tests, swapping_brings_relief);
    tcase_add_test(tests, an_oom_kill_brings_relief);
    tcase_add_test(tests, allocation_stalls_bring_relief);
    tcase_add_test(tests, a_failed_hugetlb_allocation_brings_the_full_size);
    tcase_add_test(tests, a_hypervisor_that_does_not_answer_is_not_the_guests_distress);
    tcase_add_test(tests, an_old_target_that_pulls_a_booting_guest_down_is_replaced);
    tcase_add_test(tests, cache_that_came_with_a_migration_is_not_taken_for_hot);
    tcase_add_test(tests, a_guest_that_deflated_itself_is_not_squeezed_again);
    tcase_add_test(tests, a_stalled_inflation_is_withdrawn);
    tcase_add_test(tests, so_is_one_that_stalls_just_short_of_its_target);
    tcase_add_test(tests, a_failed_fit_shrinks_nobody);
    tcase_add_loop_test(tests, a_reboot_gives_everything_back_and_corrects_actual, 0, 3);
    tcase_add_test(tests, a_busy_guest_with_a_stale_actual_is_not_cut_down);
    tcase_add_test(tests, a_release_in_mid_boot_still_corrects_actual);
    tcase_add_test(tests, a_boot_ends_though_someone_else_took_the_balloon);
    tcase_add_loop_test(tests, a_neighbour_that_deflates_or_reboots_cannot_take_its_need, 0, 2);
    tcase_add_loop_test(tests, hotplug_and_migration_start_afresh, 0, 2);
    tcase_add_loop_test(tests, obstacles_mean_it_is_left_alone, OBSTACLE_NO_BALLOON,
                        OBSTACLE_CONFIG_LOCK + 1);
    tcase_add_test(tests, a_guest_that_is_no_longer_ours_gets_its_memory_back);
    tcase_add_loop_test(tests, it_does_not_fight_another_controller, 0, 2);
    tcase_add_loop_test(tests, a_back_off_and_a_yield_outlast_a_restart, 0, 2);
    tcase_add_test(tests, a_yield_outlasts_distress);
    tcase_add_test(tests, a_guest_that_stalls_above_its_ceiling_is_not_sent_there_again);
    tcase_add_loop_test(tests, a_small_guest_with_no_statistics_is_not_stranded, 0, 2);
    tcase_add_test(tests, a_paused_guest_grows_but_does_not_shrink);
    tcase_add_loop_test(tests, stopping_gives_back_what_the_budget_allows, 0, 2);
    tcase_add_test(tests, stopping_just_after_a_hotplug_gives_back_too);
    tcase_add_test(tests, an_order_that_failed_is_sent_again);
}
