/* From a guest's advice to its claim, and from its grant to the gate. */
#include "control/gate.h"
#include "control/guest.h"

#define OUTAGE_GRACE_S 60.0 /* assumed: a restart of libvirtd is no cause for an alert */

/* The budget does not see a trim: it counts the guest at the size that it will return to. */
static int64_t counted_target_bytes(const struct guest *guest)
{
    int64_t bytes = max_bytes(balloon_last_target_bytes(guest->balloon), guest->trim.home_bytes);
    return bytes > 0 ? bytes : guest->facts.configured_bytes;
}

static void note_size(struct guest *guest)
{
    /* Until it has figures, all that it has touched may not show. */
    const struct reading *reading = &guest->meter.reading;
    int64_t resident_bytes =
        max_bytes(reading->resident_bytes, reading->is_known ? 0 : guest->account.resident_bytes);
    if (balloon_position(guest->balloon)->target_bytes != UNKNOWN)
        account_note(&guest->account, counted_target_bytes(guest), resident_bytes, guest->now_s);
}

static enum shrinkability shrinkability(const struct guest *guest, const struct situation *now)
{
    /* A guest that may not be held can still be trimmed, which frees resident memory alone. */
    bool is_trim_only = guest->facts.obstacle == OBSTACLE_FIXED_MEMORY;
    if (!now->permits.may_shrink ||
        (is_trim_only && (!trim_is_affordable(&guest->trim) ||
                          guest->panel.advice.at[LEVEL_RELIEF].size_bytes > 0)))
        return SHRINKS_NEVER;
    return now->is_warm && !is_trim_only ? SHRINKS_FREELY : SHRINKS_IN_EMERGENCY;
}

/* Their balloons free nothing, or their `actual` means nothing. */
static bool counts_in_full(const struct guest *guest)
{
    const struct vm_facts *facts = &guest->facts;
    return facts->obstacle == OBSTACLE_PASSTHROUGH || facts->obstacle == OBSTACLE_HUGEPAGES ||
           facts->obstacle == OBSTACLE_LOCKED_MEMORY ||
           (facts->driver == DRIVER_ABSENT && guest->lifecycle.phase == PHASE_SILENT);
}

static bool is_unseen(const struct guest *guest, const struct situation *now)
{
    enum phase phase = guest->lifecycle.phase;
    return guest->now_s < guest->lifecycle.entered_s + OUTAGE_GRACE_S &&
           (phase == PHASE_UNREACHABLE ||
            (phase == PHASE_ATTACHING && now->balloon->target_bytes == UNKNOWN));
}

struct claim guest_claim(struct guest *guest)
{
    struct situation now = guest_situation(guest);
    panel_consult(&guest->panel, &now);
    now = guest_situation(guest);
    note_size(guest);
    int64_t target_bytes =
        counts_in_full(guest) ? guest->facts.maximum_bytes : counted_target_bytes(guest);
    int64_t actual_bytes =
        now.balloon->actual_bytes == UNKNOWN ? target_bytes : now.balloon->actual_bytes;
    int64_t held_bytes = max_bytes(actual_bytes, target_bytes);
    int64_t resident_bytes = now.reading->resident_bytes;
    /* A guest can feign a reboot or move its own balloon, so what it holds meanwhile must not rank
     * above its neighbours' needs, as the size of one that is left alone does. */
    bool is_fixed = !lifecycle_permits(&guest->lifecycle, guest->facts.obstacle).may_grow ||
                    now.balloon->target_bytes == UNKNOWN;
    bool is_attaching = guest->lifecycle.phase == PHASE_ATTACHING && !guest_is_obstructed(guest);
    struct claim claim = {.ceiling_bytes = guest->policy.ceiling_bytes,
                          .actual_bytes = actual_bytes,
                          .target_bytes = is_fixed ? held_bytes : target_bytes,
                          .resident_bytes = resident_bytes == UNKNOWN ? held_bytes : resident_bytes,
                          .ksm_bytes = now.reading->ksm_bytes,
                          .coming_bytes = guest->panel.advice.coming_bytes,
                          .fill_bytes_per_s = guest->panel.advice.fill_bytes_per_s,
                          .may_slow_reads = guest_may_slow_reads(guest),
                          .shares = is_fixed ? 0 : MAX(guest->policy.shares, 1),
                          .shrinks = shrinkability(guest, &now),
                          .is_unsettled = is_attaching || (now.balloon->is_inherited &&
                                                           !now.balloon->has_arrived && !is_fixed),
                          .is_unseen = is_unseen(guest, &now),
                          .limit_mask = guest->facts.limit_mask,
                          .account = &guest->account};
    int64_t most_bytes =
        min_bytes(claim.ceiling_bytes, now.permits.may_grow ? INT64_MAX : target_bytes);
    int64_t bytes = 0;
    for (int level = 0; level < LEVEL_COUNT; level++) {
        /* Rounded as the gate will round it, so that the budget counts what is really given. */
        bytes = max_bytes(bytes, round_up_to_mib(guest->panel.advice.at[level].size_bytes));
        claim.levels_bytes[level] = is_fixed ? held_bytes : min_bytes(bytes, most_bytes);
    }
    return claim;
}

static bool propose(struct guest *guest, struct proposal proposal)
{
    struct situation now = guest_situation(guest);
    bool is_shrinking = gate_pass(guest->balloon, &now, &proposal);
    note_size(guest);
    return is_shrinking;
}

