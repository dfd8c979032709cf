#include "control/gate.h"

/* Shares of the guest's size, a tick. Fitted on the public traces, bar the last, which is assumed.
 */
#define ROUTINE_STEP_SHARE 0.05
#define ROUTINE_DEADBAND_SHARE 0.02
#define HURRIED_STEP_SHARE 0.15

/* Of a sample that a shrink rests on. Both assumed. */
#define USUAL_LATENESS_S 0.25
#define MOST_LATENESS_S 1.0

static int64_t shrink(const struct situation *now, enum proposal_kind kind, int64_t wanted_bytes)
{
    const struct vm_policy *policy = now->policy;
    int64_t target_bytes = now->balloon->target_bytes;
    int64_t size_bytes = now->balloon->has_arrived ? target_bytes : now->balloon->actual_bytes;
    int64_t need_bytes = now->reading->worst_need_bytes;
    int64_t safe_bytes = max_bytes(need_bytes + policy->min_headroom_bytes,
                                   kind == PROPOSE_SHORTAGE ? 0 : with_margin(now, need_bytes));
    safe_bytes = max_bytes(safe_bytes, now->needed_bytes);
    int64_t step_bytes = scale_bytes(target_bytes, 1 - ROUTINE_STEP_SHARE);
    if (kind != PROPOSE_ROUTINE)
        step_bytes = min_bytes(scale_bytes(size_bytes, 1 - HURRIED_STEP_SHARE),
                               need_bytes + now->reading->cache_room_bytes);
    int64_t next_bytes =
        round_up_to_mib(max_bytes(max_bytes(wanted_bytes, step_bytes), safe_bytes));

    /* Found above its ceiling: no target may lie there, so it goes in one step or not at all. */
    if (target_bytes > policy->ceiling_bytes)
        return safe_bytes > policy->ceiling_bytes ? target_bytes
                                                  : min_bytes(next_bytes, policy->ceiling_bytes);

    int64_t deadband_bytes = kind == PROPOSE_ROUTINE
                                 ? scale_bytes(target_bytes, ROUTINE_DEADBAND_SHARE)
                                 : BALLOON_TOLERANCE_BYTES;
    if (kind == PROPOSE_SHORTAGE && !now->balloon->has_arrived)
        deadband_bytes = scale_bytes(target_bytes, ROUTINE_STEP_SHARE);
    bool is_worthwhile = target_bytes - next_bytes >= deadband_bytes;
    return is_worthwhile || next_bytes == policy->floor_bytes ? next_bytes : target_bytes;
}

int64_t gate_target_bytes(const struct situation *now, const struct proposal *proposal)
{
    int64_t target_bytes = now->balloon->target_bytes;
    int64_t ceiling_bytes = now->policy->ceiling_bytes;
    if (proposal->kind == PROPOSE_RESTORE)
        return max_bytes(min_bytes(proposal->size_bytes, now->facts->maximum_bytes), target_bytes);

    int64_t wanted_bytes =
        clamp_bytes(proposal->size_bytes, now->policy->floor_bytes, ceiling_bytes);
    if (wanted_bytes > target_bytes && now->permits.may_grow)
        return min_bytes(round_up_to_mib(wanted_bytes), ceiling_bytes);
    bool is_allowed =
        proposal->kind == PROPOSE_SHORTAGE || (proposal->kind != PROPOSE_GROWTH && now->is_warm);
    if (wanted_bytes < target_bytes && now->permits.may_shrink && is_allowed)
        return shrink(now, proposal->kind, wanted_bytes);
    return target_bytes;
}

/* A shortage does not wait for the balloon to arrive, or for a starved host to be prompt. */
static bool has_sample_to_shrink_on(const struct situation *now, enum proposal_kind kind)
{
    double lateness_s = CLAMP(kind == PROPOSE_SHORTAGE ? now->reading->latency_s : 0,
                              USUAL_LATENESS_S, MOST_LATENESS_S);
    double oldest_s = now->now_s - fmax(now->interval_s, now->facts->min_sample_gap_s) - lateness_s;
    return now->reading->is_fresh && (now->balloon->has_arrived || kind == PROPOSE_SHORTAGE) &&
           now->reading->requested_s >= fmax(oldest_s, now->balloon->commanded_s);
}

bool gate_pass(struct balloon *balloon, const struct situation *now,
               const struct proposal *proposal)
{
    const struct balloon_position *at = now->balloon;
    int64_t target_bytes = round_up_to_step(now->facts, gate_target_bytes(now, proposal));
    bool shrinks = target_bytes < at->target_bytes;
    bool is_needed =
        target_bytes != at->target_bytes || (proposal->kind == PROPOSE_RESTORE && at->is_inherited);
    /* Between samples, a balloon that follows an earlier order may be past this target already. */
    bool is_blind = at->is_inherited && !at->has_arrived && proposal->kind >= PROPOSE_ROUTINE;
    if (is_needed && !is_blind && (!shrinks || has_sample_to_shrink_on(now, proposal->kind)))
        balloon_command(balloon, target_bytes, proposal->reason, now->facts->maximum_bytes,
                        now->now_s);
    return shrinks;
}
