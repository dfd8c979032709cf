/* The arithmetic that the signals share.
 *
 * Sizes are shares of the VM's maximum, and counts are shares of HORIZON_TICKS, where they stop.
 * So one network serves VMs of any size, and every saved number lies between 0 and 1.
 * Each *_describe() writes its signals and returns the place after them. */
#pragma once

#include <math.h>

/* Assumed. The saved counts are shares of the first, so it cannot change. */
#define HORIZON_TICKS 1024
#define LONG_TERM_TICKS 256

/* Assumed: differences far below the first share do not matter, and below the second are none. */
#define SMALL_SHARE 1e-3F
#define LEAST_CHANGE_SHARE 1e-4F

/* Keeps what fades clear of subnormal numbers, which are a hundred times slower. */
#define RESIDUE 1e-9F

/* Not fmaxf() and fminf(), which are calls into libm. */
static inline float larger(float a, float b)
{
    return a > b ? a : b;
}

static inline float smaller(float a, float b)
{
    return a < b ? a : b;
}

static inline float square(float value)
{
    return value * value;
}

static inline float count_up(float count)
{
    return smaller(count + 1.0F / HORIZON_TICKS, 1);
}

static inline float to_count(float count)
{
    return count * HORIZON_TICKS;
}

/* A moving average that remembers about `span` values. */
static inline float moving_average(float average, float value, float span)
{
    return average + (value + RESIDUE - average) / larger(span, 1);
}

/* A maximum that forgets in about `span` values. */
static inline float fading_maximum(float maximum, float value, float span)
{
    return larger(maximum - maximum / span, larger(value, RESIDUE));
}

static inline float log_share(float share)
{
    return logf(larger(share, 0) + SMALL_SHARE);
}

static inline float log_count(float count)
{
    return logf(1 + to_count(count));
}
