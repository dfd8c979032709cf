/* One regression workspace for all VMs, as it is larger than all else that a VM keeps.
 * So every demand must be used from the same thread. */
#pragma once

#include <aerostat/regression.h>

/* Assumed: they bound the time of a tick. The best fit found by then is used. Sizes are whole MiB,
 * so a finer tolerance would be wasted. */
#define SOLVER_ITERATIONS 30
#define SOLVER_TOLERANCE 1e-2

/* Makes room for problems of this size with one query, until solver_release().
 * False when out of memory. */
bool solver_reserve(size_t rows, size_t terms);
void solver_release(void);

/* False if the fit fails. Its arrays last until the next call here. */
bool solver_fit(const struct regression_data *data, const struct regression_params *params,
                struct regression_fit *ret_fit);
