/* A guest's life: facts, events and holds, and what each sample means. */
#include "control/guest.h"

#include <stdlib.h>

#define YIELD_S 300.0
#define STOPPING_S 300.0
#define RESEND_S 1.0
#define SETTLING_S 5.0
#define NEVER_SAMPLED_S (-1e9)

/* A driver that finds nothing to do never reports, and `actual` stays stale. One page does it. */
#define NUDGE_BYTES (4 * KIB)

/* Forgets what the guest has shown of itself, and warms up again. */
static void start_afresh(struct guest *guest)
{
    guest->reading = (struct reading){.cache_bytes = UNKNOWN};
    guest->cache = (struct cache_probe){0};
    guest->shedding = (struct shedding){0};
    guest->estimate = (struct demand_estimate){0};
    guest->peak_need_bytes = UNKNOWN;
    guest->silent_since_s = guest->stopping_until_s = guest->yield_until_s = 0;
    guest->shrinking = false;
    guest->look_now = true;
    demand_forget_window(guest->demand);
}

static void boot(struct guest *guest)
{
    start_afresh(guest);
    guest->relief = (struct relief){0};
    guest->booted_s = guest->now_s;
    guest->booting = true;
    if (!guest->ours || guest_is_excluded(guest))
        return;

    struct balloon *balloon = &guest->balloon;
    int64_t maximum_bytes = guest->facts.maximum_bytes;
    int64_t full_bytes = max_bytes(guest->policy.ceiling_bytes, balloon->target_bytes);
    if (full_bytes < maximum_bytes) {
        guest_raise_to(guest, full_bytes, REASON_REBOOT);
    } else if (balloon->target_bytes != UNKNOWN &&
               min_bytes(balloon->actual_bytes, balloon->target_bytes) <
                   maximum_bytes - NUDGE_BYTES) {
        /* The full size may have been sent already, but the balloon never got there. */
        if (balloon->target_bytes == maximum_bytes)
            balloon->target_bytes = balloon->actual_bytes;
        guest_raise_to(guest, maximum_bytes - NUDGE_BYTES, REASON_REBOOT);
    }
}

static void continue_boot(struct guest *guest, bool answers)
{
    struct balloon *balloon = &guest->balloon;
    if (!guest->ours)
        balloon_adopt(balloon, balloon->actual_bytes, guest->now_s);
    if (!balloon_arrived(balloon))
        return;
    if (guest->ours && balloon->target_bytes == guest->facts.maximum_bytes - NUDGE_BYTES)
        guest_raise_to(guest, guest->facts.maximum_bytes, REASON_REBOOT);
    if (answers) {
        guest->booting = false;
        balloon->lowest_bytes = balloon->highest_bytes = balloon->target_bytes;
    }
}

/* A guest that we are to leave alone first gets back what we took, unless it has a new master. */
static void let_go_if_excluded(struct guest *guest)
{
    if (!guest->ours || !guest_is_excluded(guest) || guest->balloon.target_bytes == UNKNOWN)
        return;
    enum obstacle obstacle = guest->facts.obstacle;
    if (obstacle != OBSTACLE_PVESTATD && obstacle != OBSTACLE_NO_BALLOON)
        guest_raise_to(guest, guest->facts.configured_bytes, REASON_RELEASE);
    guest->ours = false;
}

struct guest *guest_new(struct controller *controller, const struct vm_policy *policy,
                        const struct vm_facts *facts, double now_s)
{
    struct guest *guest = calloc(1, sizeof *guest);
    if (!guest)
        return NULL;
    guest->demand = demand_new(policy);
    if (!guest->demand || controller_enlist(controller, guest) < 0) {
        demand_free(guest->demand);
        free(guest);
        return NULL;
    }
    guest->policy = *policy;
    guest->facts = *facts;
    guest->now_s = guest->attached_s = now_s;
    guest->requested_s = NEVER_SAMPLED_S;
    guest->rss_bytes = UNKNOWN;
    balloon_forget(&guest->balloon);
    burst_init(&guest->burst);
    start_afresh(guest);
    return guest;
}

void guest_free(struct guest *guest)
{
    if (!guest)
        return;
    controller_dismiss(guest->controller, guest);
    demand_free(guest->demand);
    free(guest);
}