void guest_raise(struct guest *guest, int64_t size_bytes, enum reason reason)
{
    propose(guest, (struct proposal){PROPOSE_RESTORE, size_bytes, reason});
}

void guest_end_trim(struct guest *guest)
{
    struct situation now = guest_situation(guest);
    int64_t home_bytes = guest->trim.home_bytes;
    if (home_bytes == 0 || now.balloon->target_bytes == UNKNOWN)
        return;
    trim_end(&guest->trim, &now);
    guest_raise(guest, home_bytes, REASON_TRIM);
}

/* A trim for a host that is running out goes on through reads. */
static void end_trim_if_disturbed(struct guest *guest)
{
    const struct advice *advice = &guest->panel.advice;
    struct situation now = guest_situation(guest);
    if (!now.permits.may_shrink || now.reclaim != RECLAIM_TRIM ||
        advice->at[LEVEL_RELIEF].size_bytes > 0 ||
        (advice->is_disturbed && !guest->account.award.is_squeezed))
        guest_end_trim(guest);
}

void guest_draw(struct guest *guest)
{
    struct claim claim = guest_claim(guest);
    if (guest->trim.home_bytes > 0)
        end_trim_if_disturbed(guest);
    if (!guest_situation(guest).permits.may_grow)
        return;
    int64_t size_bytes = guest->trim.home_bytes > 0
                             ? min_bytes(claim.levels_bytes[LEVEL_MARGIN], guest->trim.home_bytes)
                             : budget_draw(guest->host->budget, &claim);
    enum reason reason = panel_figure(&guest->panel, LEVEL_SURPLUS, size_bytes).reason;
    propose(guest, (struct proposal){PROPOSE_GROWTH, size_bytes, reason});
}

static bool continue_trim(struct guest *guest, int64_t size_bytes)
{
    const struct account *account = &guest->account;
    int64_t least_bytes =
        guest->facts.obstacle == OBSTACLE_FIXED_MEMORY ? counted_target_bytes(guest) : 0;
    trim_set_home(&guest->trim, max_bytes(account->award.grant_bytes, least_bytes));
    size_bytes = min_bytes(size_bytes, account->award.grant_bytes);
    /* Growth with REASON_TRIM would be logged as the end of the trim. */
    enum reason reason = size_bytes > balloon_position(guest->balloon)->target_bytes
                             ? panel_figure(&guest->panel, LEVEL_SURPLUS, size_bytes).reason
                             : REASON_TRIM;
    enum proposal_kind kind = account->award.is_squeezed ? PROPOSE_SHORTAGE : PROPOSE_PROBE;
    bool is_shrinking = propose(guest, (struct proposal){kind, size_bytes, reason});
    struct situation now = guest_situation(guest);
    if (!trim_is_affordable(&guest->trim) ||
        (!is_shrinking && trim_is_done(&guest->trim, &now, &guest->panel.advice)))
        guest_end_trim(guest);
    return is_shrinking;
}

static struct proposal proposal_of_grant(const struct guest *guest, const struct situation *now)
{
    int64_t grant_bytes = guest->account.award.grant_bytes;
    int64_t target_bytes = now->balloon->target_bytes;
    /* The grant swings with the neighbours' bursts. Its need and relief are drawn regardless. */
    if (guest->account.award.is_squeezed && now->balloon->reason == REASON_SHORTAGE &&
        now->balloon->actual_bytes > target_bytes + BALLOON_TOLERANCE_BYTES)
        grant_bytes = min_bytes(grant_bytes, target_bytes);
    enum reason reason = panel_figure(&guest->panel, LEVEL_SURPLUS, grant_bytes).reason;
    if (grant_bytes < target_bytes && guest->account.award.is_squeezed)
        return (struct proposal){PROPOSE_SHORTAGE, grant_bytes, REASON_SHORTAGE};
    if (target_bytes > guest->policy.ceiling_bytes)
        reason = REASON_CEILING;
    return (struct proposal){reason == REASON_COLD_CACHE ? PROPOSE_PROBE : PROPOSE_ROUTINE,
                             grant_bytes, reason};
}

bool guest_apply_grant(struct guest *guest, bool may_start_trim)
{
    const struct advice *advice = &guest->panel.advice;
    if (guest->trim.home_bytes > 0)
        end_trim_if_disturbed(guest);
    struct situation now = guest_situation(guest);
    /* After a shortage it gets its size back first. Reading has a quiet time of its own. */
    trim_count_time(&guest->trim, &now,
                    advice->at[LEVEL_RELIEF].size_bytes > 0 || guest->account.award.is_squeezed);
    if (!now.permits.may_grow && !now.permits.may_shrink)
        return false;

    int64_t trim_bytes = panel_figure(&guest->panel, LEVEL_IDLE_CACHE, INT64_MAX).size_bytes;
    bool is_cut = guest->account.award.grant_bytes < now.balloon->target_bytes;
    if (guest->trim.home_bytes > 0 || (is_cut && guest->facts.obstacle == OBSTACLE_FIXED_MEMORY) ||
        (may_start_trim && !is_cut && trim_is_due(&guest->trim, &now, advice, trim_bytes)))
        return continue_trim(guest, trim_bytes);
    return propose(guest, proposal_of_grant(guest, &now));
}
