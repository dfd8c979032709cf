/* Notices when a flow of bytes, such as disk reads, runs above its usual rate for long enough. */
#pragma once

#include "control/units.h"

#include <stdbool.h>

struct excess {
    double usual_bytes_per_s;
    int64_t accumulated_bytes;
};

struct excess_limits {
    double usual_factor; /* this multiple of the usual rate is noise */
    double noise_bytes_per_s;
    int64_t trip_bytes;
};

/* A leaky bucket. Returns what had built up once it overflows, else 0. */
static inline int64_t excess_add(struct excess *excess, const struct excess_limits *limits,
                                 int64_t bytes, double elapsed_s)
{
    double leak_bytes_per_s =
        limits->usual_factor * excess->usual_bytes_per_s + limits->noise_bytes_per_s;
    double level_bytes = (double)(excess->accumulated_bytes + bytes) - leak_bytes_per_s * elapsed_s;
    bool overflows = level_bytes > (double)limits->trip_bytes + 2 * excess->usual_bytes_per_s;
    excess->accumulated_bytes = overflows || level_bytes < 0 ? 0 : (int64_t)level_bytes;
    return overflows ? (int64_t)level_bytes : 0;
}

/* One step of a moving average that forgets over about `memory_s`. */
static inline double drift_toward(double average, double value, double elapsed_s, double memory_s)
{
    return average + (value - average) * elapsed_s / (elapsed_s + memory_s);
}