/* The hypervisor has moved `actual` and the target by itself: learn them anew. */
static void lose_track(struct guest *guest)
{
    start_afresh(guest);
    balloon_forget(&guest->balloon);
    guest->order_waiting = guest->booting = false;
    guest->resend_s = 0;
}

void guest_update(struct guest *guest, const struct vm_policy *policy, const struct vm_facts *facts,
                  double now_s)
{
    struct vm_facts before = guest->facts;
    guest->now_s = now_s;
    guest->policy = *policy;
    guest->facts = *facts;
    demand_set_policy(guest->demand, policy); /* On failure the gate still has the new bounds. */
    guest->estimate.wish_bytes = min_bytes(guest->estimate.wish_bytes, policy->ceiling_bytes);

    if (facts->maximum_bytes != before.maximum_bytes)
        lose_track(guest);
    if (facts->obstacle != before.obstacle || facts->driver != before.driver) {
        guest->look_now = true;
        guest->silent_since_s = 0;
        guest->balloon.progress_s = now_s;
    }
    /* A driver that goes takes the balloon with it, and the next one obeys the old target. */
    if (facts->driver == DRIVER_ABSENT && before.driver == DRIVER_BOUND)
        boot(guest);
    let_go_if_excluded(guest);
}

void guest_notify(struct guest *guest, enum vm_event event, double now_s)
{
    guest->now_s = now_s;
    guest->look_now = true;
    if (event == EVENT_RESET) {
        boot(guest);
    } else if (event == EVENT_HOTPLUG || event == EVENT_MIGRATED) {
        lose_track(guest);
    } else if (event == EVENT_POWERDOWN) {
        guest->stopping_until_s = now_s + STOPPING_S;
        guest_grow_if_due(guest);
    } else if (event == EVENT_CONTACT_GAP) {
        guest->reading.fresh = false;
    }
}

void guest_hold(struct guest *guest, enum hold hold, double now_s)
{
    guest->now_s = now_s;
    guest->hold = hold;
    guest->look_now = true;
    let_go_if_excluded(guest);
}

static void relieve(struct guest *guest, enum distress cause)
{
    relief_escalate(&guest->relief, cause, &guest->balloon, &guest->policy, guest->now_s);
}

/* The old target would go on pulling the guest down, so it is replaced whatever the budget says. */
static void withdraw_target(struct guest *guest, enum distress cause)
{
    int64_t actual_bytes = guest->balloon.actual_bytes;
    int64_t size_bytes = actual_bytes + guest->policy.min_headroom_bytes;
    if (actual_bytes <= guest->policy.ceiling_bytes)
        size_bytes = min_bytes(size_bytes, guest->policy.ceiling_bytes);
    relieve(guest, cause);
    guest_raise_to(guest, size_bytes, REASON_DISTRESS);
}

static void yield(struct guest *guest)
{
    if (guest->now_s >= guest->yield_until_s)
        guest->yield_need_bytes = guest->reading.need_bytes;
    guest->yield_until_s = guest->now_s + YIELD_S;
    guest->resend_s = 0;
    balloon_adopt(&guest->balloon, guest->balloon.actual_bytes, guest->now_s);
}

/* A guest deflates only for memory that it needs; anyone else's rise leaves it room to spare. */
static bool deflated_itself(const struct guest *guest)
{
    int64_t need_bytes = guest->reading.urgent_need_bytes;
    return guest->facts.deflate_on_oom_offered &&
           (guest->silent_since_s > 0 ||
            need_bytes + guest->policy.min_headroom_bytes / 2 > guest->balloon.target_bytes);
}

/* A balloon that is moving when we find it obeys a target from before our time. */
static bool obeys_earlier_target(const struct guest *guest)
{
    return guest->order.reason == REASON_NONE && guest->now_s < guest->attached_s + SETTLING_S;
}

