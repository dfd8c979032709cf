#include "history/sizing.h"

#include "control/policy.h"

#include <math.h>

/* Measured on business VMs: a new peak passes the old one by much the same amount in small VMs as
 * in large ones, so a fixed margin is exceeded less often than a percentage of equal total. */
#define LEAST_MARGIN_MIB 512.0

#define SIZE_STEP_MIB 128.0

double size_for_peak_mib(double peak_mib)
{
    double size_mib = fmax(peak_mib + LEAST_MARGIN_MIB, peak_mib / (1 - AVAILABLE_SHARE));
    return ceil(size_mib / SIZE_STEP_MIB) * SIZE_STEP_MIB;
}

double recommended_mib(const struct forecast *need, const struct forecast *working)
{
    if (working->covered_s < LEAST_HISTORY_S)
        return NAN;
    return size_for_peak_mib(forecast_peak_mib(working, 0) +
                             need->growth_mib_per_day * PLANNED_DAYS);
}
