/* What the controller tells operators, and what it keeps over a restart. */
#include "control/guest.h"

static enum guest_state state_of(const struct guest *guest, const struct situation *now)
{
    static const enum guest_state states[PHASE_COUNT] = {
        [PHASE_BOOTING] = STATE_BOOTING,         [PHASE_DISTRESSED] = STATE_DISTRESSED,
        [PHASE_YIELDING] = STATE_YIELDING,       [PHASE_SILENT] = STATE_NO_STATISTICS,
        [PHASE_UNREACHABLE] = STATE_UNREACHABLE, [PHASE_STOPPING] = STATE_STOPPING,
    };
    enum guest_state state = states[guest->lifecycle.phase];
    if (guest_is_obstructed(guest))
        return STATE_OBSTRUCTED;
    if (guest_is_hands_off(guest))
        return STATE_HANDS_OFF;
    if (guest->lifecycle.hold == HOLD_RELEASED)
        return STATE_RELEASED;
    if (state == STATE_NO_STATISTICS && guest->facts.driver == DRIVER_ABSENT)
        return STATE_NO_DRIVER;
    if (state != STATE_MANAGED)
        return state;
    if (guest->lifecycle.hold == HOLD_PAUSED)
        return STATE_HELD;
    if (distress_record(guest->panel.states[ADVISER_DISTRESS]).cause != DISTRESS_NONE)
        return STATE_BACKING_OFF;
    return now->is_warm ? STATE_MANAGED : STATE_WARMING_UP;
}

struct guest_report guest_report(const struct guest *guest)
{
    void *const *states = guest->panel.states;
    struct situation now = guest_situation(guest);
    const struct reading *reading = now.reading;
    struct distress_record distress = distress_record(states[ADVISER_DISTRESS]);
    struct cache_record cache = cache_record(states[ADVISER_CACHE]);
    enum guest_state state = state_of(guest, &now);
    const double ends_s[STATE_COUNT] = {[STATE_WARMING_UP] = guest->lifecycle.no_shrinking_until_s,
                                        [STATE_BACKING_OFF] = distress.ends_s,
                                        [STATE_YIELDING] = lifecycle_timeout_s(&guest->lifecycle)};
    int64_t hot_bytes =
        guest->panel.advice.at[LEVEL_HOT_CACHE].size_bytes - reading->steady_need_bytes;
    int64_t cache_bytes = min_bytes(reading->cache_room_bytes, reading->available_bytes);
    if (guest->facts.system != SYSTEM_WINDOWS)
        cache_bytes = min_bytes(cache_bytes, guest->meter.figures.cache_bytes);
    int64_t reserve_bytes = burst_reserve_bytes(states[ADVISER_BURST], &now);
    struct demand_estimate estimate = demand_adviser_estimate(states[ADVISER_DEMAND]);
    estimate.headroom_bytes =
        max_bytes(estimate.headroom_bytes, max_bytes(reserve_bytes, hot_bytes));
    return (struct guest_report){
        .state = state,
        .distress = distress.cause,
        .state_ends_s = ends_s[state],
        .reason = now.balloon->reason,
        .reclaim = now.reclaim,
        .actual_bytes = now.balloon->actual_bytes,
        .target_bytes = now.balloon->target_bytes,
        .need_bytes = reading->is_known ? reading->need_bytes : UNKNOWN,
        .peak_need_bytes =
            reading->is_known ? demand_adviser_peak_bytes(states[ADVISER_DEMAND]) : UNKNOWN,
        .available_bytes = reading->is_known ? reading->available_bytes : UNKNOWN,
        .cache_bytes = reading->is_known ? cache_bytes : UNKNOWN,
        .rss_bytes = reading->rss_bytes,
        .hot_cache_bytes = max_bytes(hot_bytes, 0),
        .burst_reserve_bytes = reserve_bytes,
        .grant_bytes = now.permits.may_grow && guest->account.award.grant_bytes
                           ? guest->account.award.grant_bytes
                           : UNKNOWN,
        .margin_bytes = reading->is_known ? margin_at(&now, now.balloon->actual_bytes) : 0,
        .evicted_bytes = cache.evicted_bytes,
        .reread_bytes = cache.reread_bytes,
        .read_limit_bytes_per_s = guest_may_slow_reads(guest) ? account_read_limit_bytes_per_s(
                                                                    &guest->account, guest->now_s)
                                                              : 0,
        .squeezed = guest->account.award.is_squeezed,
        .is_trimming = guest->trim.home_bytes > 0,
        .reaction_s = burst_reaction_s(states[ADVISER_BURST], &now),
        .deflate_bytes_per_s = now.balloon->deflate_bytes_per_s,
        .sampled_s = reading->requested_s,
        .estimate = estimate,
    };
}

struct explanation guest_explain(const struct guest *guest)
{
    return guest->panel.explanation;
}

struct demand *guest_demand(struct guest *guest)
{
    return guest->demand;
}

struct guest_memory guest_save(const struct guest *guest)
{
    struct cache_record cache = cache_record(guest->panel.states[ADVISER_CACHE]);
    struct distress_record distress = distress_record(guest->panel.states[ADVISER_DISTRESS]);
    int64_t target_bytes = balloon_last_target_bytes(guest->balloon);
    if (target_bytes == 0)
        target_bytes = guest->facts.configured_bytes;
    return (struct guest_memory){
        .hold = guest->lifecycle.hold,
        .target_bytes = guest->lifecycle.must_restore_on_exit ? target_bytes : 0,
        .cache_knee_bytes = cache.hot_bytes,
        .cache_wait_s = cache.wait_s,
        .deflate_bytes_per_s = balloon_position(guest->balloon)->deflate_bytes_per_s,
        .timetable = clock_timetable(guest->panel.states[ADVISER_CLOCK]),
        .run = {.minor_faults = max_bytes(guest->meter.figures.minor_faults, 0),
                .promised_bytes = guest->account.promised_bytes,
                .resident_bytes = guest->account.resident_bytes,
                .evicted_bytes = cache.owed_bytes,
                .evicted_s = cache.evicted_s,
                .unseen_bytes = cache.unseen_bytes,
                .distress = distress.cause,
                .safe_bytes = distress.safe_bytes,
                .hidden_need_bytes = distress.hidden_need_bytes,
                .distress_ends_s = distress.ends_s,
                .rival_moved_s = guest->lifecycle.rival_moved_s,
                .trim_home_bytes = guest->trim.home_bytes,
                .warm_s = guest->lifecycle.no_shrinking_until_s}};
}
