/* The guest's need with min_headroom, and its forecast with the headroom that it has taught us. */
#include "control/advisers/adviser.h"

struct demand_adviser {
    struct demand *demand;
    struct demand_estimate estimate;
    int64_t peak_bytes; /* of the need in this tick; 0 before a sample */
    int64_t last_peak_bytes;
};

/* If a new policy cannot be set, the gate still has its bounds. */
struct demand *demand_adviser_open(struct demand_adviser *adviser, const struct vm_policy *policy)
{
    if (!adviser->demand)
        adviser->demand = demand_new(policy);
    else
        demand_set_policy(adviser->demand, policy);
    if (!adviser->demand)
        g_error("out of memory");
    return adviser->demand;
}

struct demand_estimate demand_adviser_estimate(const struct demand_adviser *adviser)
{
    return adviser->estimate;
}

int64_t demand_adviser_peak_bytes(const struct demand_adviser *adviser)
{
    return adviser->last_peak_bytes;
}

static void start_afresh(void *state)
{
    struct demand_adviser *adviser = state;
    *adviser = (struct demand_adviser){.demand = adviser->demand};
    demand_forget_window(adviser->demand);
}

static void observe(void *state, const struct situation *now)
{
    struct demand_adviser *adviser = state;
    adviser->peak_bytes = max_bytes(adviser->peak_bytes, now->reading->need_bytes);
}

/* An idle guest is not sampled, so its window repeats the last value. */
static void tick(void *state, const struct situation *now)
{
    struct demand_adviser *adviser = state;
    adviser->last_peak_bytes = adviser->peak_bytes ? adviser->peak_bytes : now->reading->need_bytes;
    adviser->peak_bytes = 0;
    struct demand_input input = {.need_bytes = adviser->last_peak_bytes,
                                 .least_headroom_bytes = now->policy->min_headroom_bytes,
                                 .size_bytes = now->balloon->target_bytes,
                                 .maximum_bytes = now->facts->maximum_bytes};
    if (now->permits.may_grow)
        adviser->estimate = demand_tick(adviser->demand, &input);
}

static struct figure wish(const struct demand_adviser *adviser, const struct situation *now)
{
    const struct demand_estimate *estimate = &adviser->estimate;
    int64_t plain_bytes = adviser->last_peak_bytes + estimate->headroom_bytes;
    /* The learned headroom comes on top of the margin, but is not worth growing for by a little. */
    int64_t size_bytes = now->balloon->target_bytes;
    int64_t learned_bytes =
        with_margin(now, adviser->last_peak_bytes + estimate->learned_headroom_bytes);
    if (learned_bytes < size_bytes + now->policy->min_headroom_bytes / 2)
        learned_bytes = min_bytes(learned_bytes, size_bytes);
    if (learned_bytes > estimate->wish_bytes &&
        estimate->learned_headroom_bytes > now->policy->min_headroom_bytes)
        return (struct figure){learned_bytes, REASON_NEED};
    if (estimate->wish_bytes <= plain_bytes + MIB)
        return (struct figure){estimate->wish_bytes, REASON_NEED};
    if (estimate->forecast_bytes > estimate->unbarred_bytes + MIB)
        return (struct figure){estimate->wish_bytes, REASON_FLOOR};
    return (struct figure){estimate->wish_bytes,
                           estimate->slope_bytes_per_tick > 0 ? REASON_FORECAST : REASON_NEED};
}

static struct advice advise(const void *state, const struct situation *now)
{
    const struct demand_adviser *adviser = state;
    int64_t need_bytes = now->reading->urgent_need_bytes + now->policy->min_headroom_bytes;
    return (struct advice){.at[LEVEL_NEED] = {need_bytes, REASON_NEED},
                           .at[LEVEL_HEADROOM] = wish(adviser, now),
                           .forbids_shrinking = adviser->estimate.fit_failed};
}

const struct adviser_operations demand_adviser = {sizeof(struct demand_adviser), start_afresh,
                                                  observe, tick, advise};
