/* Follows a balloon: whether it goes where it was sent, and how fast. */
#pragma once

#include "control/observation.h"

/* Drivers move the balloon in batches of a few MiB at most. */
#define BALLOON_TOLERANCE_BYTES (4 * MIB)

enum balloon_news {
    BALLOON_AS_ORDERED,
    BALLOON_ROSE_UNASKED,
    BALLOON_FELL_UNASKED,
    BALLOON_INFLATION_STALLED,
    BALLOON_DEFLATION_STALLED,
};

struct balloon {
    int64_t actual_bytes; /* UNKNOWN until the first sample, as is the target */
    int64_t target_bytes;
    int64_t lowest_bytes; /* the span in which our own orders can have left it */
    int64_t highest_bytes;
    int64_t progress_bytes; /* where and when it last moved, or was last sent off */
    double progress_s;
    double ordered_s;
    double seen_s;
    bool deflating;             /* when last seen */
    double deflate_bytes_per_s; /* 0 until measured */
};

/* The next sample's size becomes the target. */
void balloon_forget(struct balloon *balloon);

/* Takes this size for both `actual` and the target. */
void balloon_adopt(struct balloon *balloon, int64_t size_bytes, double now_s);

void balloon_ordered(struct balloon *balloon, int64_t target_bytes, double now_s);

/* The sample must have sizes. */
enum balloon_news balloon_observe(struct balloon *balloon, const struct sample *sample);

bool balloon_arrived(const struct balloon *balloon);
