#include "control/demand.h"
#include "control/gate.h"
#include "demand_policy.h"
#include "suite.h"

#include <glib.h>
#include <math.h>

#define MODEL_COUNT (MODEL_KNN + 1)

/* A demand in closed loop with the gate. */
struct vm {
    struct vm_policy policy;
    struct demand *demand;
    struct demand_estimate estimate;
    int64_t size_bytes;
    int resizes;
    int shortfalls;
};

static struct vm start(struct vm_policy policy)
{
    struct vm vm = {
        .policy = policy, .demand = demand_new(&policy), .size_bytes = policy.ceiling_bytes};
    ck_assert_ptr_nonnull(vm.demand);
    return vm;
}

static void tick(struct vm *vm, int64_t need_mib)
{
    int64_t need_bytes = need_mib * MIB;
    vm->shortfalls += need_bytes > vm->size_bytes;
    vm->estimate =
        demand_tick(vm->demand, &(struct demand_input){
                                    .need_bytes = need_bytes,
                                    .least_headroom_bytes = vm->policy.min_headroom_bytes,
                                    .size_bytes = vm->size_bytes,
                                    .maximum_bytes = vm->policy.ceiling_bytes,
                                });
    struct situation now = {.policy = &vm->policy,
                            .facts = &(struct vm_facts){},
                            .reading = &(struct reading){.worst_need_bytes = need_bytes},
                            .balloon = &(struct balloon_position){.target_bytes = vm->size_bytes},
                            .permits = {.may_grow = true, .may_shrink = !vm->estimate.fit_failed},
                            .is_warm = true};
    int64_t size_bytes = gate_target_bytes(
        &now, &(struct proposal){PROPOSE_ROUTINE, vm->estimate.wish_bytes, REASON_NEED});
    vm->resizes += size_bytes != vm->size_bytes;
    vm->size_bytes = size_bytes;
}

static void stay(struct vm *vm, int64_t need_mib, int ticks)
{
    for (int i = 0; i < ticks; i++)
        tick(vm, need_mib);
}

static void wander(struct vm *vm, int need_mib, int spread_mib, int ticks)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int i = 0; i < ticks; i++)
        tick(vm, need_mib + g_rand_int_range(random, -spread_mib, spread_mib + 1));
}

START_TEST(a_new_idle_vm_keeps_only_the_least_headroom)
{
    struct vm vm = start(default_policy(_i ? 1536 : 65536));
    stay(&vm, 150, 60);
    ck_assert_int_eq(vm.estimate.headroom_bytes, 128 * MIB);
    demand_free(vm.demand);
}
END_TEST

START_TEST(the_barrier_holds_the_forecast_above_the_floor)
{
    struct vm vm = start(default_policy(2048));
    stay(&vm, 150, 60);
    ck_assert_int_gt(vm.estimate.forecast_bytes, 512 * MIB);
    ck_assert_int_lt(vm.estimate.forecast_bytes, 640 * MIB);
    ck_assert_int_le(llabs(vm.estimate.unbarred_bytes - (150 + 128) * MIB), KIB);
    ck_assert_int_eq(vm.estimate.wish_bytes, vm.estimate.forecast_bytes);
    demand_free(vm.demand);
}
END_TEST

START_TEST(a_flat_or_jittering_need_causes_no_resizes)
{
    static const int needs_mib[] = {150, 400, 480, 600, 1000, 6000};
    struct vm vm = start(default_policy(8192));
    wander(&vm, needs_mib[_i / 3], _i % 3 * 3, 120);
    vm.resizes = 0;
    wander(&vm, needs_mib[_i / 3], _i % 3 * 3, 3000);
    ck_assert_int_eq(vm.resizes, 0);
    demand_free(vm.demand);
}
END_TEST

START_TEST(a_vm_that_has_gone_quiet_never_grows_and_ends_at_the_least_headroom)
{
    struct vm vm = start(default_policy(2048 << _i));
    stay(&vm, 300, 100);
    stay(&vm, 1200, 100);
    for (int i = 0; i < 15000; i++) {
        int64_t before_bytes = vm.size_bytes;
        tick(&vm, 1200);
        if (vm.size_bytes > before_bytes)
            ck_abort_msg("grew at tick %d", i);
    }
    ck_assert_int_eq(vm.estimate.headroom_bytes, 128 * MIB);
    demand_free(vm.demand);
}
END_TEST

