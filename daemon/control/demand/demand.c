#include "control/demand.h"

#include "control/demand/network.h"
#include "control/demand/signals.h"
#include "control/demand/surge.h"
#include "control/demand/trend.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Fitted, for the slack wanted at `risk` = 1: the factor on the learned headroom. Shortfalls go
 * about as the inverse square of the headroom, so other risks divide it by their root. */
#define HEADROOM_SCALE 1.14

/* Assumed: moves of the need up to the first size are noise, and up to the second none at all. */
#define JITTER_BYTES (16 * MIB)
#define MOTIONLESS_BYTES (256 * KIB)

/* Assumed: the learned headroom is at most this many times the need's swing beyond jitter. */
#define SWING_MULTIPLE 16

/* Assumed: after this long within its jitter a VM is calm; at length it is judged only this often.
 */
#define CALM_TICKS 60

/* A VM does not grow while it lacks less than this part of the spare memory wished for it.
 * The first is fitted, for the churn wanted; the second is assumed. */
#define GROWTH_TOLERANCE_PART 0.2
#define CALM_GROWTH_TOLERANCE_PART 0.4

struct demand {
    struct trend *trend;
    struct surge *surge; /* Null unless the model is a classifier */
    double headroom_scale;
    struct signal_state signals;
    float network_share;
    int64_t calm_need_bytes;
    int64_t calm_ticks;
};

size_t demand_memory_length(void)
{
    return sizeof(struct saved_signal_state) / sizeof(float);
}

struct demand *demand_new(const struct vm_policy *policy)
{
    struct demand *demand = calloc(1, sizeof(*demand));

    if (demand && demand_set_policy(demand, policy) < 0) {
        free(demand);
        return nullptr;
    }
    return demand;
}

void demand_free(struct demand *demand)
{
    if (!demand)
        return;
    trend_free(demand->trend);
    surge_free(demand->surge);
    free(demand);
}

int demand_set_policy(struct demand *demand, const struct vm_policy *policy)
{
    bool wants_surge = policy->forecast.model >= MODEL_LOGISTIC;
    struct trend *trend = trend_new(policy, demand->trend);
    struct surge *surge = wants_surge ? surge_new(&policy->forecast, demand->surge) : nullptr;
    if (!trend || (wants_surge && !surge)) {
        trend_free(trend);
        surge_free(surge);
        return -ENOMEM;
    }

    trend_free(demand->trend);
    surge_free(demand->surge);
    demand->trend = trend;
    demand->surge = surge;
    demand->headroom_scale = HEADROOM_SCALE / sqrt(policy->forecast.risk);
    return 0;
}

void demand_forget_window(struct demand *demand)
{
    trend_forget(demand->trend);
    signals_interrupt(&demand->signals);
    demand->calm_ticks = 0;
}

static int64_t to_size(double bytes)
{
    return llround(fmin(fmax(bytes, 0), (double)LARGEST_SIZE_BYTES));
}

static void add_need(struct demand *demand, int64_t need_bytes, int64_t maximum_bytes)
{
    trend_add(demand->trend, need_bytes);
    signals_add(&demand->signals,
                (float)min_bytes(need_bytes, maximum_bytes) / (float)maximum_bytes);
    if (llabs(need_bytes - demand->calm_need_bytes) > JITTER_BYTES) {
        demand->calm_need_bytes = need_bytes;
        demand->calm_ticks = 0;
    } else {
        demand->calm_ticks++;
    }
}

static float headroom_share(struct demand *demand)
{
    if (demand->surge)
        return surge_headroom(demand->surge, &demand->signals.saved.stats);

    /* Until its last onset has aged out, even a calm VM may be due for a periodic job. */
    if (demand->calm_ticks < PERIOD_LAGS || demand->calm_ticks % CALM_TICKS == 0)
        demand->network_share = network_headroom(&demand->signals);
    return demand->network_share;
}

