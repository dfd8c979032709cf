/* Checks the promise on bursts in simulation, and maps where kills begin beyond it. */
#include "sim/scenarios.h"

#include <stdio.h>

#define SCENARIOS 10000
#define RUNS 40

static const double burst_mib[] = {128, 256, 384, 512, 1024, 2048, 6144};
static const double burst_rates[] = {200, 400, 800, 1200, 1600, 3072, 6144};

static bool promise_holds(void)
{
    int killed = 0;
    long broken = 0;
    for (unsigned seed = 0; seed < SCENARIOS; seed++) {
        struct world *world = run_promised_bursts(seed);
        killed += world_oom_kills(world) > 0;
        broken += world->findings.count;
        world_free(world);
    }
    printf("Promised bursts: a kill in %d of %d simulated scenarios; %ld safety rules broken\n",
           killed, SCENARIOS, broken);
    return killed == 0 && broken == 0;
}

static int percent_killed(double deflate_rate, double mib, double rate)
{
    int killed = 0;
    for (unsigned seed = 0; seed < RUNS; seed++) {
        struct world *world = world_new(seed, ROOMY_MIB, 0);
        struct build build = fast_linux(8192);
        build.deflate_rate = deflate_rate;
        struct sim_vm *vm = world_add(world, build, RECLAIM_ALWAYS, 256);
        vm->machine.load.resident_mib = 1000;
        world_run(world, world_random(world, 150, 170));
        killed += !run_job(world, vm, mib, rate, 0.1);
        world_free(world);
    }
    return 100 * killed / RUNS;
}

static void print_map(double deflate_rate)
{
    printf("\nPercent killed: an idle guest without deflate-on-oom that deflates at %.0f MiB/s\n",
           deflate_rate);
    printf("%12s", "MiB/s \\ MiB");
    for (size_t i = 0; i < G_N_ELEMENTS(burst_mib); i++)
        printf("%6.0f", burst_mib[i]);
    for (size_t row = 0; row < G_N_ELEMENTS(burst_rates); row++) {
        printf("\n%12.0f", burst_rates[row]);
        for (size_t i = 0; i < G_N_ELEMENTS(burst_mib); i++)
            printf("%6d", percent_killed(deflate_rate, burst_mib[i], burst_rates[row]));
    }
    putchar('\n');
}

int main(void)
{
    bool holds = promise_holds();
    print_map(800);
    print_map(3072);
    return !holds;
}