START_TEST(every_model_leads_a_ramp_and_lets_go_after_it)
{
    struct vm_policy policy = default_policy(2048);
    policy.forecast.model = _i;
    struct vm vm = start(policy);

    stay(&vm, 150, 100);
    for (int need_mib = 190; need_mib <= 1350; need_mib += 40) {
        tick(&vm, need_mib);
        ck_assert_int_ge(vm.size_bytes, (need_mib + 128) * MIB);
    }
    ck_assert_double_ge(vm.estimate.slope_bytes_per_tick, _i == MODEL_RANSAC ? -1 : MIB);
    stay(&vm, 150, 150);
    ck_assert_int_lt(vm.estimate.wish_bytes, 1000 * MIB);
    demand_free(vm.demand);
}
END_TEST

START_TEST(a_sustained_rise_is_forecast_but_a_step_is_not)
{
    struct vm vm = start(default_policy(16384));
    for (int i = 0; i < 80; i++) {
        vm.size_bytes = 16 * GIB;
        tick(&vm, 1000 + 50 * i);
    }
    ck_assert_double_eq_tol(vm.estimate.slope_bytes_per_tick, 50.0 * MIB, KIB);
    ck_assert_int_le(llabs(vm.estimate.forecast_bytes - vm.estimate.headroom_bytes - 5000 * MIB),
                     17 * MIB);

    for (int i = 0; i < 60; i++) {
        tick(&vm, 9000);
        ck_assert_int_le(vm.estimate.forecast_bytes - vm.estimate.headroom_bytes,
                         (i == 0 ? 9066 : 9016) * MIB);
    }
    demand_free(vm.demand);
}
END_TEST

START_TEST(a_periodic_spike_is_met_in_time_and_not_paid_for_in_between)
{
    static const int periods[] = {97, 180, 411};
    struct vm vm = start(default_policy(8192));

    for (int cycle = 0; cycle < 12; cycle++) {
        if (cycle == 6)
            vm.shortfalls = 0;
        wander(&vm, 1000, 40, periods[_i] * 2 / 3);
        if (cycle >= 6)
            ck_assert_int_lt(vm.size_bytes, 3000 * MIB);
        stay(&vm, 1000, periods[_i] - periods[_i] * 2 / 3 - 1);
        tick(&vm, 3000);
    }
    ck_assert_int_eq(vm.shortfalls, 0);
    demand_free(vm.demand);
}
END_TEST

START_TEST(a_restless_vm_earns_more_headroom_whichever_model_judges_it)
{
    struct vm_policy policy = default_policy(8192);
    policy.forecast.model =
        _i < 3 ? (int[]){MODEL_BARRIER, MODEL_GAUSSIAN_NB, MODEL_KNN}[_i] : MODEL_LOGISTIC;
    policy.forecast.solver = _i < 3 ? SOLVER_NEWTON : _i - 3;
    struct vm quiet = start(policy);
    struct vm restless = start(policy);

    wander(&quiet, 2000, 20, 400);
    wander(&restless, 2000, 600, 400);
    ck_assert_int_lt(quiet.size_bytes, 2500 * MIB);
    ck_assert_int_gt(restless.size_bytes, 2600 * MIB);
    ck_assert_int_le(restless.shortfalls, 4);
    demand_free(quiet.demand);
    demand_free(restless.demand);
}
END_TEST

START_TEST(more_risk_means_less_headroom)
{
    int64_t previous_bytes = INT64_MAX;
    for (int doublings = -2; doublings <= 2; doublings++) {
        struct vm_policy policy = default_policy(8192);
        policy.forecast.risk = ldexp(1, doublings);
        struct vm vm = start(policy);
        wander(&vm, 2000, 400, 300);
        ck_assert_int_lt(vm.estimate.learned_headroom_bytes, previous_bytes);
        previous_bytes = vm.estimate.learned_headroom_bytes;
        demand_free(vm.demand);
    }
}
END_TEST

START_TEST(a_failed_fit_is_reported_and_wishes_for_need_and_headroom)
{
    struct vm_policy policy = default_policy(2048);
    policy.forecast.alpha = NAN;
    struct vm vm = start(policy);

    stay(&vm, 700, 3);
    ck_assert(vm.estimate.fit_failed);
    ck_assert_int_eq(vm.estimate.wish_bytes, (700 + 128) * MIB);
    demand_free(vm.demand);
}
END_TEST

