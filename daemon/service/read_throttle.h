/* Keeps a VM's limit on reads at what the controller wants, and never forgets one that may be on.
 */
#pragma once

#include "hypervisor/hypervisor.h"

/* Starts zeroed. */
struct read_throttle {
    int64_t asked_bytes_per_s;
    double first_asked_s; /* for that figure; 0 before any */
    double asked_s;
    bool may_be_in_force; /* from setting a limit until its lifting is confirmed */
};

/* Call it often. The first call lifts a limit that an earlier daemon, or another host's, left. */
void read_throttle_follow(struct read_throttle *throttle, struct vm *vm, int64_t bytes_per_s,
                          double now_s);
bool read_throttle_may_be_on(const struct read_throttle *throttle, const struct vm *vm);
