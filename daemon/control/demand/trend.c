#include "control/demand/trend.h"

#include "control/demand/solver.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Assumed: a rise counts as a trend once it has lasted this long. A step does not. */
#define SUSTAINED_TICKS 3

struct trend {
    struct regression_params params;
    size_t capacity;
    size_t count;

    int64_t cached_headroom_bytes; /* UNKNOWN before the first fit */
    struct trend_forecast cached_forecast;

    /* Each has `capacity` entries, oldest first, of which the last `count` are in use. */
    double *needs_bytes;
    double *times; /* in ticks from the next one */
    double *weights;
    double *sizes_mib; /* what is fitted: need + headroom */
    double storage[];
};

static struct regression_params params_for(const struct vm_policy *policy)
{
    static const enum regression_model forecasters[] = {
        [MODEL_BARRIER] = REGRESSION_BARRIER,
        [MODEL_OLS] = REGRESSION_OLS,
        [MODEL_RIDGE] = REGRESSION_RIDGE,
        [MODEL_LASSO] = REGRESSION_LASSO,
        [MODEL_ELASTIC_NET] = REGRESSION_ELASTIC_NET,
        [MODEL_BAYESIAN_RIDGE] = REGRESSION_BAYESIAN_RIDGE,
        [MODEL_SGD] = REGRESSION_SGD,
        [MODEL_RANSAC] = REGRESSION_RANSAC,
        [MODEL_LOGISTIC] = REGRESSION_BARRIER,
        [MODEL_GAUSSIAN_NB] = REGRESSION_BARRIER,
        [MODEL_KNN] = REGRESSION_BARRIER,
    };
    static const enum regression_kernel kernels[] = {
        [KERNEL_GAUSSIAN] = REGRESSION_KERNEL_GAUSSIAN,
        [KERNEL_CAUCHY] = REGRESSION_KERNEL_CAUCHY,
        [KERNEL_LOG_BARRIER] = REGRESSION_KERNEL_LOG_BARRIER,
        [KERNEL_INVERSE_BARRIER] = REGRESSION_KERNEL_INVERSE_BARRIER,
    };
    const struct forecast_policy *forecast = &policy->forecast;
    struct regression_params params = regression_defaults(forecasters[forecast->model]);

    params.degree = forecast->degree > 1 ? (unsigned)forecast->degree : 1;
    params.max_iter = SOLVER_ITERATIONS;
    params.alpha = forecast->alpha;
    if (params.model == REGRESSION_BARRIER || forecast->l1_ratio > 0)
        params.l1_ratio = forecast->l1_ratio;
    if (params.model == REGRESSION_BARRIER) {
        params.tol = SOLVER_TOLERANCE;
        params.repulsion_ratio = forecast->repulsion_ratio;
        params.repulsion_point = (double)policy->floor_bytes / MIB;
        params.repulsion_width = (double)forecast->barrier_width_bytes / MIB;
        params.repulsion_side = REGRESSION_SIDE_ABOVE;
        params.kernel = kernels[forecast->kernel];
    }
    return params;
}

static void set_weights(struct trend *trend, const struct forecast_policy *policy)
{
    static const enum regression_weighting weightings[] = {
        [WEIGHTING_INVERSE] = REGRESSION_WEIGHTING_INVERSE,
        [WEIGHTING_GAUSSIAN] = REGRESSION_WEIGHTING_GAUSSIAN,
        [WEIGHTING_EXPONENTIAL] = REGRESSION_WEIGHTING_EXPONENTIAL,
        [WEIGHTING_UNIFORM] = REGRESSION_WEIGHTING_UNIFORM,
    };
    double parameter = policy->weighting == WEIGHTING_INVERSE ? policy->weighting_power
                                                              : (double)trend->capacity / 4;

    regression_recency_weights(weightings[policy->weighting], parameter, trend->capacity,
                               trend->weights);
}

struct trend *trend_new(const struct vm_policy *policy, const struct trend *previous)
{
    size_t capacity = policy->forecast.window_ticks > 1 ? (size_t)policy->forecast.window_ticks : 1;
    struct trend *trend = calloc(1, sizeof(*trend) + 4 * capacity * sizeof(double));
    if (!trend)
        return nullptr;

    trend->params = params_for(policy);
    if (!solver_reserve(capacity, trend->params.degree)) {
        free(trend);
        return nullptr;
    }
    trend->capacity = capacity;
    trend->cached_headroom_bytes = UNKNOWN;
    trend->needs_bytes = trend->storage;
    trend->times = trend->storage + capacity;
    trend->weights = trend->storage + 2 * capacity;
    trend->sizes_mib = trend->storage + 3 * capacity;
    for (size_t i = 0; i < capacity; i++)
        trend->times[i] = -(double)(capacity - i);
    set_weights(trend, &policy->forecast);
    if (previous)
        for (size_t i = previous->capacity - previous->count; i < previous->capacity; i++)
            trend_add(trend, (int64_t)previous->needs_bytes[i]);
    return trend;
}

