/* What the controller's tick costs as the guests multiply, on a roomy host and on a short one. */
#include "sim/scenarios.h"

#include <stdio.h>

#define GUEST_TICKS 300000.0
#define SHORT_MIB_PER_GUEST 2500.0

static double tick_s(int count, bool shortage)
{
    struct world *world =
        world_new(1, ROOMY_MIB * count, shortage ? SHORT_MIB_PER_GUEST * count : 0);
    for (int i = 0; i < count; i++) {
        struct sim_vm *vm = add_random_guest(world, i % 2 ? RECLAIM_ALWAYS : RECLAIM_PRESSURE);
        vm->policy.shares = 500 + i % 1000;
        world_update(world, vm);
    }
    world_run(world, 90);

    /* Each second, one guest in a hundred changes its need. */
    world->times_ticks = true;
    world->ticks = 0;
    while ((double)world->ticks * count < GUEST_TICKS) {
        for (int i = (int)world->ticks % 100; i < count; i += 100)
            world_vm(world, (size_t)i)->machine.load.job_mib = world_random(world, 0, 100);
        world_run(world, 1);
    }
    double seconds = world->tick_cpu_s / (double)world->ticks;
    world_free(world);
    return seconds;
}

int main(void)
{
    puts("A tick of the controller, in CPU time (simulated guests)");
    printf("%8s %12s %12s %12s %12s\n", "guests", "roomy, ms", "us a guest", "short, ms",
           "us a guest");
    for (int count = 100; count <= 10000; count *= 10) {
        double roomy_s = tick_s(count, false), short_s = tick_s(count, true);
        printf("%8d %12.3f %12.2f %12.3f %12.2f\n", count, roomy_s * 1e3, roomy_s * 1e6 / count,
               short_s * 1e3, short_s * 1e6 / count);
    }
    return 0;
}
