/* soak [DAYS [SEED]]: 100 VMs under random loads and faults, with the safety rules checked on each
 * order and tick. Exits with 1 if one was broken, or if the host killed a VM while needs fitted. */
#include "bench/clock.h"
#include "sim/scenarios.h"

#include <stdio.h>
#include <stdlib.h>

#define VM_COUNT 100
#define DAY_S 86400.0

int main(int argc, char **argv)
{
    double days = argc > 1 ? strtod(argv[1], nullptr) : 30;
    unsigned seed = argc > 2 ? (unsigned)strtoul(argv[2], nullptr, 10) : 1;
    if (argc > 3 || !(days > 0) || !isfinite(days)) {
        fprintf(stderr, "usage: soak [DAYS [SEED]]\n");
        return 2;
    }

    struct world *world = run_soak(seed, VM_COUNT, days * DAY_S, stdout);
    long broken = world->findings.count;
    printf("%g simulated days of %d VMs: %ld ticks in %.0f s of CPU time\n", days, VM_COUNT,
           world->ticks, clock_seconds(CLOCK_PROCESS_CPUTIME_ID));
    printf("OOM kills in guests: %d; VMs killed by the host: %ld, %ld of them while needs fitted\n",
           world_oom_kills(world), world->host_kills, world->avoidable_host_kills);
    bool has_failed = broken > 0 || world->avoidable_host_kills > 0;
    printf("safety rules broken: %ld%s%s\n", broken, broken ? "; the first: " : "",
           world->findings.first);
    world_free(world);
    return has_failed;
}
