/* How much memory a VM is about to need: its window, its forecast and its learned headroom. */
#pragma once

#include "control/policy.h"

#include <stddef.h>

struct demand;

struct demand_input {
    int64_t need_bytes;           /* the highest seen in this tick */
    int64_t least_headroom_bytes; /* the largest of min_headroom, hot cache and the burst reserve */
    int64_t size_bytes;           /* the size that the VM has now */
    int64_t maximum_bytes;
};

struct demand_estimate {
    int64_t wish_bytes;             /* the larger of the forecast and need + headroom */
    int64_t forecast_bytes;         /* need + headroom at the next tick, with the barrier */
    int64_t unbarred_bytes;         /* the same without the barrier */
    int64_t headroom_bytes;         /* the larger of the least and the learned headroom */
    int64_t learned_headroom_bytes; /* what this VM's past errors call for */
    double slope_bytes_per_tick;
    bool fit_failed; /* the wish is then need + headroom, and must shrink nobody */
};

/* What is worth keeping over a restart, as numbers of a fixed count and meaning. */
size_t demand_memory_length(void);

/* Null when out of memory. Nothing allocates after this, bar a new policy. */
struct demand *demand_new(const struct vm_policy *policy);
void demand_free(struct demand *demand);

/* Keeps what was learned. On -ENOMEM the old policy stays. */
int demand_set_policy(struct demand *demand, const struct vm_policy *policy);

/* Empties the window, as after a reboot. What was learned stays. */
void demand_forget_window(struct demand *demand);

/* Adds one tick's point and looks ahead to the next. All demands share a solver: use one thread. */
struct demand_estimate demand_tick(struct demand *demand, const struct demand_input *input);

/* Copies the newest needs, oldest first, and returns how many. */
size_t demand_window(const struct demand *demand, int64_t *ret_needs_bytes, size_t capacity);

void demand_save(const struct demand *demand, float *ret_memory);

/* Numbers that no demand_save() could have written are ignored. */
void demand_restore(struct demand *demand, const float *memory);
