#include "sim/checker.h"

#include "sim/world.h"

#include <stdio.h>

#define OLDEST_SAMPLE_S 2.0
#define SHUTDOWN_S 120.0
#define LONGEST_STALL_S 10.0
#define LONGEST_SILENCE_S 60.0
#define MISSED_REBOOT_S 30.0
#define PAGE_MIB (1.0 / 256)

static void require(bool holds, struct world *world, const struct sim_vm *vm, const char *rule)
{
    if (holds || world->findings.count++ > 0)
        return;
    snprintf(world->findings.first, sizeof world->findings.first,
             "%s (at %.3f s: size %.0f, target %.0f, need %.0f of %.0f MiB, %s)", rule,
             world->now_s, vm->machine.size_mib, to_mib(vm->record.target_bytes),
             machine_need_mib(&vm->machine), vm->machine.build.maximum_mib,
             state_name(guest_report(vm->guest).state));
}

void record_answer(struct sim_vm *vm)
{
    struct record *record = &vm->record;
    /* With no event and no counter that fell, nothing shows that there was a reboot. */
    if (vm->misses_events && record->answered_s < record->reset_s &&
        vm->sample.minor_faults >= record->minor_faults &&
        vm->machine.target_mib == vm->machine.build.maximum_mib)
        record->reset_s = 0;
    record->minor_faults = vm->sample.minor_faults;
    record->need_mib = vm->answered_size_mib - to_mib(vm->sample.available_bytes);
    record->answered_s = vm->answered_s;
    if (record->first_answered_s < MAX(record->attached_s, record->reset_s))
        record->first_answered_s = vm->answered_s;
}

static int64_t room_bytes(const struct world *world)
{
    return world->host.available_bytes - world->policy.reserve_bytes;
}

/* Or would be, if the guests read twice as much again as they have cached, and this one has read.
 */
static bool is_running_out(const struct world *world, const struct machine *machine)
{
    double cache_mib = fmin(machine->disk_read_mib, machine->build.maximum_mib / 2);
    for (size_t i = 0; i < world->vms->len; i++)
        cache_mib += world_vm(world, i)->machine.cold_cache_mib;
    return world->policy.budget_bytes == UNKNOWN &&
           room_bytes(world) < world->policy.reserve_bytes + from_mib(2 * cache_mib);
}

static void check_shrink(struct world *world, const struct sim_vm *vm, int64_t target_bytes)
{
    const struct record *record = &vm->record;
    double now_s = world->now_s;
    double least_mib = record->need_mib + to_mib(vm->policy.min_headroom_bytes) - PAGE_MIB;
    bool hands_off =
        vm->policy.reclaim == RECLAIM_NEVER || vm->policy.floor_bytes >= vm->policy.ceiling_bytes;
    /* Nothing can know of a reset before the next sample, where events are missed. */
    bool reset_unseen = vm->misses_events && record->answered_s < record->reset_s;
    bool warm = record->first_answered_s >= MAX(record->attached_s, record->reset_s) &&
                now_s >= record->first_answered_s + vm->policy.warmup_s;

    require(!hands_off, world, vm, "shrunk a guest that is hands off");
    require(to_mib(target_bytes) >= least_mib, world, vm, "shrunk below need + min_headroom");
    require(now_s - record->answered_s <= OLDEST_SAMPLE_S + vm->facts.min_sample_gap_s, world, vm,
            "shrunk on an old sample");
    require(warm || reset_unseen || is_running_out(world, &vm->machine), world, vm,
            "shrunk before its warm-up ended");
    require(vm->facts.obstacle == OBSTACLE_NONE || vm->facts.obstacle == OBSTACLE_FIXED_MEMORY,
            world, vm, "shrunk despite an obstacle");
    require(record->powered_down_s < record->attached_s ||
                now_s > record->powered_down_s + SHUTDOWN_S,
            world, vm, "shrunk while it was stopping");
    require(!record->leaving, world, vm, "shrunk on the way out");
}

void check_order(struct world *world, struct sim_vm *vm, const struct order *order)
{
    const struct machine *machine = &vm->machine;
    int64_t target_bytes = order->target_bytes, before_bytes = vm->record.target_bytes;
    vm->record.target_bytes = target_bytes;
    if (target_bytes > before_bytes && to_mib(target_bytes) > machine->size_mib)
        vm->record.stalled_s = 0;
    require(target_bytes >= min_bytes(vm->policy.floor_bytes, vm->policy.ceiling_bytes), world, vm,
            "a target below the floor");
    require(target_bytes <= max_bytes(vm->policy.ceiling_bytes, vm->facts.configured_bytes), world,
            vm, "a target above the ceiling");

    /* One page less than everything corrects a stale `actual`, and takes nothing worth having. */
    bool nudges = to_mib(target_bytes) >= machine->build.maximum_mib - PAGE_MIB;
    if (!nudges && target_bytes < before_bytes && to_mib(target_bytes) < machine->target_mib)
        check_shrink(world, vm, target_bytes);
}

static double lasting_s(double so_far_s, bool holds, const struct world *world)
{
    return holds ? so_far_s + world->policy.interval_s : 0;
}

void check_tick(struct world *world, struct sim_vm *vm)
{
    const struct machine *machine = &vm->machine;
    struct record *record = &vm->record;
    bool reachable = !vm->frozen && vm->facts.obstacle == OBSTACLE_NONE;
    bool ballooned = from_mib(machine->target_mib + PAGE_MIB) < vm->policy.ceiling_bytes;
    bool answers = machine_answers(machine);

    bool stalled = answers && machine->size_mib > machine->target_mib + 8 &&
                   machine->size_mib - machine_need_mib(machine) < 8;
    record->stalled_s = lasting_s(record->stalled_s, reachable && stalled, world);
    require(record->stalled_s <= LONGEST_STALL_S, world, vm, "left a stalled inflation in force");

    bool has_room = !controller_budget(world->controller).shortage &&
                    room_bytes(world) > vm->policy.ceiling_bytes;
    bool neglected = !answers && ballooned && has_room;
    record->silent_s = lasting_s(record->silent_s, reachable && neglected, world);
    require(record->silent_s <= LONGEST_SILENCE_S, world, vm, "left a silent guest ballooned");

    double since_reset_s = world->now_s - record->reset_s;
    double allowed_s = vm->misses_events || world->host_is_overcommitted ? MISSED_REBOOT_S : 0;
    if (world->host_is_overcommitted)
        ballooned = from_mib(machine->target_mib) < vm->policy.ceiling_bytes / 2;
    require(!reachable || !ballooned || !has_room || since_reset_s < allowed_s ||
                since_reset_s > vm->policy.warmup_s,
            world, vm, "left an old target in force after a reboot");
}
