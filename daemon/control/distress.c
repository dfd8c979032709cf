#include "control/distress.h"

#define STEP_PERIOD_S 1.0
#define CALM_S 4.0 /* without a sign of distress, after which an episode is over */
#define FIRST_STEP_SHARE 0.125
#define STALLS_PER_S 100.0

/* Windows counts file reads as swap-in, so only a rise above the guest's own habit is distress. */
static const struct excess_limits swap_limits = {
    .usual_factor = 2, .noise_bytes_per_s = 64 * 1024, .trip_bytes = 2 * MIB};

static const struct {
    double backoff_s;
    bool need_misled; /* its reported need did not show that this size was too small */
} causes[DISTRESS_COUNT] = {
    [DISTRESS_LOW_MEMORY] = {120, false},       [DISTRESS_SILENT] = {120, false},
    [DISTRESS_ALLOC_STALLS] = {120, true},      [DISTRESS_SELF_DEFLATION] = {120, true},
    [DISTRESS_SWAPPING] = {600, true},          [DISTRESS_OOM_KILL] = {600, true},
    [DISTRESS_STALLED_INFLATION] = {600, true},
};

static bool is_swapping(struct excess *swapping, const struct reading *reading, bool ballooned)
{
    if (reading->elapsed_s <= 0)
        return false;
    bool unusual = excess_add(swapping, &swap_limits, reading->swapped_bytes, reading->elapsed_s);
    /* What it does with all its memory is surely its own habit; the rest may be our doing. */
    swapping->usual_bytes_per_s = drift_toward(swapping->usual_bytes_per_s,
                                               (double)reading->swapped_bytes / reading->elapsed_s,
                                               reading->elapsed_s, ballooned ? 600 : 20);
    return unusual;
}

enum distress relief_diagnose(struct relief *relief, const struct reading *reading,
                              const struct vm_policy *policy, bool ballooned)
{
    bool swapping = is_swapping(&relief->swapping, reading, ballooned);
    if (!ballooned)
        return DISTRESS_NONE;
    if (reading->oom_kills > 0)
        return DISTRESS_OOM_KILL;
    if (swapping)
        return DISTRESS_SWAPPING;
    if (reading->available_bytes < policy->min_headroom_bytes / 2)
        return DISTRESS_LOW_MEMORY;

    /* The balloon's own allocations stall too, as do those of any guest with a full cache. */
    bool tight = reading->available_bytes < 2 * policy->min_headroom_bytes;
    if (tight && reading->balloon_still &&
        (double)reading->alloc_stalls > STALLS_PER_S * fmax(reading->elapsed_s, 1))
        return DISTRESS_ALLOC_STALLS;
    return DISTRESS_NONE;
}

bool relief_under_way(const struct relief *relief, double now_s)
{
    return relief->cause != DISTRESS_NONE && now_s < relief->signalled_s + CALM_S;
}

void relief_escalate(struct relief *relief, enum distress cause, const struct balloon *balloon,
                     const struct vm_policy *policy, double now_s)
{
    /* From the target, so that a balloon that is stuck does not hold the steps back. */
    int64_t size_bytes = max_bytes(balloon->actual_bytes, balloon->target_bytes);
    bool starts = !relief_under_way(relief, now_s);
    if (starts) {
        relief->step_bytes =
            max_bytes(policy->min_headroom_bytes, scale_bytes(size_bytes, FIRST_STEP_SHARE));
        backoff_start(&relief->backoff, causes[cause].backoff_s, now_s);
    }
    if (starts || (causes[cause].need_misled && !causes[relief->cause].need_misled)) {
        relief->cause = cause;
        relief->backoff.length_s = fmax(relief->backoff.length_s, causes[cause].backoff_s);
        if (causes[cause].need_misled)
            relief->safe_bytes = balloon->actual_bytes + policy->min_headroom_bytes;
    }
    if (starts || now_s >= relief->stepped_s + STEP_PERIOD_S) {
        relief->size_bytes = min_bytes(size_bytes + relief->step_bytes, policy->ceiling_bytes);
        relief->step_bytes = min_bytes(2 * relief->step_bytes, policy->ceiling_bytes);
        relief->stepped_s = now_s;
    }
    relief->signalled_s = now_s;
    relief->backoff.ends_s = now_s + relief->backoff.length_s;
}

void relief_expire(struct relief *relief, double now_s)
{
    if (now_s >= relief->backoff.ends_s) {
        relief->cause = DISTRESS_NONE;
        relief->size_bytes = relief->safe_bytes = 0;
    }
}
