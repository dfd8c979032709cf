/* The daemon's one clock. */
#pragma once

#include <time.h>

/* Ignores jumps of the wall clock, and counts a suspend, so that it shows as a gap. */
static inline double clock_now_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}