START_TEST(the_window_keeps_the_newest_needs_across_a_new_policy)
{
    struct vm vm = start(default_policy(2048));
    int64_t needs_bytes[100];
    for (int i = 1; i <= 70; i++)
        tick(&vm, i);
    ck_assert_uint_eq(demand_window(vm.demand, needs_bytes, 100), 60);
    ck_assert_int_eq(needs_bytes[0], 11 * MIB);
    ck_assert_uint_eq(demand_window(vm.demand, needs_bytes, 2), 2);
    ck_assert_int_eq(needs_bytes[1], 70 * MIB);

    vm.policy.forecast.window_ticks = 5;
    ck_assert_int_eq(demand_set_policy(vm.demand, &vm.policy), 0);
    ck_assert_uint_eq(demand_window(vm.demand, needs_bytes, 100), 5);
    ck_assert_int_eq(needs_bytes[0], 66 * MIB);

    demand_forget_window(vm.demand);
    ck_assert_uint_eq(demand_window(vm.demand, needs_bytes, 100), 0);
    demand_free(vm.demand);
}
END_TEST

START_TEST(reloading_the_same_policy_changes_nothing)
{
    struct vm_policy policy = default_policy(8192);
    policy.forecast.model = _i ? MODEL_KNN : MODEL_BARRIER;
    struct vm vms[] = {start(policy), start(policy)};

    for (int i = 0; i < 2; i++) {
        wander(&vms[i], 2000, 500, 200);
        if (i == 1)
            ck_assert_int_eq(demand_set_policy(vms[i].demand, &policy), 0);
        wander(&vms[i], 2000, 500, 5);
        demand_free(vms[i].demand);
    }
    ck_assert_int_eq(vms[0].estimate.wish_bytes, vms[1].estimate.wish_bytes);
}
END_TEST

START_TEST(the_step_over_a_reboot_is_not_learned_as_a_rise)
{
    struct vm rebooted = start(default_policy(8192));
    struct vm jumped = start(default_policy(8192));
    stay(&rebooted, 500, 50);
    stay(&jumped, 500, 50);
    demand_forget_window(rebooted.demand);
    tick(&rebooted, 3000);
    tick(&jumped, 3000);
    ck_assert_int_lt(rebooted.estimate.headroom_bytes, jumped.estimate.headroom_bytes);
    demand_free(rebooted.demand);
    demand_free(jumped.demand);
}
END_TEST

START_TEST(what_was_learned_is_restored_unless_it_is_damaged)
{
    static const float damage[] = {0, NAN, INFINITY, -0.5F, 2};
    struct vm taught = start(default_policy(8192));
    struct vm heir = start(default_policy(8192));
    g_autofree float *memory = g_new(float, demand_memory_length());
    wander(&taught, 2000, 600, 500);
    demand_save(taught.demand, memory);
    if (_i > 0)
        memory[demand_memory_length() - 1] = damage[_i];

    demand_restore(heir.demand, memory);
    tick(&heir, 1500);
    if (_i > 0)
        ck_assert_int_eq(heir.estimate.learned_headroom_bytes, 0);
    else
        ck_assert_int_gt(heir.estimate.learned_headroom_bytes, 600 * MIB);
    demand_free(taught.demand);
    demand_free(heir.demand);
}
END_TEST

/* State files hold these numbers by their place. */
START_TEST(the_memory_keeps_its_layout)
{
    enum {
        NEWEST_NEED = 0,
        AGE = 18,
        RISE_FROM_LEVEL = 22,
        TALLEST_SPIKE = 157,
        LENGTH = 182
    };
    struct vm vm = start(default_policy(8192));
    float memory[LENGTH];
    ck_assert_uint_eq(demand_memory_length(), LENGTH);
    tick(&vm, 1024);
    tick(&vm, 4096);
    demand_save(vm.demand, memory);

    ck_assert_float_eq(memory[NEWEST_NEED], 0.5F);
    ck_assert_float_eq(memory[AGE], 2.0F / 1024);
    ck_assert_float_eq(memory[RISE_FROM_LEVEL + 29], 0.375F);
    ck_assert_float_eq_tol(memory[TALLEST_SPIKE], 0.1875F, 1e-6F);
    demand_free(vm.demand);
}
END_TEST

static int64_t any_size(GRand *random)
{
    static const int64_t absurd[] = {INT64_MIN, -1, 0, 1, LARGEST_SIZE_BYTES, INT64_MAX};
    if (g_rand_int_range(random, 0, 10) == 0)
        return absurd[g_rand_int_range(random, 0, G_N_ELEMENTS(absurd))];
    return (int64_t)exp2(g_rand_double_range(random, 20, 36));
}

