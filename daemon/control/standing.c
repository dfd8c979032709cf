/* A guest's state, and so what may be done to it. */
#include "control/guest.h"

#define SILENCE_S 3.0
#define BOOT_PATIENCE_S 120.0 /* after which a missing driver is worth saying */

enum reclaim_mode guest_reclaim(const struct guest *guest)
{
    if (guest->policy.reclaim != RECLAIM_AUTO)
        return guest->policy.reclaim;
    return guest->facts.deflate_on_oom ? RECLAIM_ALWAYS : RECLAIM_PRESSURE;
}

double guest_warm_s(const struct guest *guest)
{
    return guest->answering_s + guest->policy.warmup_s;
}

static bool is_hands_off(const struct guest *guest)
{
    return guest->policy.reclaim == RECLAIM_NEVER ||
           guest->policy.floor_bytes >= guest->policy.ceiling_bytes;
}

/* These pass, and a guest that we shrank earlier may need its memory meanwhile. */
static bool is_passing(enum obstacle obstacle)
{
    return obstacle == OBSTACLE_PAUSED || obstacle == OBSTACLE_MIGRATING ||
           obstacle == OBSTACLE_CONFIG_LOCK;
}

bool guest_is_excluded(const struct guest *guest)
{
    enum obstacle obstacle = guest->facts.obstacle;
    return is_hands_off(guest) || guest->hold == HOLD_RELEASED ||
           (obstacle != OBSTACLE_NONE && !is_passing(obstacle));
}

bool guest_is_ballooned(const struct guest *guest)
{
    const struct balloon *balloon = &guest->balloon;
    int64_t ceiling_bytes = guest->policy.ceiling_bytes;
    return !guest->controller->policy.dry_run && balloon->target_bytes != UNKNOWN &&
           (balloon->target_bytes < ceiling_bytes ||
            balloon->actual_bytes < ceiling_bytes - BALLOON_TOLERANCE_BYTES);
}

bool guest_is_silent(const struct guest *guest)
{
    return guest->silent_since_s > 0 && guest->requested_s >= guest->silent_since_s + SILENCE_S;
}

static enum guest_state state_without_figures(const struct guest *guest)
{
    if (guest->booting && guest->now_s < guest->booted_s + BOOT_PATIENCE_S)
        return STATE_BOOTING;
    if (guest->facts.driver == DRIVER_ABSENT)
        return STATE_NO_DRIVER;
    if (guest_is_silent(guest))
        return STATE_NO_STATISTICS;
    return guest->hold == HOLD_PAUSED ? STATE_HELD : STATE_WARMING_UP;
}

enum guest_state guest_state(const struct guest *guest)
{
    double now_s = guest->now_s;
    if (guest->facts.obstacle != OBSTACLE_NONE)
        return STATE_OBSTRUCTED;
    if (is_hands_off(guest))
        return STATE_HANDS_OFF;
    if (guest->hold == HOLD_RELEASED)
        return STATE_RELEASED;
    if (relief_under_way(&guest->relief, now_s))
        return STATE_DISTRESSED;
    if (guest->booting || !guest->reading.known || guest_is_silent(guest))
        return state_without_figures(guest);
    if (guest->hold == HOLD_PAUSED)
        return STATE_HELD;
    if (now_s < guest->stopping_until_s)
        return STATE_STOPPING;
    if (now_s < guest->yield_until_s)
        return STATE_YIELDING;
    if (guest->relief.cause != DISTRESS_NONE)
        return STATE_BACKING_OFF;
    return now_s < guest_warm_s(guest) ? STATE_WARMING_UP : STATE_MANAGED;
}

bool guest_may_grow(const struct guest *guest)
{
    return guest->ours && !guest->booting && !guest_is_excluded(guest) &&
           guest->facts.obstacle != OBSTACLE_PAUSED && guest->balloon.target_bytes != UNKNOWN;
}

/* In a back-off the claim keeps the relief, so only a shortage gets any of it. */
bool guest_may_shrink(const struct guest *guest)
{
    enum guest_state state = guest_state(guest);
    return (state == STATE_MANAGED || state == STATE_BACKING_OFF) && guest->reading.known &&
           guest->now_s >= guest_warm_s(guest) && guest->silent_since_s == 0 &&
           !guest->estimate.fit_failed;
}
