/* The highest need of about the last minute, leaving out the last second. */
#pragma once

#include "control/units.h"

#define PEAK_DELAY_S 1.0
#define PEAK_TURN_S 30.0

struct recent_peak {
    int64_t latest_bytes;
    int64_t newer_bytes;
    int64_t older_bytes;
    double counts_s; /* when the latest becomes part of the newer */
    double turns_s;  /* and the newer the older */
};

static inline void peak_add(struct recent_peak *peak, int64_t need_bytes, double now_s)
{
    if (now_s >= peak->counts_s) {
        peak->newer_bytes = max_bytes(peak->newer_bytes, peak->latest_bytes);
        peak->latest_bytes = 0;
        peak->counts_s = now_s + PEAK_DELAY_S;
    }
    if (now_s >= peak->turns_s) {
        peak->older_bytes = peak->newer_bytes;
        peak->newer_bytes = 0;
        peak->turns_s = now_s + PEAK_TURN_S;
    }
    peak->latest_bytes = max_bytes(peak->latest_bytes, need_bytes);
}

static inline int64_t peak_bytes(const struct recent_peak *peak)
{
    return max_bytes(peak->newer_bytes, peak->older_bytes);
}
