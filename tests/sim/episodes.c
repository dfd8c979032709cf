/* The soak: loads and faults that come and go at random. */
#include "sim/scenarios.h"

#include <stdio.h>

static struct sim_vm *add_soaked_guest(struct world *world)
{
    struct sim_vm *vm =
        add_random_guest(world, by_chance(world, 0.5) ? RECLAIM_ALWAYS : RECLAIM_AUTO);
    vm->machine.build.swap_mib = by_chance(world, 0.2) ? 1024 : 0;
    vm->machine.load.busy_cpus = vm->machine.load.reread_rate = 0;
    vm->slowness = random_scale(world, 0.3, 3);
    if (by_chance(world, 0.2)) {
        vm->misses_events = true;
        vm->facts.driver = DRIVER_UNKNOWN;
        vm->facts.min_sample_gap_s = 0.25;
        world_update(world, vm);
    }
    return vm;
}

static void start_load(struct world *world, struct machine *machine)
{
    struct load *load = &machine->load;
    double mib = world_random(world, 0, 0.5) * largest_job_mib(machine);
    load->allocate_rate = random_scale(world, 10, machine->build.deflate_rate);
    switch (g_rand_int_range(world->random, 0, 8)) {
    case 0:
        load->tmpfs_mib = mib;
        break;
    case 1:
        load->hot_mib = mib;
        load->reread_rate = random_scale(world, 5, 500);
        break;
    case 2:
        load->stream_rate = random_scale(world, 1, 100);
        break;
    case 3:
        load->busy_cpus = random_scale(world, 0.02, 4);
        break;
    default:
        load->job_mib = 2 * mib;
    }
}

static void start_fault(struct world *world, struct sim_vm *vm)
{
    static const enum fault faults[] = {FAULT_NO_STATISTICS, FAULT_PANIC, FAULT_HANGS_ON_OOM,
                                        FAULT_SLOW_DEFLATION, FAULT_CLAIMS_NO_MEMORY};
    size_t choice = (size_t)g_rand_int_range(world->random, 0, G_N_ELEMENTS(faults) + 6);
    if (choice < G_N_ELEMENTS(faults)) {
        vm->machine.fault = faults[choice];
        return;
    }
    switch (choice - G_N_ELEMENTS(faults)) {
    case 0:
        world_pause(world, vm, true);
        break;
    case 1:
        vm->frozen = true;
        vm->machine.fault = FAULT_PAUSED;
        break;
    case 2:
        world_notify(world, vm, EVENT_POWERDOWN);
        break;
    case 3: /* Someone else gives it all its memory. */
        machine_set_target(&vm->machine, vm->machine.build.maximum_mib);
        break;
    default:
        world_reboot(world, vm);
    }
}

static void end_episode(struct world *world, struct sim_vm *vm)
{
    struct machine *machine = &vm->machine;
    machine->load = (struct load){.resident_mib = machine->load.resident_mib,
                                  .allocate_rate = machine->load.allocate_rate};
    if (machine->fault == FAULT_PANIC || vm->record.powered_down_s > 0)
        world_reboot(world, vm);
    if (vm->facts.obstacle == OBSTACLE_PAUSED)
        world_pause(world, vm, false);
    if (vm->frozen)
        world_notify(world, vm, EVENT_CONTACT_GAP);
    vm->frozen = false;
    machine->fault = FAULT_NONE;
}

static void print_kill(FILE *log, const struct world *world, const struct sim_vm *vm,
                       double restarted_s)
{
    const struct machine *machine = &vm->machine;
    fprintf(log,
            "day %.2f: OOM kill in a load of %.0f MiB/s (balloon %.0f MiB/s, fault %d); "
            "daemon restarted %.0f s before; needs %s the host\n",
            world->now_s / 86400, machine->load.allocate_rate, machine->build.deflate_rate,
            machine->fault, world->now_s - restarted_s,
            controller_budget(world->controller).needs_exceed_capacity ? "exceed" : "fit");
}

/* Runs for a while, and says in what circumstances any guest was killed. */
static void run_episodes(struct world *world, double seconds, double restarted_s, FILE *kill_log)
{
    world_run(world, seconds);
    for (size_t i = 0; i < world->vms->len; i++) {
        struct sim_vm *vm = world_vm(world, i);
        if (kill_log && vm->machine.oom_kills > vm->reported_oom_kills)
            print_kill(kill_log, world, vm, restarted_s);
        vm->reported_oom_kills = vm->machine.oom_kills;
    }
}

/* A boot storm, as after an update of a fleet. */
static void reboot_many(struct world *world)
{
    for (size_t i = 0; i < world->vms->len; i++) {
        struct sim_vm *vm = world_vm(world, i);
        if (vm->machine.fault == FAULT_NONE && by_chance(world, 0.3))
            world_reboot(world, vm);
    }
}

/* Episodes overlap on the host, a few at a time, but a guest has one at most. */
#define EPISODES 4
#define MEAN_STEP_S 30.0
#define SOAKED_MIB_PER_VM 4096.0

struct world *run_soak(unsigned seed, int vm_count, double seconds, FILE *kill_log)
{
    struct world *world = world_new(seed, SOAKED_MIB_PER_VM * vm_count, 0);
    struct sim_vm *episodes[EPISODES] = {};
    double restarted_s = world->now_s;
    for (int i = 0; i < vm_count; i++)
        add_soaked_guest(world);

    for (double end_s = world->now_s + seconds; world->now_s < end_s;) {
        run_episodes(world, world_random(world, 0, 2 * MEAN_STEP_S), restarted_s, kill_log);
        struct sim_vm **slot = &episodes[g_rand_int_range(world->random, 0, EPISODES)];
        if (*slot)
            end_episode(world, *slot);
        *slot = nullptr;

        struct sim_vm *vm = world_vm(world, (size_t)g_rand_int_range(world->random, 0, vm_count));
        bool taken = false;
        for (int i = 0; i < EPISODES; i++)
            taken |= episodes[i] == vm;
        if (taken)
            continue;

        double chance = world_random(world, 0, 1);
        if (chance < 0.002) {
            world_restart_daemon(world, world_random(world, 0.1, 3));
            restarted_s = world->now_s;
        } else if (chance < 0.01) {
            world->host_use_goal_mib = world_random(world, 0, 0.2) * world->total_mib;
        } else if (chance < 0.012) {
            reboot_many(world);
        } else if (chance < 0.03) {
            world_remove(world, vm);
            add_soaked_guest(world);
        } else if (chance < 0.3) {
            start_fault(world, *slot = vm);
        } else {
            start_load(world, &(*slot = vm)->machine);
        }
    }
    return world;
}
