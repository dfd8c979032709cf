/* CPU time of one tick of one VM's forecast, with the default policy. */
#include "bench/clock.h"
#include "control/demand.h"
#include "unit/demand_policy.h"

#include <glib.h>
#include <stdio.h>

#define TICKS 200000

static double microseconds_a_tick(int need_mib, int spread_mib)
{
    struct vm_policy policy = default_policy(8192);
    struct demand *demand = demand_new(&policy);
    struct demand_input input = {.least_headroom_bytes = 128 * MIB, .maximum_bytes = 8 * GIB};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);

    double start_s = clock_seconds(CLOCK_PROCESS_CPUTIME_ID);
    for (int tick = 0; tick < TICKS; tick++) {
        int spike_mib = tick % 17 == 0 ? 3 * spread_mib : 0;
        input.need_bytes =
            (need_mib + spike_mib + g_rand_int_range(random, 0, spread_mib + 1)) * MIB;
        input.size_bytes = demand_tick(demand, &input).wish_bytes;
    }
    double spent_s = clock_seconds(CLOCK_PROCESS_CPUTIME_ID) - start_s;
    demand_free(demand);
    return spent_s / TICKS * 1e6;
}

int main(void)
{
    printf("%-28s %s\n", "need", "us a tick");
    printf("%-28s %9.2f\n", "flat", microseconds_a_tick(150, 0));
    printf("%-28s %9.2f\n", "jittering, at the floor", microseconds_a_tick(150, 2));
    printf("%-28s %9.2f\n", "jittering, above the floor", microseconds_a_tick(2000, 2));
    printf("%-28s %9.2f\n", "restless", microseconds_a_tick(2000, 400));
    return 0;
}
