#include "sim/link.h"

#include <math.h>
#include <stdio.h>

/* Measured under emulation: a refresh takes 3 ms, or 17 ms at p99, and costs QEMU 2.8 ms. The
 * sizes and statistics around it take 2.4 ms more. */
#define COMMANDS_S 0.0024
#define SLOW_REFRESH_CHANCE 0.05
#define SAMPLE_CPU_S 0.0052

#define UNPROVEN_AFTER_S 0.025
#define GUEST_TIMEOUT_S 0.4
#define QEMU_TIMEOUT_S 2.0
#define CLOCK_POLL_S 0.005
#define DETAIL_PERIOD_S 0.8
#define QEMU_OWN_MIB 40.0

static double refresh_s(struct world *world, const struct sim_vm *vm)
{
    bool slow = by_chance(world, SLOW_REFRESH_CHANCE);
    return vm->slowness *
           (slow ? world_random(world, 0.004, 0.02) : world_random(world, 0.002, 0.004));
}

/* QEMU stamps statistics in whole seconds, so within the second of the last answer no change may
 * mean no news, and the daemon soon gives up waiting. */
static bool answer_may_not_show(const struct sim_vm *vm)
{
    return floor(vm->sample.requested_s) <= floor(vm->answered_s);
}

static double patience_s(const struct sim_vm *vm)
{
    return answer_may_not_show(vm) ? UNPROVEN_AFTER_S : GUEST_TIMEOUT_S;
}

static void request_sample(struct world *world, struct sim_vm *vm)
{
    vm->samples++;
    vm->sampled_cpu_s = vm->machine.cpu_s;
    vm->sample.requested_s = world->now_s;
    vm->sample.actual_before_bytes = from_mib(vm->machine.actual_mib);
    double answer_s = machine_answers(&vm->machine) ? refresh_s(world, vm) : INFINITY;
    vm->stage = answer_s <= patience_s(vm) ? AWAITING_GUEST : AWAITING_IN_VAIN;
    vm->due_s = world->now_s + (vm->frozen ? QEMU_TIMEOUT_S : fmin(answer_s, patience_s(vm)));
}

static void read_statistics(struct world *world, struct sim_vm *vm)
{
    struct sample *sample = &vm->sample, before = *sample;
    sample->freshness = answer_may_not_show(vm) ? SAMPLE_UNPROVEN : SAMPLE_STALE;
    if (vm->stage == AWAITING_GUEST && machine_answers(&vm->machine)) {
        machine_statistics(&vm->machine, sample);
        if (!answer_may_not_show(vm) || sample->available_bytes != before.available_bytes ||
            sample->minor_faults != before.minor_faults)
            sample->freshness = SAMPLE_FRESH;
        vm->answered_s = world->now_s;
        vm->answered_size_mib = vm->machine.size_mib;
    }
    vm->stage = AWAITING_REPLY;
    vm->due_s = world->now_s + vm->slowness * COMMANDS_S;
    if (sample->freshness == SAMPLE_UNPROVEN)
        vm->due_s = fmax(vm->due_s, sample->requested_s + UNPROVEN_AFTER_S);
}

static void deliver_sample(struct world *world, struct sim_vm *vm)
{
    struct sample sample = vm->sample;
    if (vm->frozen) {
        sample = blank_sample(SAMPLE_FAILED, vm->sample.requested_s);
    } else {
        vm->machine.cpu_s += SAMPLE_CPU_S + vm->extra_sample_cpu_s;
        sample.actual_after_bytes = from_mib(vm->machine.actual_mib);
        sample.cpu_us = (int64_t)(vm->machine.cpu_s * 1e6);
        if (sample.requested_s >= vm->detailed_s + DETAIL_PERIOD_S) {
            sample.rss_bytes = from_mib(vm->machine.rss_mib + QEMU_OWN_MIB);
            sample.disk_read_bytes = from_mib(vm->machine.disk_read_mib);
            sample.disk_read_requests = (int64_t)vm->machine.disk_read_requests;
            sample.disk_written_bytes = 0;
            vm->detailed_s = sample.requested_s;
        }
    }
    sample.received_s = world->now_s;
    vm->stage = AT_REST;
    if (sample.freshness == SAMPLE_FRESH)
        record_answer(vm);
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
        if (world->traces)
            printf("%.2f s: VM %p, %.0f -> %.0f MiB (%s; need %.0f, RSS %.0f, host has %.0f)\n",
                   world->now_s, (void *)vm, to_mib(order.from_bytes), to_mib(order.target_bytes),
                   reason_name(order.reason), machine_need_mib(&vm->machine), vm->machine.rss_mib,
                   to_mib(world->host.available_bytes));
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
    if (vm->stage == AWAITING_GUEST || vm->stage == AWAITING_IN_VAIN)
        read_statistics(world, vm);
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
