/* The schedule of the solvers that follow one row's gradient at a time. */
#pragma once

#include "vector.h"

/* The share of the full step to take in a pass. It falls towards 0, so that the noise of single
 * rows dies away, in cycles that grow fourfold, so that an easy problem is done after a short one.
 */
static inline double rg_annealing(unsigned pass, unsigned passes)
{
    unsigned start = passes, end;
    do {
        end = start;
        start = end >= 16 ? end / 4 : 0;
    } while (start > pass);
    return square(square((double)(end - pass) / (end - start)));
}
