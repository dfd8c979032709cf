#include "history/sizing.h"

#include "control/policy.h"

#include <math.h>

/* Fitted on business VMs. A new spike rises by much the same amount in small VMs as in large ones,
 * and from the usual peak: one spike in the past does not make the next any higher. */
#define SPIKE_ROOM_MIB 768.0

#define SIZE_STEP_MIB 128.0

double size_for_peaks_mib(double usual_mib, double highest_mib)
{
    double size_mib = fmax(usual_mib + SPIKE_ROOM_MIB, highest_mib / (1 - AVAILABLE_SHARE));
    return ceil(size_mib / SIZE_STEP_MIB) * SIZE_STEP_MIB;
}

double recommended_mib(const struct forecast *need, const struct forecast *working)
{
    if (working->covered_s < LEAST_HISTORY_S)
        return NAN;
    double growth_mib = forecast_growth_mib(need);
    double usual_mib = isnan(working->expected_mib) ? working->peak_mib : working->expected_mib;
    return size_for_peaks_mib(usual_mib + growth_mib, working->peak_mib + growth_mib);
}
