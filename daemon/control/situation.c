/* What follows from the state of a guest's parts, and when to sample it next. */
#include "control/guest.h"

/* The longest gaps between samples. All assumed. */
#define IDLE_GAP_S 15.0 /* and three times this once it has been idle as long */
#define SHORTAGE_GAP_S 2.0
#define TROUBLE_GAP_S 0.5

/* Windows touches returned pages again, and a balloon drains NUMA nodes one by one. */
static bool can_be_trimmed(const struct vm_facts *facts)
{
    return facts->system == SYSTEM_LINUX && !facts->has_several_numa_nodes && !facts->is_pinned;
}

/* OpenStack migrates a VM with its present size as its definition. */
enum reclaim_mode guest_reclaim(const struct guest *guest)
{
    const struct vm_facts *facts = &guest->facts;
    enum reclaim_mode mode = guest->policy.reclaim;
    bool can_be_held =
        facts->deflate_on_oom && !facts->is_openstack && !facts->has_several_numa_nodes;
    if (mode == RECLAIM_AUTO)
        mode = can_be_held ? RECLAIM_ALWAYS : RECLAIM_TRIM;
    if (mode == RECLAIM_ALWAYS && facts->obstacle == OBSTACLE_FIXED_MEMORY)
        mode = RECLAIM_TRIM;
    return mode == RECLAIM_TRIM && !can_be_trimmed(facts) ? RECLAIM_PRESSURE : mode;
}

bool guest_is_hands_off(const struct guest *guest)
{
    return guest->policy.reclaim == RECLAIM_NEVER ||
           guest->policy.floor_bytes >= guest->policy.ceiling_bytes;
}

bool guest_is_left_alone(const struct guest *guest)
{
    return guest->lifecycle.phase == PHASE_UNMANAGED || guest->lifecycle.hold == HOLD_RELEASED;
}

bool guest_is_obstructed(const struct guest *guest)
{
    if (guest->facts.obstacle == OBSTACLE_FIXED_MEMORY)
        return guest_reclaim(guest) != RECLAIM_TRIM;
    return guest->facts.obstacle != OBSTACLE_NONE;
}

/* A limit outlasts lost contact. OpenStack would make one part of the VM's definition. */
bool guest_may_slow_reads(const struct guest *guest)
{
    if (guest->lifecycle.phase == PHASE_UNREACHABLE)
        return guest->lifecycle.hold == HOLD_NONE &&
               account_read_limit_bytes_per_s(&guest->account, guest->now_s) > 0;
    return lifecycle_permits(&guest->lifecycle, guest->facts.obstacle).may_shrink &&
           !guest->facts.is_openstack;
}

struct situation guest_situation(const struct guest *guest)
{
    const struct balloon_position *balloon = balloon_position(guest->balloon);
    const struct reading *reading = &guest->meter.reading;
    struct permits permits = lifecycle_permits(&guest->lifecycle, guest->facts.obstacle);
    bool is_small =
        min_bytes(balloon->target_bytes, balloon->actual_bytes + BALLOON_TOLERANCE_BYTES) <
        guest->policy.ceiling_bytes;
    bool is_held = permits.may_grow && is_small && !reading->is_imagined;
    /* Someone else's size stands until the guest's need outgrows it. */
    bool yields =
        lifecycle_yields(&guest->lifecycle, guest->now_s) &&
        guest->lifecycle.phase != PHASE_DISTRESSED &&
        reading->need_bytes < guest->rival_need_bytes + guest->policy.min_headroom_bytes / 4;
    enum reclaim_mode reclaim = guest_reclaim(guest);
    bool is_seen = balloon->target_bytes != UNKNOWN;
    return (struct situation){
        .policy = &guest->policy,
        .facts = &guest->facts,
        .reading = reading,
        .balloon = balloon,
        .permits = {permits.may_grow && is_seen && !yields,
                    permits.may_shrink && is_seen && reading->is_known &&
                        guest->meter.unanswered_since_s == 0 &&
                        !guest->panel.advice.forbids_shrinking,
                    permits.full_size_reason},
        .reclaim = reclaim,
        .is_held = is_held && is_seen,
        .is_sized_to_advice = reclaim == RECLAIM_ALWAYS || guest->trim.home_bytes > 0,
        .is_warm = reading->is_known && guest->now_s >= guest->lifecycle.no_shrinking_until_s &&
                   guest->lifecycle.phase != PHASE_YIELDING,
        .has_missed_news = guest->meter.has_missed_news,
        .expects_job = guest->panel.advice.expects_job,
        .needed_bytes = guest->panel.advice.at[LEVEL_NEED].size_bytes,
        .least_bytes = guest->panel.least_bytes,
        .busy_guests = guest->host->busy_guests,
        .interval_s = guest->host->policy.interval_s,
        .unix_s = guest->host->unix_s,
        .now_s = guest->now_s};
}

