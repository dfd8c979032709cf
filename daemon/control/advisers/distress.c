/* Relief for a held guest that is hurting, and the back-off before it is shrunk again. */
#include "control/advisers/adviser.h"

#define LONGEST_BACKOFF_S 3600.0            /* assumed */
#define STALLS_PER_S 100.0                  /* assumed */
#define SWAP_NOISE_BYTES_PER_S (64.0 * KIB) /* assumed; half a minute of it may come at once */

struct relief {
    struct distress_record record;
    double backoff_s;
    double stepped_s;
    int64_t step_bytes;
    int64_t size_bytes; /* to give, as far as the budget allows */
    double usual_swap_bytes_per_s;
    int64_t excess_swap_bytes;
};

static const struct {
    double backoff_s; /* assumed */
    bool need_misled; /* its reported need did not show that this size was too small */
} causes[DISTRESS_COUNT] = {
    [DISTRESS_LOW_MEMORY] = {120, false},       [DISTRESS_SILENT] = {120, false},
    [DISTRESS_ALLOC_STALLS] = {120, true},      [DISTRESS_SELF_DEFLATION] = {120, true},
    [DISTRESS_SWAPPING] = {600, true},          [DISTRESS_OOM_KILL] = {600, true},
    [DISTRESS_STALLED_INFLATION] = {600, true}, [DISTRESS_HUGETLB_FAILURE] = {600, true},
};

struct distress_record distress_record(const struct relief *relief)
{
    return relief->record;
}

void distress_restore(struct relief *relief, const struct distress_record *record, double now_s)
{
    relief->record = *record;
    relief->backoff_s = fmin(fmax(record->ends_s - now_s, 0), LONGEST_BACKOFF_S);
    relief->record.ends_s = now_s + relief->backoff_s;
}

/* All that a balloon could not take. But a guest that swaps with much available, or whose job ended
 * before the sample, does not need all of that. */
static int64_t hidden_need_bytes(const struct situation *now, enum distress cause)
{
    int64_t size_bytes = now->balloon->actual_bytes;
    int64_t most_bytes = cause == DISTRESS_STALLED_INFLATION ? size_bytes : size_bytes / 8;
    return clamp_bytes(size_bytes - now->reading->urgent_need_bytes, 0, most_bytes) +
           now->policy->min_headroom_bytes;
}

/* Relief starts at an eighth of the size and doubles each second. It counts from the target, so
 * that a balloon that is stuck does not hold it back. Distress that returns doubles the wait. */
void distress_signal(struct relief *relief, const struct situation *now, enum distress cause)
{
    const struct vm_policy *policy = now->policy;
    struct distress_record *record = &relief->record;
    int64_t size_bytes = max_bytes(now->balloon->actual_bytes, now->balloon->target_bytes);
    bool starts = !record->cause || now->now_s >= record->signalled_s + DISTRESS_EPISODE_S;
    if (starts) {
        relief->step_bytes = max_bytes(policy->min_headroom_bytes, size_bytes / 8);
        relief->backoff_s *= now->now_s < record->ends_s + LONGEST_BACKOFF_S ? 2 : 0;
    }
    if (starts || (causes[cause].need_misled && !causes[record->cause].need_misled)) {
        record->cause = cause;
        relief->backoff_s =
            fmin(fmax(relief->backoff_s, causes[cause].backoff_s), LONGEST_BACKOFF_S);
        if (causes[cause].need_misled) {
            record->safe_bytes = now->balloon->actual_bytes + policy->min_headroom_bytes;
            record->hidden_need_bytes = hidden_need_bytes(now, cause);
        }
    }
    if (starts || now->now_s >= relief->stepped_s + 1) {
        relief->size_bytes = min_bytes(size_bytes + relief->step_bytes, policy->ceiling_bytes);
        relief->step_bytes = min_bytes(2 * relief->step_bytes, policy->ceiling_bytes);
        relief->stepped_s = now->now_s;
    }
    /* Huge pages are asked for once, in any amount. */
    if (cause == DISTRESS_HUGETLB_FAILURE)
        relief->size_bytes = policy->ceiling_bytes;
    record->signalled_s = now->now_s;
    record->ends_s = now->now_s + relief->backoff_s;
}

