#include "sim/link.h"

#include <math.h>

/* Measured under emulation: a refresh takes 3 ms, or 17 ms at p99, and costs QEMU 2.8 ms. The
 * sizes and statistics around it take 2.4 ms more. */
#define COMMANDS_S 0.0024
#define SLOW_REFRESH_CHANCE 0.05
#define SAMPLE_CPU_S 0.0052

#define GUEST_TIMEOUT_S 0.25
#define QEMU_TIMEOUT_S 2.0
#define CLOCK_POLL_S 0.005
#define DISK_PERIOD_S 0.9
#define QEMU_OWN_MIB 40.0

static double refresh_s(struct world *world, const struct sim_vm *vm)
{
    bool slow = by_chance(world, SLOW_REFRESH_CHANCE);
    return vm->slowness *
           (slow ? world_random(world, 0.004, 0.02) : world_random(world, 0.002, 0.004));
}

static void request_sample(struct world *world, struct sim_vm *vm)
{
    vm->samples++;
    vm->sampled_cpu_s = vm->machine.cpu_s;
    vm->sample.requested_s = world->now_s;
    vm->sample.actual_before_bytes = from_mib(vm->machine.actual_mib);
    vm->stage = AWAITING_GUEST;
    vm->due_s = world->now_s + (vm->frozen                      ? QEMU_TIMEOUT_S
                                : machine_answers(&vm->machine) ? refresh_s(world, vm)
                                                                : GUEST_TIMEOUT_S);
}

/* QEMU stamps statistics in whole seconds, so the same ones in the same second prove nothing. */
static void take_answer(struct world *world, struct sim_vm *vm)
{
    struct sample *sample = &vm->sample, before = *sample;
    sample->freshness = SAMPLE_STALE;
    if (machine_answers(&vm->machine)) {
        machine_statistics(&vm->machine, sample);
        bool proven = floor(world->now_s) > floor(vm->answered_s) ||
                      sample->available_bytes != before.available_bytes ||
                      sample->minor_faults != before.minor_faults;
        sample->freshness = proven ? SAMPLE_FRESH : SAMPLE_UNPROVEN;
        vm->answered_s = world->now_s;
        record_answer(&vm->record, &vm->machine, sample);
    }
    vm->stage = AWAITING_REPLY;
    vm->due_s = world->now_s + vm->slowness * COMMANDS_S;
}

static void deliver_sample(struct world *world, struct sim_vm *vm)
{
    struct sample sample = vm->sample;
    if (vm->frozen) {
        sample = blank_sample(SAMPLE_FAILED, vm->sample.requested_s);
    } else {
        vm->machine.cpu_s += SAMPLE_CPU_S;
        sample.actual_after_bytes = from_mib(vm->machine.actual_mib);
        sample.rss_bytes = from_mib(vm->machine.rss_mib + QEMU_OWN_MIB);
        if (world->now_s >= vm->disks_read_s + DISK_PERIOD_S) {
            sample.disk_read_bytes = from_mib(vm->machine.disk_read_mib);
            sample.disk_written_bytes = 0;
            vm->disks_read_s = world->now_s;
        }
    }
    sample.received_s = world->now_s;
    vm->stage = AT_REST;
    guest_observe(vm->guest, &sample);
}

/* The soonest that the watch can call for a sample. */
static double watch_due_s(const struct sim_vm *vm)
{
    const struct machine *machine = &vm->machine;
    struct watch watch = guest_watch(vm->guest);
    double cpu_left_s = watch.cpu_s - (machine->cpu_s - vm->sampled_cpu_s);
    double run_out_s = machine->now_s;
    if (cpu_left_s > 0)
        run_out_s += fmax(cpu_left_s / machine_cpu_rate(machine), CLOCK_POLL_S);
    return fmin(watch.latest_s, fmax(watch.earliest_s, run_out_s));
}

void link_follow(struct world *world, struct sim_vm *vm)
{
    struct order order;
    if (guest_take_order(vm->guest, &order)) {
        vm->orders++;
        check_order(world, vm, &order);
        if (vm->frozen)
            guest_order_failed(vm->guest, world->now_s);
        else
            machine_set_target(&vm->machine, to_mib(order.target_bytes));
    }
    if (vm->stage == AT_REST)
        vm->due_s = fmax(watch_due_s(vm), world->now_s);
}

void link_wake(struct world *world, struct sim_vm *vm)
{
    machine_advance(&vm->machine, world->now_s);
    if (vm->stage == AWAITING_GUEST)
        take_answer(world, vm);
    else if (vm->stage == AWAITING_REPLY)
        deliver_sample(world, vm);
    else if (watch_due_s(vm) <= world->now_s)
        request_sample(world, vm);
    link_follow(world, vm);
}

void link_announce(struct world *world, struct sim_vm *vm)
{
    if (vm->misses_events || vm->frozen)
        return;
    if (vm->facts.driver == DRIVER_ABSENT && machine_has_driver(&vm->machine)) {
        vm->facts.driver = DRIVER_BOUND;
        world_update(world, vm);
    }
    if (vm->announced_mib != vm->machine.actual_mib) {
        vm->announced_mib = vm->machine.actual_mib;
        world_notify(world, vm, EVENT_BALLOON_MOVED);
    }
}
