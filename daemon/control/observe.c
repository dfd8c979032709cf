/* What each sample means for a guest. */
#include "control/guest.h"

#define YIELD_S 300.0
#define SETTLING_S 5.0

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
        /* It may be a new kernel's, after a reboot that we missed. */
        if (news == BALLOON_FELL_UNASKED)
            guest_boot(guest);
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
        guest_boot(guest);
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

/* The same statistics as before are believable only if nothing should have changed them. */
static bool missed_news(const struct guest *guest, enum verdict verdict)
{
    if (verdict != VERDICT_NOTHING_NEW)
        return verdict == VERDICT_NO_ANSWER;
    return guest->now_s < guest->burst.rising_until_s ||
           guest->reading.last_actual_bytes != guest->reading.last.actual_after_bytes;
}

void guest_observe(struct guest *guest, const struct sample *sample)
{
    struct watch watch = guest_watch(guest);
    guest->now_s = sample->received_s;
    guest->requested_s = sample->requested_s;
    if (sample->requested_s < guest->booted_s)
        return; /* It shows the old kernel, and would start the warm-up too soon. */
    guest->look_now = false;
    if (sample->rss_bytes != UNKNOWN)
        guest->rss_bytes = sample->rss_bytes;

    bool was_known = guest->reading.known;
    enum balloon_news news = follow_balloon(guest, sample);
    enum verdict verdict = reading_take(&guest->reading, sample, &guest->facts);
    guest->figures_overdue = missed_news(guest, verdict);
    bool answers = verdict == VERDICT_NEW_FIGURES || verdict == VERDICT_REBOOTED;
    if (answers) {
        guest->silent_since_s = 0;
        guest->ours |= !guest_is_excluded(guest) && guest->facts.obstacle == OBSTACLE_NONE;
    }
    if (guest->reading.known && !was_known)
        guest->answering_s = guest->now_s;
    guest_let_go_if_excluded(guest);

    if (verdict == VERDICT_REBOOTED || (answers && guest_doubts_actual(guest))) {
        guest_boot(guest);
        guest->look_now = false;
        return;
    }
    if (verdict == VERDICT_NO_ANSWER)
        judge_silence(guest);
    if (guest->booting && guest->balloon.target_bytes != UNKNOWN)
        guest_continue_boot(guest, answers);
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
