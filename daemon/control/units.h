/* Sizes are bytes in an int64_t. Times are seconds in a double, on a clock that never jumps. */
#pragma once

#include <stdint.h>

#define KIB INT64_C(1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

/* A figure that the guest, the hypervisor or the host did not give. */
#define UNKNOWN INT64_C(-1)

/* No real size comes near this, and sums of many thousands of them do not overflow. */
#define LARGEST_SIZE_BYTES (GIB * 1024 * 64)

static inline int64_t min_bytes(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t max_bytes(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/* `high` wins where the bounds cross. */
static inline int64_t clamp_bytes(int64_t bytes, int64_t low, int64_t high)
{
    return min_bytes(max_bytes(bytes, low), high);
}

static inline int64_t scale_bytes(int64_t bytes, double factor)
{
    return (int64_t)((double)bytes * factor);
}

static inline int64_t round_up_to_mib(int64_t bytes)
{
    return (bytes + MIB - 1) / MIB * MIB;
}

/* To a whole MiB, or the gate's rounding would carry a sum of sizes past the budget. */
static inline int64_t raised_within(int64_t bytes, int64_t room_bytes)
{
    return max_bytes(bytes, (bytes + room_bytes) / MIB * MIB);
}