static int64_t learned_headroom_bytes(struct demand *demand, int64_t swing_bytes,
                                      int64_t maximum_bytes)
{
    int64_t most_bytes =
        clamp_bytes(SWING_MULTIPLE * (swing_bytes - JITTER_BYTES), 0, maximum_bytes);
    double bytes = headroom_share(demand) * demand->headroom_scale * (double)maximum_bytes;

    return min_bytes(to_size(bytes), most_bytes) / MIB * MIB;
}

/* The gate passes any growth, however small, so a wish must not creep. */
static void hold_steady(const struct demand *demand, int64_t spare_bytes, int64_t least_bytes,
                        int64_t need_bytes, struct demand_estimate *estimate)
{
    double tolerance =
        demand->calm_ticks >= CALM_TICKS ? CALM_GROWTH_TOLERANCE_PART : GROWTH_TOLERANCE_PART;
    int64_t wished_bytes =
        max_bytes(estimate->forecast_bytes - need_bytes, estimate->headroom_bytes);

    if (spare_bytes < max_bytes(least_bytes, scale_bytes(wished_bytes, 1 - tolerance)))
        return;
    estimate->headroom_bytes = min_bytes(estimate->headroom_bytes, spare_bytes);
    estimate->learned_headroom_bytes = min_bytes(estimate->learned_headroom_bytes, spare_bytes);
    estimate->forecast_bytes = min_bytes(estimate->forecast_bytes, need_bytes + spare_bytes);
    estimate->unbarred_bytes = min_bytes(estimate->unbarred_bytes, need_bytes + spare_bytes);
}

struct demand_estimate demand_tick(struct demand *demand, const struct demand_input *input)
{
    int64_t need_bytes = clamp_bytes(input->need_bytes, 0, LARGEST_SIZE_BYTES);
    int64_t least_bytes = clamp_bytes(input->least_headroom_bytes, 0, LARGEST_SIZE_BYTES);
    int64_t size_bytes = clamp_bytes(input->size_bytes, 0, LARGEST_SIZE_BYTES);
    int64_t maximum_bytes = clamp_bytes(input->maximum_bytes, MIB, LARGEST_SIZE_BYTES);
    add_need(demand, need_bytes, maximum_bytes);

    float swing = need_stats_swing(&demand->signals.saved.stats);
    int64_t swing_bytes = to_size(swing * (double)maximum_bytes);
    struct demand_estimate estimate = {
        .learned_headroom_bytes = learned_headroom_bytes(demand, swing_bytes, maximum_bytes)};
    estimate.headroom_bytes = max_bytes(least_bytes, estimate.learned_headroom_bytes);

    /* The forecast allows for jitter, which would else keep nudging the least headroom upwards. */
    int64_t jitter_bytes = swing_bytes > MOTIONLESS_BYTES ? JITTER_BYTES : 0;
    int64_t padded_bytes = max_bytes(estimate.headroom_bytes, least_bytes + jitter_bytes);
    struct trend_forecast forecast =
        trend_forecast(demand->trend, padded_bytes, demand->calm_ticks);
    estimate.fit_failed = forecast.failed;
    estimate.forecast_bytes = to_size(forecast.barred_bytes);
    estimate.unbarred_bytes = to_size(forecast.unbarred_bytes);
    estimate.slope_bytes_per_tick = forecast.slope_bytes_per_tick;

    hold_steady(demand, size_bytes - need_bytes, least_bytes, need_bytes, &estimate);
    estimate.wish_bytes = max_bytes(estimate.forecast_bytes, need_bytes + estimate.headroom_bytes);
    return estimate;
}

size_t demand_window(const struct demand *demand, int64_t *ret_needs_bytes, size_t capacity)
{
    return trend_window(demand->trend, ret_needs_bytes, capacity);
}

void demand_save(const struct demand *demand, float *ret_memory)
{
    memcpy(ret_memory, &demand->signals.saved, sizeof(demand->signals.saved));
}

void demand_restore(struct demand *demand, const float *memory)
{
    signals_restore(&demand->signals, memory);
}
