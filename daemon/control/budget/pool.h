/* One limit on the guests inside it: an explicit budget, the host, or a cgroup. An explicit budget
 * counts sizes. The others count resident memory: there a shrink through untouched pages frees
 * nothing, so none is asked for. */
#pragma once

#include "control/budget.h"
#include "control/budget/fill.h"

struct pool_reading {
    int64_t bytes; /* the budget, or the available memory; UNKNOWN if there is no such limit */
    int64_t reserve_bytes;
    int limit_index; /* -1 if every guest is inside */
    bool counts_sizes;
    bool is_stalling; /* which doubles the reserve */
};

struct pool {
    struct pool_reading reading;
    double read_s; /* 0 while there is no such limit */
    double fall_bytes_per_s;
    int64_t expected_fall_bytes; /* gifts that have not shown in the reading yet */
    double short_until_s, exceeded_until_s;
    int64_t unspent_bytes;
    struct remainder left;
    struct budget_summary summary;
};

void pool_read(struct pool *pool, struct pool_reading reading, const struct budget_input *input);
bool pool_holds(const struct pool *pool, const struct claim *claim);

/* These make an award to each guest inside. Unless `is_enforced`, a pool is only measured. */
void pool_share(struct pool *pool, const struct budget_input *input, bool is_enforced,
                bool allows_gifts);
void pool_give_back(const struct pool *pool, const struct budget_input *input);

void pool_charge(struct pool *pool, int64_t need_bytes, int64_t grown_bytes); /* for a draw */