/* Only twice the guest's own habit is distress. What it does with all its memory is surely habit,
 * and is learned faster. */
static bool is_swapping(struct relief *relief, const struct guest_counts *counts, bool is_held)
{
    double usual = relief->usual_swap_bytes_per_s;
    relief->excess_swap_bytes = leak(relief->excess_swap_bytes, counts->swapped_bytes,
                                     (2 * usual + SWAP_NOISE_BYTES_PER_S) * counts->elapsed_s);
    relief->usual_swap_bytes_per_s =
        drift_toward(usual, (double)counts->swapped_bytes / counts->elapsed_s, counts->elapsed_s,
                     is_held ? 600 : 20);
    if ((double)relief->excess_swap_bytes <= 30 * SWAP_NOISE_BYTES_PER_S + 2 * usual)
        return false;
    relief->excess_swap_bytes = 0;
    return true;
}

static enum distress diagnose(struct relief *relief, const struct situation *now)
{
    const struct reading *reading = now->reading;
    const struct guest_counts *counts = &reading->counts;
    int64_t headroom_bytes = now->policy->min_headroom_bytes;
    bool swaps = counts->elapsed_s > 0 && is_swapping(relief, counts, now->is_held);
    if (!now->is_held || !reading->is_new)
        return DISTRESS_NONE;
    if (counts->oom_kills > 0)
        return DISTRESS_OOM_KILL;
    if (counts->hugetlb_failures > 0)
        return DISTRESS_HUGETLB_FAILURE;
    if (swaps)
        return DISTRESS_SWAPPING;
    if (reading->available_bytes < headroom_bytes / 2)
        return DISTRESS_LOW_MEMORY;
    /* The balloon's own allocations stall too, as do those of any guest with a full cache. */
    bool stalls = reading->available_bytes < 2 * headroom_bytes && reading->was_balloon_still &&
                  (double)counts->alloc_stalls > STALLS_PER_S * fmax(counts->elapsed_s, 1);
    return stalls ? DISTRESS_ALLOC_STALLS : DISTRESS_NONE;
}

static void observe(void *state, const struct situation *now)
{
    enum distress cause = diagnose(state, now);
    if (cause != DISTRESS_NONE)
        distress_signal(state, now, cause);
}

static void tick(void *state, const struct situation *now)
{
    struct relief *relief = state;
    if (now->now_s >= relief->record.ends_s) {
        relief->record.cause = DISTRESS_NONE;
        relief->record.safe_bytes = 0;
    }
}

static void start_afresh(void *state)
{
    *(struct relief *)state = (struct relief){};
}

/* Through the back-off it claims what it has as relief, so only a shortage gets any of that. */
static struct advice advise(const void *state, const struct situation *now)
{
    const struct relief *relief = state;
    if (relief->record.cause == DISTRESS_NONE)
        return (struct advice){};
    int64_t size_bytes = max_bytes(relief->size_bytes, now->balloon->target_bytes);
    const struct distress_record *record = &relief->record;
    struct advice advice = {.at[LEVEL_RELIEF] = {size_bytes, REASON_DISTRESS},
                            .at[LEVEL_MARGIN] = {record->safe_bytes, REASON_DISTRESS}};
    /* A load that was killed or has ended may come back, but that is not worth the host's kill.
     * What the guest's figures hid is still there. */
    int64_t need_bytes = now->reading->urgent_need_bytes + record->hidden_need_bytes;
    if (record->cause == DISTRESS_STALLED_INFLATION || record->cause == DISTRESS_SWAPPING)
        advice.at[LEVEL_NEED] =
            (struct figure){min_bytes(need_bytes, record->safe_bytes), REASON_DISTRESS};
    return advice;
}

const struct adviser_operations distress_adviser = {sizeof(struct relief), start_afresh, observe,
                                                    tick, advise};
