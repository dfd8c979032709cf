/* A wait that doubles each time that the same trouble returns. */
#pragma once

#include <math.h>

#define LONGEST_BACKOFF_S 3600.0

struct backoff {
    double length_s;
    double ends_s;
};

/* Trouble that stayed away for an hour after the last wait starts again from `first_s`. */
static inline void backoff_start(struct backoff *backoff, double first_s, double now_s)
{
    double doubled_s = now_s < backoff->ends_s + LONGEST_BACKOFF_S ? 2 * backoff->length_s : 0;
    backoff->length_s = fmin(fmax(first_s, doubled_s), LONGEST_BACKOFF_S);
    backoff->ends_s = now_s + backoff->length_s;
}
