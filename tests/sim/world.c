#include "sim/world.h"

#include "bench/clock.h"
#include "config/config.h"
#include "sim/link.h"

#include <math.h>
#include <stdio.h>

#define START_UNIX_S 1767225600.0
#define START_S 1000.0
#define RECOVERY_S 20.0 /* for balloons to move, once needs fit again */

static struct config *shipped_defaults(void)
{
    static struct config *config;
    if (!config)
        config = config_load("/dev/null", nullptr, nullptr);
    return config;
}

struct world *world_new(unsigned seed, double total_mib, double budget_mib)
{
    struct world *world = g_new(struct world, 1);
    *world = (struct world){.now_s = START_S,
                            .random = g_rand_new_with_seed(seed),
                            .vms = g_ptr_array_new(),
                            .waking = g_ptr_array_new(),
                            .policy = config_host_policy(shipped_defaults(), from_mib(total_mib)),
                            .traces = g_getenv("SIM_TRACE") != nullptr,
                            .total_mib = total_mib};
    if (budget_mib > 0)
        world->policy.budget_bytes = from_mib(budget_mib);
    if (world->traces)
        setlinebuf(stdout);
    world->controller = controller_new(&world->policy);
    world->tick_s = START_S + world_random(world, 0, world->policy.interval_s);
    return world;
}

void world_free(struct world *world)
{
    while (world->vms->len > 0)
        world_remove(world, world_vm(world, world->vms->len - 1));
    controller_free(world->controller);
    g_ptr_array_unref(world->vms);
    g_ptr_array_unref(world->waking);
    g_rand_free(world->random);
    g_free(world->rule_data);
    g_free(world);
}

static void attach(struct world *world, struct sim_vm *vm)
{
    vm->guest = guest_new(world->controller, &vm->policy, &vm->facts, world->now_s);
    vm->stage = AT_REST;
    vm->detailed_s = 0;
    vm->record.target_bytes = from_mib(vm->machine.actual_mib); /* QEMU does not tell its target. */
}

struct sim_vm *world_add(struct world *world, struct build build, enum reclaim_mode reclaim,
                         double floor_mib)
{
    int64_t bytes = from_mib(build.maximum_mib);
    struct config_subject subject = {
        .name = "vm", .configured_bytes = bytes, .maximum_bytes = bytes};
    struct sim_vm *vm = g_new(struct sim_vm, 1);
    *vm = (struct sim_vm){
        .machine = machine_new(&build, world->now_s),
        .policy = config_resolve(shipped_defaults(), &subject, nullptr).policy,
        .facts = {.configured_bytes = bytes,
                  .maximum_bytes = bytes,
                  .driver = DRIVER_BOUND,
                  .system = build.system,
                  .has_free_page_reporting = build.free_page_reporting,
                  .deflate_on_oom_offered = build.deflate_on_oom,
                  .deflate_on_oom = build.deflate_on_oom,
                  .cpu_clock_readable = true},
        .slowness = 1,
        .sample = blank_sample(SAMPLE_STALE, world->now_s),
        .announced_mib = build.maximum_mib,
    };
    vm->policy.reclaim = reclaim;
    if (floor_mib > 0)
        vm->policy.floor_bytes = from_mib(floor_mib);
    vm->record.attached_s = world->now_s;
    attach(world, vm);
    g_ptr_array_add(world->vms, vm);
    return vm;
}

void world_remove(struct world *world, struct sim_vm *vm)
{
    guint last = world->vms->len - 1;
    if (world_vm(world, last) == vm)
        g_ptr_array_remove_index(world->vms, last);
    else
        g_ptr_array_remove(world->vms, vm);
    world->removed_oom_kills += vm->machine.oom_kills;
    guest_free(vm->guest);
    g_free(vm->rule_data);
    g_free(vm);
}

void world_update(struct world *world, struct sim_vm *vm)
{
    guest_update(vm->guest, &vm->policy, &vm->facts, world->now_s);
    link_follow(world, vm);
}

void world_notify(struct world *world, struct sim_vm *vm, enum vm_event event)
{
    if (event == EVENT_POWERDOWN)
        vm->record.powered_down_s = world->now_s;
    guest_notify(vm->guest, event, world->now_s);
    link_follow(world, vm);
}

void world_reboot(struct world *world, struct sim_vm *vm)
{
    machine_reset(&vm->machine);
    vm->record.reset_s = world->now_s;
    vm->record.powered_down_s = 0;
    if (vm->misses_events)
        return;
    world_notify(world, vm, EVENT_RESET); /* One reset emits two events. */
    world_notify(world, vm, EVENT_RESET);
    if (vm->facts.driver == DRIVER_BOUND) {
        vm->facts.driver = DRIVER_ABSENT;
        world_update(world, vm);
    }
}

