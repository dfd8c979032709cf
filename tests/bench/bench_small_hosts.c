/* The soak's loads and faults on small hosts, where one guest's burst can be most of the reserve.
 */
#include "sim/scenarios.h"

#include <stdio.h>

#define FIRST_SEED 1000
#define RUNS 320
#define VM_COUNT 12
#define HOURS 4

int main(void)
{
    int lost_vm_runs = 0, broken_rule_runs = 0;
    long oom_kills = 0, avoidable_oom_kills = 0;
    for (unsigned seed = FIRST_SEED; seed < FIRST_SEED + RUNS; seed++) {
        struct world *world = run_soak(seed, VM_COUNT, HOURS * 3600.0, nullptr);
        if (world->avoidable_host_kills > 0)
            printf("seed %u: the host killed a VM while needs fitted\n", seed);
        if (world->findings.count > 0)
            printf("seed %u: %s\n", seed, world->findings.first);
        lost_vm_runs += world->avoidable_host_kills > 0;
        broken_rule_runs += world->findings.count > 0;
        oom_kills += world_oom_kills(world);
        avoidable_oom_kills += world->avoidable_oom_kills;
        world_free(world);
    }
    printf("Of %d simulated runs of %d hours with %d VMs, %d lose a VM while needs fitted, and %d "
           "break a rule\n",
           RUNS, HOURS, VM_COUNT, lost_vm_runs, broken_rule_runs);
    printf("OOM kills in guests: %ld, %ld of them while needs fitted\n", oom_kills,
           avoidable_oom_kills);
    return 0;
}
