/* The window of recent needs, and the policy's fit through it. */
#pragma once

#include "control/policy.h"

#include <stddef.h>

struct trend;

/* Need + headroom at the next tick. */
struct trend_forecast {
    double barred_bytes;
    double unbarred_bytes;
    double slope_bytes_per_tick;
    bool failed;
};

/* Starts with the newest needs of `previous`, which may be null. Null when out of memory. */
struct trend *trend_new(const struct vm_policy *policy, const struct trend *previous);
void trend_free(struct trend *trend);

void trend_forget(struct trend *trend);
void trend_add(struct trend *trend, int64_t need_bytes);

/* Copies the newest needs, oldest first, and returns how many. */
size_t trend_window(const struct trend *trend, int64_t *ret_needs_bytes, size_t capacity);

/* The window must not be empty. Once it is all calm, the fit is repeated only once a window. */
struct trend_forecast trend_forecast(struct trend *trend, int64_t headroom_bytes,
                                     int64_t calm_ticks);
