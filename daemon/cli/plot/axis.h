/* Round values along an axis, and their labels. */
#pragma once

#include <math.h>
#include <stddef.h>

enum axis_kind {
    AXIS_NUMBER,
    AXIS_TIME, /* seconds since 1970, labelled in UTC */
};

struct axis {
    const char *title; /* untrusted */
    enum axis_kind kind;
    double low;
    double high;
};

#define AXIS_EMPTY ((struct axis){.low = INFINITY, .high = -INFINITY})
#define MOST_TICKS 12

struct tick {
    double value;
    char label[32];
};

void axis_include(struct axis *axis, double value);

/* Gives the range some width if it has none, and adds a share of it as a margin at each end. */
void axis_widen(struct axis *axis, double low_share, double high_share);

/* From 0 at `low` to 1 at `high`, and no further. */
double axis_position(const struct axis *axis, double value);

size_t axis_ticks(const struct axis *axis, struct tick ret_ticks[MOST_TICKS]);
