/* A trim holds a guest at its advised size just long enough to shed what is cold, and then gives
 * it its size back. The pages stay free on the host until the guest touches them. */
#pragma once

#include "control/advisers/adviser.h"

struct trim {
    int64_t home_bytes;    /* the size to return to; 0 unless a trim is under way */
    int64_t unfreed_bytes; /* resident beyond its size at the end of the last: QEMU's own memory */
    double spent_s;        /* of its allowance of time below its size */
    double counted_s;
    double started_s;
    double calm_s; /* no trim starts before this */
};

/* Each tick. Trouble puts the next trim off. `size_bytes` is where a trim would take it. */
void trim_count_time(struct trim *trim, const struct situation *now, bool is_troubled);
bool trim_is_affordable(const struct trim *trim);
bool trim_is_due(const struct trim *trim, const struct situation *now, const struct advice *advice,
                 int64_t size_bytes);

/* Whether one under way has nothing more to gain. */
bool trim_is_done(const struct trim *trim, const struct situation *now,
                  const struct advice *advice);
void trim_set_home(struct trim *trim, int64_t size_bytes); /* starts one too */
void trim_end(struct trim *trim, const struct situation *now);
