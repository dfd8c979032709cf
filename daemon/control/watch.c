/* When to sample a guest. */
#include "control/guest.h"

#define IDLE_PERIOD_S 15.0
#define LONGEST_IDLE_PERIOD_S 45.0
#define UNANSWERED_PERIOD_S 5.0
#define TESTING_PERIOD_S 2.0
#define SHORTAGE_PERIOD_S 2.0
#define TROUBLE_PERIOD_S 0.5
#define SHORTEST_GAP_S 0.02

/* Freeing memory takes too little CPU time to be noticed. */
static bool may_have_memory_for_others(const struct guest *guest)
{
    const struct claim *claim = &guest->claim;
    return claim->can_shrink && claim->essential_bytes > claim->floor_bytes &&
           controller_budget(guest->controller).pool_is_low;
}

/* The longest that the guest may go unseen, however idle it looks. */
static double longest_gap_s(const struct guest *guest)
{
    double interval_s = guest->controller->policy.interval_s;
    if (guest->look_now)
        return 0;
    if (guest_is_excluded(guest) || guest->facts.obstacle == OBSTACLE_PAUSED)
        return IDLE_PERIOD_S;

    bool unanswered = guest->silent_since_s > 0 || !guest->reading.known;
    bool owed =
        guest->ours && !guest->booting && guest->balloon.target_bytes < guest->policy.ceiling_bytes;
    if (unanswered && !owed && guest_is_silent(guest))
        return UNANSWERED_PERIOD_S;
    if (unanswered || guest->booting || !balloon_arrived(&guest->balloon) ||
        relief_under_way(&guest->relief, guest->now_s))
        return fmin(TROUBLE_PERIOD_S, interval_s);
    if (guest->shrinking)
        return 0.9 * interval_s;
    if (cache_is_testing(&guest->cache, guest->now_s) || shedding_is_testing(&guest->shedding))
        return TESTING_PERIOD_S;
    if (may_have_memory_for_others(guest))
        return fmax(SHORTAGE_PERIOD_S, interval_s);
    double rested_s = guest->requested_s - fmax(guest->balloon.ordered_s, guest->answering_s);
    return fmax(fmin(fmax(rested_s, IDLE_PERIOD_S), LONGEST_IDLE_PERIOD_S), interval_s);
}

/* With times counted from the last request. */
static struct watch watch_for_activity(const struct guest *guest)
{
    if (guest_is_excluded(guest) || guest->facts.obstacle == OBSTACLE_PAUSED)
        return (struct watch){.latest_s = INFINITY, .cpu_s = INFINITY};

    /* A guest that has all its memory can come to no harm: once a tick is enough. */
    struct burst_context context = guest_burst_context(guest);
    int64_t spare_bytes = LARGEST_SIZE_BYTES;
    if (guest_is_ballooned(guest) && guest->reading.known)
        spare_bytes =
            guest->figures_overdue ? 0 : context.size_bytes - guest->reading.urgent_need_bytes;
    return burst_watch(&guest->burst, &context, spare_bytes);
}

struct watch guest_watch(const struct guest *guest)
{
    struct watch watch = watch_for_activity(guest);
    double shortest_s = fmax(SHORTEST_GAP_S, guest->facts.min_sample_gap_s);
    double latest_s = fmax(fmin(watch.latest_s, longest_gap_s(guest)), shortest_s);
    return (struct watch){.earliest_s = guest->requested_s + fmin(watch.earliest_s, latest_s),
                          .latest_s = guest->requested_s + latest_s,
                          .cpu_s = watch.cpu_s};
}
