#include "control/demand.h"

#include "control/demand/trend.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

/* The headroom is a multiple of the largest recent rise, which fades by this much a tick. */
#define RISE_FADE 0.97F
#define RISE_MULTIPLE 2

struct demand {
    struct trend *trend;
    double risk;
    float largest_rise_bytes;
};

size_t demand_memory_length(void)
{
    return 1;
}

struct demand *demand_new(const struct vm_policy *policy)
{
    struct demand *demand = calloc(1, sizeof(*demand));

    if (demand && demand_set_policy(demand, policy) < 0) {
        free(demand);
        return NULL;
    }
    return demand;
}

void demand_free(struct demand *demand)
{
    if (demand)
        trend_free(demand->trend);
    free(demand);
}

int demand_set_policy(struct demand *demand, const struct vm_policy *policy)
{
    struct trend *trend = trend_new(policy, demand->trend);
    if (!trend)
        return -ENOMEM;

    trend_free(demand->trend);
    demand->trend = trend;
    demand->risk = policy->forecast.risk;
    return 0;
}

void demand_forget_window(struct demand *demand)
{
    trend_forget(demand->trend);
}

static int64_t to_size(double bytes)
{
    return llround(fmin(fmax(bytes, 0), (double)LARGEST_SIZE_BYTES));
}

struct demand_estimate demand_tick(struct demand *demand, const struct demand_input *input)
{
    int64_t need_bytes = clamp_bytes(input->need_bytes, 0, LARGEST_SIZE_BYTES);
    int64_t previous_bytes = need_bytes;

    trend_window(demand->trend, &previous_bytes, 1);
    trend_add(demand->trend, need_bytes);
    demand->largest_rise_bytes =
        fmaxf(floorf(demand->largest_rise_bytes * RISE_FADE), (float)(need_bytes - previous_bytes));

    struct demand_estimate estimate = {
        .learned_headroom_bytes =
            to_size(RISE_MULTIPLE * demand->largest_rise_bytes / demand->risk)};
    estimate.headroom_bytes = clamp_bytes(input->least_headroom_bytes,
                                          estimate.learned_headroom_bytes, LARGEST_SIZE_BYTES);

    struct trend_forecast forecast = trend_forecast(demand->trend, estimate.headroom_bytes);
    estimate.fit_failed = forecast.failed;
    estimate.forecast_bytes = to_size(forecast.barred_bytes);
    estimate.unbarred_bytes = to_size(forecast.unbarred_bytes);
    estimate.slope_bytes_per_tick = forecast.slope_bytes_per_tick;
    estimate.wish_bytes = max_bytes(estimate.forecast_bytes, need_bytes + estimate.headroom_bytes);
    return estimate;
}

size_t demand_window(const struct demand *demand, int64_t *ret_needs_bytes, size_t capacity)
{
    return trend_window(demand->trend, ret_needs_bytes, capacity);
}

void demand_save(const struct demand *demand, float *ret_memory)
{
    ret_memory[0] = demand->largest_rise_bytes;
}

void demand_restore(struct demand *demand, const float *memory)
{
    if (memory[0] >= 0 && memory[0] <= (float)LARGEST_SIZE_BYTES)
        demand->largest_rise_bytes = memory[0];
}