/* The longest that a managed guest may go unseen, however idle it looks. */
static double longest_gap_s(const struct guest *guest, const struct situation *now)
{
    enum phase phase = guest->lifecycle.phase;
    bool is_unanswered = guest->meter.unanswered_since_s > 0 || !now->reading->is_known;
    /* A small guest runs again the moment that its hypervisor does. */
    bool is_small = now->balloon->target_bytes != UNKNOWN &&
                    now->balloon->target_bytes < guest->policy.ceiling_bytes;
    if ((phase == PHASE_SILENT && !now->is_held) || (phase == PHASE_UNREACHABLE && !is_small))
        return IDLE_GAP_S / 3;
    /* One more look after each order tells its effect from someone else's. */
    bool is_settling = !now->balloon->has_arrived ||
                       guest->meter.requested_s < now->balloon->commanded_s + TROUBLE_GAP_S / 2;
    if (is_unanswered || phase == PHASE_BOOTING || phase == PHASE_DISTRESSED || is_settling)
        return fmin(TROUBLE_GAP_S, now->interval_s);
    if (guest->is_shrinking)
        return 0.9 * now->interval_s;
    /* Freeing memory, or filling it from a disk, takes too little CPU time to be noticed. */
    if (now->balloon->is_inherited || (guest->host->summary.pool_is_low &&
                                       now->balloon->target_bytes > guest->policy.floor_bytes))
        return fmax(SHORTAGE_GAP_S, now->interval_s);
    double rested_s =
        guest->meter.requested_s - fmax(now->balloon->commanded_s, guest->lifecycle.entered_s);
    /* On a shared socket no event tells of a reboot, which must not meet a small target. */
    bool could_miss_reboot = now->is_held && guest->facts.min_sample_gap_s > 0;
    return fmax(CLAMP(rested_s, IDLE_GAP_S, (could_miss_reboot ? 1 : 3) * IDLE_GAP_S),
                now->interval_s);
}

struct watch guest_watch(const struct guest *guest)
{
    struct situation now = guest_situation(guest);
    struct watch watch = {.latest_s = now.balloon->has_arrived ? IDLE_GAP_S : SHORTAGE_GAP_S,
                          .cpu_s = INFINITY};
    if (!guest_is_left_alone(guest) && guest->facts.obstacle != OBSTACLE_PAUSED) {
        watch = burst_watch(guest->panel.states[ADVISER_BURST], &now);
        watch.latest_s = fmin(fmin(watch.latest_s, guest->panel.advice.sample_gap_s),
                              longest_gap_s(guest, &now));
    }
    double least_s = guest->host->summary.shortage && now.reading->is_known
                         ? burst_shortage_gap_s(guest->panel.states[ADVISER_BURST], &now)
                         : 0;
    double latest_s = fmax(guest->wants_sample_now ? 0 : watch.latest_s,
                           fmax(guest->facts.min_sample_gap_s, fmax(least_s, 0.02)));
    double earliest_s = CLAMP(watch.earliest_s, least_s, latest_s);
    return (struct watch){.earliest_s = guest->meter.requested_s + earliest_s,
                          .latest_s = guest->meter.requested_s + latest_s,
                          .cpu_s = watch.cpu_s};
}
