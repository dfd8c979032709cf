/* Headroom from a classifier's chance of a surge, fitted to this VM's recent ticks alone.
 * The classifying models use this in place of the network. */
#pragma once

#include "control/demand/need_stats.h"
#include "control/policy.h"

struct surge;

/* Starts with the examples of `previous`, which may be null. Null when out of memory. */
struct surge *surge_new(const struct forecast_policy *policy, const struct surge *previous);
void surge_free(struct surge *surge);

/* Call it once a tick, after need_stats_add(). Returns a share of the VM's maximum. */
float surge_headroom(struct surge *surge, const struct need_stats *stats);
