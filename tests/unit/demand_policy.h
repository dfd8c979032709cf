/* The shipped forecast settings, with a floor of 512 MiB. */
#pragma once

#include "control/policy.h"

static inline struct vm_policy default_policy(int64_t maximum_mib)
{
    return (struct vm_policy){
        .floor_bytes = 512 * MIB,
        .ceiling_bytes = maximum_mib * MIB,
        .min_headroom_bytes = 128 * MIB,
        .forecast = {.window_ticks = 60,
                     .weighting_power = 1,
                     .degree = 1,
                     .kernel = KERNEL_LOG_BARRIER,
                     .barrier_width_bytes = 128 * MIB,
                     .alpha = 1,
                     .repulsion_ratio = 1,
                     .risk = 1},
    };
}
