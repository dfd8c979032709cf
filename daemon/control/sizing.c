/* A guest's claim on the budget, and the orders that follow from its grant. */
#include "control/gate.h"
#include "control/guest.h"

/* A guest whose balloon someone else set is only overruled once its need has risen this much. */
#define YIELD_MARGIN_BYTES (32 * MIB)
#define SAMPLE_AGE_GRACE_S 0.25

struct burst_context guest_burst_context(const struct guest *guest)
{
    return (struct burst_context){
        .policy = &guest->policy,
        .facts = &guest->facts,
        .size_bytes = min_bytes(guest->balloon.actual_bytes, guest->balloon.target_bytes),
        .interval_s = guest->controller->policy.interval_s,
        .deflate_bytes_per_s = guest->balloon.deflate_bytes_per_s,
        .busy_guests = guest->controller->busy_guests};
}

struct cache_context guest_cache_context(const struct guest *guest)
{
    return (struct cache_context){.policy = &guest->policy,
                                  .reading = &guest->reading,
                                  .size_bytes = guest->balloon.actual_bytes,
                                  .now_s = guest->now_s};
}

static int64_t least_headroom_bytes(const struct guest *guest)
{
    struct burst_context burst = guest_burst_context(guest);
    struct cache_context cache = guest_cache_context(guest);
    return max_bytes(guest->policy.min_headroom_bytes,
                     max_bytes(burst_reserve_bytes(&guest->burst, &burst),
                               cache_hot_bytes(&guest->cache, &cache)));
}

static int64_t relief_bytes(const struct guest *guest)
{
    /* Windows shuts down many times faster with its balloon empty. */
    if (guest->now_s < guest->stopping_until_s)
        return guest->policy.ceiling_bytes;
    int64_t size_bytes =
        max_bytes(guest->relief.size_bytes, burst_ahead_bytes(&guest->burst, guest->now_s));
    bool backing_off = guest->relief.cause != DISTRESS_NONE;
    return backing_off ? max_bytes(size_bytes, guest->balloon.target_bytes) : size_bytes;
}

static bool leaves_size_to_others(const struct guest *guest)
{
    return guest->now_s < guest->yield_until_s && !relief_under_way(&guest->relief, guest->now_s) &&
           guest->reading.need_bytes < guest->yield_need_bytes + YIELD_MARGIN_BYTES;
}

static bool takes_grants(const struct guest *guest)
{
    return guest_may_grow(guest) && !leaves_size_to_others(guest);
}

/* Rounded as the gate will round it, so that the budget counts what is really given. */
static int64_t level_above(const struct claim *claim, int64_t below_bytes, int64_t bytes)
{
    return clamp_bytes(round_up_to_mib(bytes), below_bytes, claim->ceiling_bytes);
}

static void set_levels(struct claim *claim, const struct guest *guest)
{
    struct burst_context burst = guest_burst_context(guest);
    struct cache_context cache = guest_cache_context(guest);
    int64_t need_bytes = guest->reading.urgent_need_bytes;
    int64_t essential_bytes =
        max_bytes(need_bytes + max_bytes(guest->policy.min_headroom_bytes,
                                         burst_least_reserve_bytes(&guest->burst, &burst)),
                  guest->relief.safe_bytes);
    int64_t cached_bytes =
        need_bytes + max_bytes(cache_hot_bytes(&guest->cache, &cache),
                               shedding_kept_bytes(&guest->shedding, guest->now_s));
    int64_t wish_bytes = max_bytes(burst_guarded_bytes(&guest->burst, &burst, need_bytes),
                                   guest->estimate.wish_bytes);
    if (shedding_is_testing(&guest->shedding))
        wish_bytes = max_bytes(wish_bytes, guest->balloon.target_bytes);

    claim->essential_bytes = level_above(claim, claim->floor_bytes, essential_bytes);
    claim->cached_bytes = level_above(claim, claim->essential_bytes, cached_bytes);
    claim->wish_bytes = level_above(claim, claim->cached_bytes, wish_bytes);
    claim->relief_bytes = level_above(claim, claim->wish_bytes, relief_bytes(guest));
}