void world_pause(struct world *world, struct sim_vm *vm, bool paused)
{
    vm->machine.fault = paused ? FAULT_PAUSED : FAULT_NONE;
    vm->facts.obstacle = paused ? OBSTACLE_PAUSED : OBSTACLE_NONE;
    world_update(world, vm);
}

struct host_reading world_host(const struct world *world)
{
    double available_mib = world->total_mib - world->host_use_mib;
    for (size_t i = 0; i < world->vms->len; i++) {
        const struct machine *machine = &world_vm(world, i)->machine;
        available_mib -= world->charges_sizes ? machine->size_mib : machine->rss_mib;
    }
    return (struct host_reading){.total_bytes = from_mib(world->total_mib),
                                 .available_bytes = from_mib(fmax(available_mib, 0))};
}

double world_actual_mib(const struct world *world)
{
    double sum_mib = 0;
    for (size_t i = 0; i < world->vms->len; i++)
        sum_mib += world_vm(world, i)->machine.actual_mib;
    return sum_mib;
}

int world_oom_kills(const struct world *world)
{
    int kills = world->removed_oom_kills;
    for (size_t i = 0; i < world->vms->len; i++)
        kills += world_vm(world, i)->machine.oom_kills;
    return kills;
}

static void advance_all(struct world *world, double until_s)
{
    world->now_s = until_s;
    for (size_t i = 0; i < world->vms->len; i++)
        machine_advance(&world_vm(world, i)->machine, until_s);
}

/* `waking` is a binary heap, with the soonest first. */
static void sift_down(GPtrArray *waking, guint index)
{
    struct sim_vm **vms = (struct sim_vm **)waking->pdata;
    for (guint child; (child = 2 * index + 1) < waking->len; index = child) {
        child += child + 1 < waking->len && vms[child + 1]->due_s < vms[child]->due_s;
        struct sim_vm *parent = vms[index];
        if (parent->due_s <= vms[child]->due_s)
            return;
        vms[index] = vms[child];
        vms[child] = parent;
    }
}

/* Between ticks a VM's next event depends on that VM alone, and most VMs have none. */
static void wake_vms(struct world *world, double until_s)
{
    GPtrArray *waking = world->waking;
    for (size_t i = 0; i < world->vms->len; i++) {
        struct sim_vm *vm = world_vm(world, i);
        link_follow(world, vm);
        if (vm->due_s < until_s)
            g_ptr_array_add(waking, vm);
    }
    for (guint parents = waking->len / 2; parents > 0; parents--)
        sift_down(waking, parents - 1);

    while (waking->len > 0) {
        struct sim_vm *vm = waking->pdata[0];
        world->now_s = fmax(world->now_s, vm->due_s);
        link_wake(world, vm);
        if (vm->due_s >= until_s)
            g_ptr_array_remove_index_fast(waking, 0);
        sift_down(waking, 0);
    }
}

static void tick_controller(struct world *world, const struct host_reading *host)
{
    if (world->times_ticks)
        world->tick_cpu_s -= clock_seconds(CLOCK_THREAD_CPUTIME_ID);
    controller_tick(world->controller, host, world->now_s);
    if (world->times_ticks)
        world->tick_cpu_s += clock_seconds(CLOCK_THREAD_CPUTIME_ID);
}

/* What no controller could free: all of a guest that is at fault, and of the
 * others their floor, or their need with a burst reserve. */
static double indispensable_mib(const struct sim_vm *vm)
{
    const struct machine *machine = &vm->machine;
    if (machine->fault != FAULT_NONE || vm->frozen || !machine_has_driver(machine) ||
        vm->record.powered_down_s > 0)
        return machine->rss_mib;
    double reserve_mib =
        machine->build.deflate_on_oom ? 0 : to_mib(vm->policy.burst_bytes_per_s) * 0.06;
    double least_mib =
        machine_need_mib(machine) + fmax(to_mib(vm->policy.min_headroom_bytes), reserve_mib);
    return fmin(fmax(least_mib, to_mib(vm->policy.floor_bytes)), machine->rss_mib);
}

static bool have_needs_fitted(const struct world *world)
{
    return world->now_s > world->needs_exceeded_s + RECOVERY_S;
}

static void count_oom_kills(struct world *world)
{
    int kills = world_oom_kills(world);
    if (have_needs_fitted(world))
        world->avoidable_oom_kills += kills - world->ticked_oom_kills;
    world->ticked_oom_kills = kills;
}