static void judge_balloon(struct guest *guest, enum balloon_news news)
{
    struct balloon *balloon = &guest->balloon;
    if (news == BALLOON_AS_ORDERED)
        return;
    if (!guest->ours) {
        balloon_adopt(balloon, balloon->actual_bytes, guest->now_s);
    } else if (news == BALLOON_INFLATION_STALLED) {
        withdraw_target(guest, DISTRESS_STALLED_INFLATION);
    } else if (news == BALLOON_DEFLATION_STALLED) {
        guest_resend(guest);
    } else if (news == BALLOON_ROSE_UNASKED && deflated_itself(guest)) {
        withdraw_target(guest, DISTRESS_SELF_DEFLATION);
    } else if (!obeys_earlier_target(guest)) {
        yield(guest);
    } else {
        balloon_adopt(balloon, balloon->actual_bytes, guest->now_s);
        if (news ==
            BALLOON_FELL_UNASKED) /* It may be a new kernel's, after a reboot that we missed. */
            boot(guest);
    }
}

static void judge_figures(struct guest *guest, const struct watch *watch)
{
    const struct reading *reading = &guest->reading;
    guest->peak_need_bytes = max_bytes(guest->peak_need_bytes, reading->need_bytes);

    struct burst_context burst = guest_burst_context(guest);
    struct cache_context cache = guest_cache_context(guest);
    burst_observe(&guest->burst, &burst, reading, watch);
    cache_observe(&guest->cache, &cache);
    enum distress cause = relief_diagnose(&guest->relief, reading, &guest->policy,
                                          guest_may_grow(guest) && guest_is_ballooned(guest));
    if (cause != DISTRESS_NONE)
        relieve(guest, cause);
}

static void judge_silence(struct guest *guest)
{
    if (guest->facts.obstacle == OBSTACLE_PAUSED || guest->facts.obstacle == OBSTACLE_MIGRATING)
        return;
    if (guest->silent_since_s == 0)
        guest->silent_since_s = guest->now_s;
    if (!guest_may_grow(guest) || !guest_is_ballooned(guest))
        return;
    if (guest->facts.driver == DRIVER_ABSENT)
        boot(guest);
    else if (guest_is_silent(guest) && guest->balloon.target_bytes < guest->policy.ceiling_bytes)
        relieve(guest, DISTRESS_SILENT);
}

static enum balloon_news follow_balloon(struct guest *guest, const struct sample *sample)
{
    if (!sample_has_sizes(sample, &guest->facts))
        return BALLOON_AS_ORDERED;
    if (guest->controller->policy.dry_run && guest->balloon.target_bytes != UNKNOWN)
        return BALLOON_AS_ORDERED;
    return balloon_observe(&guest->balloon, sample);
}

void guest_observe(struct guest *guest, const struct sample *sample)
{
    struct watch watch = guest_watch(guest);
    guest->now_s = sample->received_s;
    guest->requested_s = sample->requested_s;
    guest->look_now = false;
    if (sample->rss_bytes != UNKNOWN)
        guest->rss_bytes = sample->rss_bytes;

    bool was_known = guest->reading.known;
    enum balloon_news news = follow_balloon(guest, sample);
    enum verdict verdict = reading_take(&guest->reading, sample, &guest->facts);
    bool answers = verdict == VERDICT_NEW_FIGURES || verdict == VERDICT_REBOOTED;
    if (answers) {
        guest->silent_since_s = 0;
        guest->ours |= !guest_is_excluded(guest) && guest->facts.obstacle == OBSTACLE_NONE;
    }
    if (guest->reading.known && !was_known)
        guest->warm_s = guest->now_s + guest->policy.warmup_s;
    let_go_if_excluded(guest);

    if (verdict == VERDICT_REBOOTED) {
        boot(guest);
        guest->look_now = false;
        return;
    }
    if (verdict == VERDICT_NO_ANSWER)
        judge_silence(guest);
    if (guest->booting && guest->balloon.target_bytes != UNKNOWN)
        continue_boot(guest, answers);
    else
        judge_balloon(guest, news);
    if (answers && guest->reading.known)
        judge_figures(guest, &watch);
    if (guest->reading.known) {
        struct cache_context cache = guest_cache_context(guest);
        cache_observe_disks(&guest->cache, &cache, sample);
    }
    guest_grow_if_due(guest);
}

bool guest_take_order(struct guest *guest, struct order *ret_order)
{
    if (!guest->order_waiting)
        return false;
    guest->order_waiting = false;
    *ret_order = guest->order;
    return true;
}

void guest_order_failed(struct guest *guest, double now_s)
{
    guest->resend_s = now_s + RESEND_S;
}