static void update_claim(struct guest *guest)
{
    struct claim *claim = &guest->claim;
    const struct balloon *balloon = &guest->balloon;
    bool seen = balloon->target_bytes != UNKNOWN;

    claim->ceiling_bytes = guest->policy.ceiling_bytes;
    claim->floor_bytes = min_bytes(guest->policy.floor_bytes, claim->ceiling_bytes);
    claim->actual_bytes = seen ? balloon->actual_bytes : guest->facts.configured_bytes;
    claim->target_bytes = seen ? balloon->target_bytes : guest->facts.configured_bytes;
    claim->rss_bytes = guest->controller->policy.dry_run ? UNKNOWN : guest->rss_bytes;
    claim->shares = guest->policy.shares;
    /* A guest can feign a reboot or move its own balloon, so what it holds meanwhile must not rank
     * above its neighbours' needs, as the size of one that is left alone does. */
    claim->fixed = !guest->ours || !seen || guest_is_excluded(guest) ||
                   guest->facts.obstacle == OBSTACLE_PAUSED;
    if (!takes_grants(guest))
        claim->ceiling_bytes =
            clamp_bytes(claim->target_bytes, claim->floor_bytes, claim->ceiling_bytes);
    claim->can_shrink = guest_may_shrink(guest);
    claim->keeps_surplus = guest_reclaim(guest) == RECLAIM_PRESSURE;
    claim->deflate_on_oom = guest->facts.deflate_on_oom;
    set_levels(claim, guest);

    /* Their balloons free nothing, or their `actual` means nothing. */
    enum obstacle obstacle = guest->facts.obstacle;
    if (obstacle == OBSTACLE_PASSTHROUGH || obstacle == OBSTACLE_HUGEPAGES ||
        obstacle == OBSTACLE_LOCKED_MEMORY || guest->facts.driver == DRIVER_ABSENT)
        claim->target_bytes = guest->facts.maximum_bytes;
}

static void place_order(struct guest *guest, int64_t target_bytes, enum reason reason)
{
    if (!guest->order_waiting)
        guest->order.from_bytes = guest->balloon.target_bytes;
    guest->order.target_bytes = target_bytes;
    guest->order.reason = reason;
    guest->order_waiting = true;
    guest->resend_s = 0;
    if (guest->controller->policy.dry_run)
        balloon_adopt(&guest->balloon, target_bytes, guest->now_s);
    else
        balloon_ordered(&guest->balloon, target_bytes, guest->now_s);
}

static struct gate_input gate_input(const struct guest *guest, int64_t proposal_bytes)
{
    return (struct gate_input){
        .floor_bytes = guest->policy.floor_bytes,
        .ceiling_bytes = guest->policy.ceiling_bytes,
        .least_safe_bytes =
            max_bytes(guest->reading.worst_need_bytes + guest->policy.min_headroom_bytes,
                      guest->relief.safe_bytes),
        .target_bytes = guest->balloon.target_bytes,
        .proposal_bytes = proposal_bytes,
    };
}

static enum reason reason_for(const struct guest *guest, int64_t size_bytes)
{
    const struct claim *claim = &guest->claim;
    bool grows = size_bytes > claim->target_bytes;
    bool distressed = guest->relief.cause != DISTRESS_NONE;
    if (!grows && claim->squeezed)
        return REASON_SHORTAGE;
    if (!grows && claim->target_bytes > claim->ceiling_bytes)
        return REASON_CEILING;
    if (size_bytes > claim->relief_bytes)
        return REASON_ROOM;
    if (grows && distressed && claim->target_bytes < guest->relief.size_bytes)
        return REASON_DISTRESS;
    if (size_bytes > claim->wish_bytes)
        return guest->now_s < guest->stopping_until_s ? REASON_RELEASE : REASON_BURST;

    int64_t unfloored_bytes = guest->reading.urgent_need_bytes + guest->estimate.headroom_bytes;
    if (unfloored_bytes < claim->floor_bytes &&
        size_bytes <= claim->floor_bytes + guest->policy.forecast.barrier_width_bytes)
        return REASON_FLOOR;
    if (claim->cached_bytes > claim->essential_bytes &&
        claim->cached_bytes + MIB >= unfloored_bytes)
        return REASON_CACHE;
    bool forecast_leads = guest->estimate.slope_bytes_per_tick > 0 &&
                          guest->estimate.wish_bytes > unfloored_bytes + MIB;
    return grows && forecast_leads ? REASON_FORECAST : REASON_NEED;
}

void guest_grow_if_due(struct guest *guest)
{
    update_claim(guest);
    struct claim *claim = &guest->claim;
    if (!takes_grants(guest) || claim->relief_bytes <= claim->target_bytes)
        return;
    struct gate_input input = gate_input(guest, budget_draw(guest->controller->budget, claim));
    int64_t target_bytes = gate_pass(&input);
    if (target_bytes != input.target_bytes)
        place_order(guest, target_bytes, reason_for(guest, input.proposal_bytes));
}

/* Giving memory back is the one thing that the budget does not hold up, and that may pass a
 * ceiling set below the size that the guest is owed or already has. */
void guest_raise_to(struct guest *guest, int64_t size_bytes, enum reason reason)
{
    if (guest->balloon.target_bytes == UNKNOWN)
        return;
    struct gate_input input = gate_input(guest, size_bytes);
    input.ceiling_bytes = min_bytes(size_bytes, guest->facts.maximum_bytes);
    int64_t target_bytes = gate_pass(&input);
    if (target_bytes != input.target_bytes)
        place_order(guest, target_bytes, reason);
}