void trend_free(struct trend *trend)
{
    if (trend)
        solver_release();
    free(trend);
}

void trend_forget(struct trend *trend)
{
    trend->count = 0;
}

void trend_add(struct trend *trend, int64_t need_bytes)
{
    memmove(trend->needs_bytes, trend->needs_bytes + 1, (trend->capacity - 1) * sizeof(double));
    trend->needs_bytes[trend->capacity - 1] = (double)need_bytes;
    if (trend->count < trend->capacity)
        trend->count++;
}

size_t trend_window(const struct trend *trend, int64_t *ret_needs_bytes, size_t capacity)
{
    size_t count = trend->count < capacity ? trend->count : capacity;

    for (size_t i = 0; i < count; i++)
        ret_needs_bytes[i] = (int64_t)trend->needs_bytes[trend->capacity - count + i];
    return count;
}

static double sustained_rise_bytes(const struct trend *trend)
{
    if (trend->count <= SUSTAINED_TICKS)
        return 0;

    double least = INFINITY;
    for (size_t i = trend->capacity - SUSTAINED_TICKS; i < trend->capacity; i++)
        least = fmin(least, trend->needs_bytes[i] - trend->needs_bytes[i - 1]);
    return fmax(least, 0);
}

/* Returns the fit's value at the next tick, or NAN if it fails. */
static double predict_bytes(const struct trend *trend, const struct regression_params *params,
                            double *ret_slope_bytes_per_tick)
{
    static const double next_tick = 0;
    size_t first = trend->capacity - trend->count;
    struct regression_data data = {.rows = trend->count,
                                   .features = 1,
                                   .x = trend->times + first,
                                   .y = trend->sizes_mib + first,
                                   .weights = trend->weights + first,
                                   .queries = 1,
                                   .query = &next_tick};
    struct regression_fit fit;
    if (!solver_fit(&data, params, &fit))
        return NAN;

    *ret_slope_bytes_per_tick = fit.coef[0] * MIB;
    return fit.query_prediction[0] * MIB;
}

static double predict_unbarred_bytes(const struct trend *trend)
{
    struct regression_params params = trend->params;
    double slope_bytes_per_tick;

    params.model = REGRESSION_ELASTIC_NET;
    params.alpha *= 1 - trend->params.repulsion_ratio;
    params.l1_ratio =
        params.alpha > 0 ? fmin(params.l1_ratio / (1 - trend->params.repulsion_ratio), 1) : 0;
    return predict_bytes(trend, &params, &slope_bytes_per_tick);
}

static struct trend_forecast fit_window(struct trend *trend, int64_t headroom_bytes)
{
    for (size_t i = trend->capacity - trend->count; i < trend->capacity; i++)
        trend->sizes_mib[i] = (trend->needs_bytes[i] + (double)headroom_bytes) / MIB;

    struct trend_forecast forecast = {};
    double fitted_bytes = predict_bytes(trend, &trend->params, &forecast.slope_bytes_per_tick);
    if (!isfinite(fitted_bytes))
        return (struct trend_forecast){.failed = true};

    /* A line overshoots after a step up and lags after a step down. Only the barrier may lift the
     * forecast past what a sustained rise explains. */
    double damped_bytes = trend->sizes_mib[trend->capacity - 1] * MIB + sustained_rise_bytes(trend);
    double zone_top_bytes = (trend->params.repulsion_point + trend->params.repulsion_width) * MIB;
    forecast.barred_bytes = fmin(fitted_bytes, fmax(damped_bytes, zone_top_bytes));
    forecast.unbarred_bytes = forecast.barred_bytes;
    if (forecast.barred_bytes <= zone_top_bytes)
        forecast.unbarred_bytes = fmin(predict_unbarred_bytes(trend), damped_bytes);
    return forecast;
}

struct trend_forecast trend_forecast(struct trend *trend, int64_t headroom_bytes,
                                     int64_t calm_ticks)
{
    int64_t window_ticks = (int64_t)trend->capacity;
    if (calm_ticks < window_ticks || calm_ticks % window_ticks == 0 ||
        headroom_bytes != trend->cached_headroom_bytes) {
        trend->cached_forecast = fit_window(trend, headroom_bytes);
        trend->cached_headroom_bytes = headroom_bytes;
    }
    return trend->cached_forecast;
}
