#include "sim/scenarios.h"

#include <math.h>

bool run_job(struct world *world, struct sim_vm *vm, double mib, double rate, double hold_s)
{
    struct load *load = &vm->machine.load;
    load->job_mib = mib;
    load->allocate_rate = rate;
    world_run(world, mib / rate + hold_s);
    bool lived = load->job_mib > 0;
    load->job_mib = 0;
    return lived;
}

struct sim_vm *add_random_guest(struct world *world, enum reclaim_mode reclaim)
{
    double maximum_mib = 1024 * floor(random_scale(world, 2, 17));
    bool is_windows = maximum_mib >= 4096 && by_chance(world, 0.2);
    struct build build = is_windows ? windows(maximum_mib) : fast_linux(maximum_mib);
    if (!is_windows) {
        build.deflate_rate = fmin(random_scale(world, 400, 6000), FASTEST_BURST_RATE);
        build.inflate_rate = random_scale(world, 200, 2000);
        build.deflate_on_oom = by_chance(world, 0.2);
        build.free_page_reporting = by_chance(world, 0.3);
        build.counts_oom_kills = by_chance(world, 0.3);
    }
    struct sim_vm *vm = world_add(world, build, reclaim, 0);
    struct load *load = &vm->machine.load;
    load->resident_mib = world_random(world, 0.05, 0.4) * maximum_mib;
    if (by_chance(world, 0.1))
        load->busy_cpus = random_scale(world, 0.02, 8);
    if (by_chance(world, 0.1)) {
        load->hot_mib = world_random(world, 50, 400);
        load->reread_rate = random_scale(world, 5, 500);
    }
    return vm;
}

double largest_job_mib(const struct machine *machine)
{
    return machine->build.maximum_mib - machine->build.kernel_mib - machine->load.resident_mib - 64;
}

static void run_promised_burst(struct world *world, struct sim_vm *vm)
{
    double most_mib = largest_job_mib(&vm->machine);
    double rate =
        by_chance(world, 0.5) ? FASTEST_BURST_RATE : random_scale(world, 30, FASTEST_BURST_RATE);
    if (by_chance(world, 0.3))
        most_mib = fmin(most_mib, to_mib(guest_report(vm->guest).burst_reserve_bytes));
    else
        rate = fmin(rate, vm->machine.build.deflate_rate);
    double mib = most_mib * fmin(world_random(world, 0.1, 1.5), 1);
    run_job(world, vm, fmin(mib, 20 * rate), rate, world_random(world, 0.5, 5));
}

struct world *run_promised_bursts(unsigned seed)
{
    struct world *world = world_new(seed, ROOMY_MIB, 0);
    struct sim_vm *vm = add_random_guest(world, RECLAIM_ALWAYS);
    world_run(world, world_random(world, 70, 200));
    for (int i = 0; i < 2; i++) {
        run_promised_burst(world, vm);
        world_run(world, i == 0 ? random_scale(world, 1, 150) : 0);
    }
    return world;
}

struct world *crowded_world(unsigned seed)
{
    struct world *world = world_new(seed, 3200, 2560);
    world->charges_sizes = true;
    for (int i = 0; i < 3; i++)
        world_add(world, emulated_linux(1536), RECLAIM_AUTO, 384);
    return world;
}

int take_turns(struct world *world, double pause_s)
{
    int died = 0;
    for (size_t turn = 0; turn < 2 * (size_t)world->vms->len; turn++) {
        died += !run_job(world, world_vm(world, turn % world->vms->len), 1000, 60, 5);
        world_run(world, pause_s);
    }
    return died;
}
