/* Databases and ZFS give up memory when squeezed, so their need follows our shrinks down.
 * That is a knee, not an invitation. */
#pragma once

#include "control/backoff.h"
#include "control/units.h"

#include <stdbool.h>

struct shedding {
    int streak; /* of shrinks that the need followed */
    int64_t streak_size_bytes;
    int64_t need_bytes;   /* at the last shrink, or the last look in a pause */
    int64_t lowest_bytes; /* where the last shrink that counted left it */
    int64_t step_bytes;
    double look_s; /* the next in a pause; else 0 */
    double trust_until_s;
    int64_t kept_bytes;
    struct backoff retry;
};

void shedding_note_shrink(struct shedding *shedding, int64_t from_bytes, int64_t to_bytes,
                          int64_t need_bytes, double now_s);
void shedding_tick(struct shedding *shedding, int64_t size_bytes, int64_t need_bytes, double now_s);

/* True while shrinks rest, to see whether the need falls without them. */
bool shedding_is_testing(const struct shedding *shedding);

/* The spare memory that stops it shedding, and lets it take back what it shed; else 0. */
int64_t shedding_kept_bytes(const struct shedding *shedding, double now_s);