/* Never below `actual`: resending an old target would squeeze a guest that has deflated itself. */
void guest_resend(struct guest *guest)
{
    const struct balloon *balloon = &guest->balloon;
    if (balloon->target_bytes != UNKNOWN)
        place_order(guest, max_bytes(balloon->target_bytes, balloon->actual_bytes),
                    guest->order.reason);
}

static void forecast(struct guest *guest)
{
    struct cache_context cache = guest_cache_context(guest);
    if (guest_state(guest) == STATE_MANAGED)
        cache_tick(&guest->cache, &cache);
    shedding_tick(&guest->shedding, guest->balloon.target_bytes, guest->reading.need_bytes,
                  guest->now_s);

    struct demand_input input = {.need_bytes = guest->peak_need_bytes,
                                 .least_headroom_bytes = least_headroom_bytes(guest),
                                 .size_bytes = guest->balloon.target_bytes,
                                 .maximum_bytes = guest->facts.maximum_bytes};
    guest->estimate = demand_tick(guest->demand, &input);
}

void guest_prepare_tick(struct guest *guest, double now_s)
{
    guest->now_s = now_s;
    relief_expire(&guest->relief, now_s);
    if (guest->resend_s > 0 && now_s >= guest->resend_s)
        guest_resend(guest);

    /* An idle guest is not sampled, so its window repeats the last value. */
    if (guest->peak_need_bytes == UNKNOWN)
        guest->peak_need_bytes = guest->reading.need_bytes;
    if (guest->reading.known && guest_may_grow(guest))
        forecast(guest);
    guest->peak_need_bytes = UNKNOWN;
    update_claim(guest);
}

static bool has_sample_to_shrink_on(const struct guest *guest)
{
    const struct reading *reading = &guest->reading;
    double oldest_s = guest->now_s - SAMPLE_AGE_GRACE_S -
                      fmax(guest->controller->policy.interval_s, guest->facts.min_sample_gap_s);
    return reading->fresh && reading->requested_s >= fmax(oldest_s, guest->balloon.ordered_s) &&
           balloon_arrived(&guest->balloon);
}

void guest_apply_grant(struct guest *guest)
{
    const struct claim *claim = &guest->claim;
    guest->shrinking = false;
    if (!takes_grants(guest))
        return;

    struct gate_input input = gate_input(guest, claim->grant_bytes);
    /* The pool is topped up at the usual pace; only a low one calls for large and tiny steps. */
    input.shortage = claim->squeezed && controller_budget(guest->controller).pool_is_low;
    input.may_shrink = claim->can_shrink;
    int64_t target_bytes = gate_pass(&input);
    guest->shrinking = target_bytes < input.target_bytes;
    if (target_bytes == input.target_bytes || (guest->shrinking && !has_sample_to_shrink_on(guest)))
        return;

    /* Only a guest that reports its cache has a kernel whose habits we are judging. */
    if (guest->shrinking && guest->reading.cache_bytes != UNKNOWN)
        shedding_note_shrink(&guest->shedding, input.target_bytes, target_bytes,
                             guest->reading.need_bytes, guest->now_s);
    place_order(guest, target_bytes, reason_for(guest, claim->grant_bytes));
}

/* Just after a hotplug or a migration its size is unknown. The budget then counts it in full, and
 * the full size is the one target that is sure not to shrink it. */
static void release_unseen(struct guest *guest)
{
    int64_t maximum_bytes = guest->facts.maximum_bytes;
    if (!guest->ours || guest->balloon.target_bytes != UNKNOWN ||
        guest->facts.configured_bytes < maximum_bytes)
        return;
    balloon_adopt(&guest->balloon, min_bytes(guest->order.target_bytes, maximum_bytes),
                  guest->now_s);
    place_order(guest, maximum_bytes, REASON_RELEASE);
}

void guest_claim_give_back(struct guest *guest, double now_s)
{
    guest->now_s = now_s;
    if (guest->order.target_bytes > 0)
        release_unseen(guest);
    update_claim(guest);
    struct claim *claim = &guest->claim;
    claim->fixed = !guest->ours || guest->balloon.target_bytes == UNKNOWN;
    claim->ceiling_bytes = guest->facts.configured_bytes;
    int64_t *levels[] = {&claim->floor_bytes, &claim->essential_bytes, &claim->cached_bytes,
                         &claim->wish_bytes, &claim->relief_bytes};
    for (size_t i = 0; i < sizeof levels / sizeof *levels; i++)
        *levels[i] = min_bytes(*levels[i], claim->ceiling_bytes);
}