static struct vm_policy any_policy(GRand *random, enum forecast_model model)
{
    struct vm_policy policy = default_policy(8192);
    policy.forecast.model = model;
    policy.forecast.window_ticks = g_rand_int_range(random, 2, 40);
    policy.forecast.weighting = g_rand_int_range(random, 0, WEIGHTING_UNIFORM + 1);
    policy.forecast.kernel = g_rand_int_range(random, 0, KERNEL_INVERSE_BARRIER + 1);
    policy.forecast.degree = g_rand_int_range(random, 1, 4);
    policy.forecast.l1_ratio = g_rand_int_range(random, 0, 2) * 0.25;
    policy.forecast.repulsion_ratio = g_rand_int_range(random, 0, 4) * 0.25;
    policy.forecast.risk = exp2(g_rand_double_range(random, -6, 6));
    return policy;
}

static bool is_sound(const struct demand_estimate *estimate, const struct demand_input *input)
{
    int64_t need_bytes = clamp_bytes(input->need_bytes, 0, LARGEST_SIZE_BYTES);
    int64_t least_bytes = clamp_bytes(input->least_headroom_bytes, 0, LARGEST_SIZE_BYTES);

    return estimate->headroom_bytes == max_bytes(least_bytes, estimate->learned_headroom_bytes) &&
           estimate->wish_bytes ==
               max_bytes(estimate->forecast_bytes, need_bytes + estimate->headroom_bytes) &&
           estimate->wish_bytes <= 2 * LARGEST_SIZE_BYTES &&
           estimate->learned_headroom_bytes >= 0 && isfinite(estimate->slope_bytes_per_tick);
}

START_TEST(any_input_gives_a_sound_estimate_and_a_memory_that_restores)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    g_autofree float *memory = g_new(float, demand_memory_length());
    struct vm vm = start(default_policy(8192));

    for (int i = 0; i < 1500; i++) {
        if (i % 100 == 0) {
            vm.policy = any_policy(random, _i);
            ck_assert_int_eq(demand_set_policy(vm.demand, &vm.policy), 0);
        }
        struct demand_input input = {any_size(random), any_size(random), any_size(random),
                                     any_size(random)};
        struct demand_estimate estimate = demand_tick(vm.demand, &input);
        if (!is_sound(&estimate, &input))
            ck_abort_msg("unsound estimate at tick %d", i);
        demand_save(vm.demand, memory);
        for (size_t n = 0; n < demand_memory_length(); n++)
            if (!(memory[n] >= 0 && memory[n] <= 1))
                ck_abort_msg("number %zu of the memory is %g at tick %d", n, memory[n], i);
    }
    demand_free(vm.demand);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_new_idle_vm_keeps_only_the_least_headroom, 0, 2);
    tcase_add_test(tests, the_barrier_holds_the_forecast_above_the_floor);
    tcase_add_loop_test(tests, a_flat_or_jittering_need_causes_no_resizes, 0, 18);
    tcase_add_loop_test(tests, a_vm_that_has_gone_quiet_never_grows_and_ends_at_the_least_headroom,
                        0, 4);
    tcase_add_loop_test(tests, every_model_leads_a_ramp_and_lets_go_after_it, 0, MODEL_COUNT);
    tcase_add_test(tests, a_sustained_rise_is_forecast_but_a_step_is_not);
    tcase_add_loop_test(tests, a_periodic_spike_is_met_in_time_and_not_paid_for_in_between, 0, 3);
    tcase_add_loop_test(tests, a_restless_vm_earns_more_headroom_whichever_model_judges_it, 0,
                        3 + SOLVER_IAG + 1);
    tcase_add_test(tests, more_risk_means_less_headroom);
    tcase_add_test(tests, a_failed_fit_is_reported_and_wishes_for_need_and_headroom);
    tcase_add_test(tests, the_window_keeps_the_newest_needs_across_a_new_policy);
    tcase_add_loop_test(tests, reloading_the_same_policy_changes_nothing, 0, 2);
    tcase_add_test(tests, the_step_over_a_reboot_is_not_learned_as_a_rise);
    tcase_add_loop_test(tests, what_was_learned_is_restored_unless_it_is_damaged, 0, 5);
    tcase_add_test(tests, the_memory_keeps_its_layout);
    tcase_add_loop_test(tests, any_input_gives_a_sound_estimate_and_a_memory_that_restores, 0,
                        MODEL_COUNT);
}