/* It is started again at once, with nothing touched. */
static void kill_largest_vm(struct world *world)
{
    struct sim_vm *largest = nullptr;
    for (size_t i = 0; i < world->vms->len; i++) {
        struct sim_vm *vm = world_vm(world, i);
        if (world->traces && !world->rule)
            printf("VM %p is %s, with RSS %.0f of which %.0f is indispensable\n", (void *)vm,
                   state_name(guest_report(vm->guest).state), vm->machine.rss_mib,
                   indispensable_mib(vm));
        if (!largest || vm->machine.rss_mib > largest->machine.rss_mib)
            largest = vm;
    }
    if (!largest)
        return;
    world->host_kills++;
    world->avoidable_host_kills += have_needs_fitted(world);
    if (world->traces)
        printf("%.2f s: the host kills a VM; needs last exceeded it at %.0f s\n", world->now_s,
               world->needs_exceeded_s);
    largest->machine.rss_mib = 0;
    if (world->rule)
        machine_reset(&largest->machine);
    else
        world_reboot(world, largest);
}

static void tick_host(struct world *world)
{
    double ceilings_mib = 0;
    double needed_mib = world->host_use_mib + to_mib(world->policy.reserve_bytes);
    for (size_t i = 0; i < world->vms->len; i++) {
        ceilings_mib += world_vm(world, i)->machine.build.maximum_mib;
        needed_mib += indispensable_mib(world_vm(world, i));
    }
    if (needed_mib > world->total_mib)
        world->needs_exceeded_s = world->now_s;
    world->host_is_overcommitted =
        ceilings_mib > world->total_mib - world->host_use_mib - to_mib(world->policy.reserve_bytes);
    world->host = world_host(world);
    world->host.unix_s = START_UNIX_S + world->wall_offset_s + world->now_s;
    if (world->host.available_bytes == 0 && !world->charges_sizes)
        kill_largest_vm(world);
    if (world->host_use_goal_mib > 0)
        world->host_use_mib = fmin(world->host_use_goal_mib,
                                   world->host_use_mib + HOST_USE_RATE * world->policy.interval_s);
}

static void tick(struct world *world)
{
    tick_host(world);
    count_oom_kills(world);
    world->ticks++;
    world->ticks_over_budget += world->policy.budget_bytes != UNKNOWN &&
                                world_actual_mib(world) > to_mib(world->policy.budget_bytes);
    world->tick_s += world->policy.interval_s;
    if (world->rule)
        world->rule(world);
    else
        tick_controller(world, &world->host);

    for (size_t i = 0; i < world->vms->len; i++) {
        struct sim_vm *vm = world_vm(world, i);
        vm->size_mib_s += vm->machine.size_mib * world->policy.interval_s;
        if (world->rule)
            continue;
        vm->machine.read_limit_rate = to_mib(guest_report(vm->guest).read_limit_bytes_per_s);
        link_announce(world, vm);
        check_tick(world, vm);
    }
}

void world_run(struct world *world, double seconds)
{
    double end_s = world->now_s + seconds;
    for (;;) {
        double until_s = fmin(world->tick_s, end_s);
        if (!world->rule)
            wake_vms(world, until_s);
        advance_all(world, until_s);
        if (until_s == end_s)
            return;
        tick(world);
    }
}

void world_save_state(struct world *world)
{
    for (size_t i = 0; i < world->vms->len; i++)
        world_vm(world, i)->saved = guest_save(world_vm(world, i)->guest);
}

void world_start_daemon(struct world *world, double down_s)
{
    if (world->traces)
        printf("%.2f s: the daemon is away for %.2f s\n", world->now_s, down_s);
    controller_free(world->controller);
    advance_all(world, world->now_s + down_s);
    world->tick_s = world->now_s + world->policy.interval_s;
    world->controller = controller_new(&world->policy);
    for (size_t i = 0; i < world->vms->len; i++) {
        struct sim_vm *vm = world_vm(world, i);
        vm->record.powered_down_s = 0;
        vm->record.leaving = false;
        attach(world, vm);
        guest_restore(vm->guest, &vm->saved);
    }
}

void world_restart_daemon(struct world *world, double down_s)
{
    world_save_state(world);
    world_start_daemon(world, down_s);
}

void world_stop_daemon(struct world *world, enum departure departure)
{
    struct host_reading host = world_host(world);
    controller_give_back(world->controller, &host, departure, world->now_s);
    world_save_state(world);
    for (size_t i = 0; i < world->vms->len; i++) {
        world_vm(world, i)->record.leaving = true;
        link_follow(world, world_vm(world, i));
    }
}
