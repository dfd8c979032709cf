#include "control/cache.h"

#include "control/gate.h"

#define STEP_SHARE 0.04
#define SMALLEST_STEP_BYTES (24 * MIB)
#define STEP_WAIT_S 8.0
#define BLAME_S 30.0 /* misses this soon after a step are put down to it */
#define REFILL_S 6.0
#define QUIET_S 20.0
#define SATURATED_TRIAL_S 10.0
/* Two of these: what is reread less often than that is not worth its memory. */
#define GROWING_TRIAL_S 150.0
#define HELPED_RATIO 0.9
#define KNEE_RETRY_S 600.0
#define STREAM_RETEST_S 3600.0
#define WRITEBACK_S 45.0 /* Linux writes dirty pages out within about 35 s */
#define NEGLIGIBLE_CACHE_BYTES (48 * MIB)
#define PAGE_BYTES (4 * KIB)

static const struct excess_limits miss_limits = {
    .usual_factor = 1.25, .noise_bytes_per_s = 256 * 1024, .trip_bytes = 4 * MIB};

static int64_t step_bytes(const struct cache_context *context)
{
    return max_bytes(scale_bytes(context->size_bytes, STEP_SHARE), SMALLEST_STEP_BYTES);
}

static void account_unseen(struct unseen_cache *unseen, int64_t cache_bytes, int64_t disk_bytes,
                           double now_s)
{
    int64_t unexplained_bytes = cache_bytes - unseen->last_cache_bytes - disk_bytes;
    unseen->last_cache_bytes = cache_bytes;
    unseen->pending_bytes = clamp_bytes(unseen->pending_bytes + unexplained_bytes,
                                        -NEGLIGIBLE_CACHE_BYTES, cache_bytes);
    if (now_s >= unseen->review_s) {
        int64_t lasting_bytes = max_bytes(min_bytes(unseen->pending_bytes, unseen->aged_bytes), 0);
        unseen->confirmed_bytes += lasting_bytes;
        unseen->pending_bytes -= lasting_bytes;
        unseen->aged_bytes = unseen->pending_bytes;
        unseen->review_s = now_s + WRITEBACK_S;
    }
    unseen->confirmed_bytes = min_bytes(unseen->confirmed_bytes, cache_bytes);
}

static void retreat_from_knee(struct cache_probe *probe, const struct cache_context *context)
{
    probe->kept_bytes = probe->knee_bytes = probe->before_step_bytes + step_bytes(context);
    backoff_start(&probe->retry, KNEE_RETRY_S, context->now_s);
    probe->phase = CACHE_REFILLING;
    probe->next_s = context->now_s + REFILL_S;
    probe->stepped_s = 0;
}

static void start_trial(struct cache_probe *probe, double earlier_bytes_per_s, double now_s)
{
    probe->trial = (struct trial){.since_s = now_s, .earlier_bytes_per_s = earlier_bytes_per_s};
}

/* A guest is streaming if it reads as fast as before, though it has all its memory or has long been
 * given whatever it read. */
static void judge_stream(struct cache_probe *probe, const struct cache_context *context,
                         bool saturated)
{
    const struct trial *trial = &probe->trial;
    double elapsed_s = context->now_s - trial->since_s;
    if (elapsed_s < (saturated ? SATURATED_TRIAL_S : GROWING_TRIAL_S))
        return;

    double bytes_per_s = (double)trial->read_bytes / elapsed_s;
    if (bytes_per_s < HELPED_RATIO * trial->earlier_bytes_per_s || trial->saturated != saturated) {
        start_trial(probe, bytes_per_s, context->now_s);
        probe->trial.saturated = saturated;
        return;
    }
    probe->misses.usual_bytes_per_s = bytes_per_s;
    probe->usual_expires_s = context->now_s + STREAM_RETEST_S;
    probe->knee_bytes = 0;
    probe->phase = CACHE_PROBING;
}

static void follow_misses(struct cache_probe *probe, const struct cache_context *context,
                          int64_t missed_bytes)
{
    const struct reading *reading = context->reading;
    int64_t ceiling_bytes = context->policy->ceiling_bytes;
    int64_t most_bytes = max_bytes(ceiling_bytes - reading->need_bytes, 0);
    int64_t held_bytes = max_bytes(probe->kept_bytes, reading->cache_bytes);
    int64_t slack_bytes = step_bytes(context) + 2 * missed_bytes;
    bool denied = context->size_bytes - reading->need_bytes < held_bytes - slack_bytes;
    if (probe->phase != CACHE_FOLLOWING || denied)
        start_trial(probe, INFINITY, context->now_s);

    probe->kept_bytes = min_bytes(held_bytes + missed_bytes, most_bytes);
    probe->phase = CACHE_FOLLOWING;
    probe->next_s = context->now_s + QUIET_S;
    judge_stream(probe, context,
                 probe->kept_bytes == most_bytes &&
                     context->size_bytes >= ceiling_bytes - step_bytes(context));
}

static void judge_reads(struct cache_probe *probe, const struct cache_context *context,
                        int64_t read_bytes, double elapsed_s)
{
    struct excess *misses = &probe->misses;
    double bytes_per_s = (double)read_bytes / elapsed_s;
    if (context->now_s >= probe->usual_expires_s)
        misses->usual_bytes_per_s = 0;
    else if (bytes_per_s < misses->usual_bytes_per_s / 2) /* The stream is ending. */
        misses->usual_bytes_per_s =
            drift_toward(misses->usual_bytes_per_s, bytes_per_s, elapsed_s, QUIET_S);

    probe->trial.read_bytes = min_bytes(probe->trial.read_bytes + read_bytes, LARGEST_SIZE_BYTES);
    int64_t missed_bytes = excess_add(misses, &miss_limits, read_bytes, elapsed_s);
    if (missed_bytes == 0 || probe->phase == CACHE_REFILLING)
        return;
    if (probe->stepped_s > 0 && context->now_s < probe->stepped_s + BLAME_S)
        retreat_from_knee(probe, context);
    else
        follow_misses(probe, context, missed_bytes);
}

void cache_observe(struct cache_probe *probe, const struct cache_context *context)
{
    const struct reading *reading = context->reading;

    /* Cache that no probe has tested yet is taken slowly too. */
    if (reading->cache_bytes > probe->kept_bytes + 2 * step_bytes(context))
        probe->kept_bytes = reading->cache_bytes;

    probe->major_faults = min_bytes(probe->major_faults + reading->major_faults, GIB);
}

void cache_observe_disks(struct cache_probe *probe, const struct cache_context *context,
                         const struct sample *sample)
{
    if (sample->disk_read_bytes == UNKNOWN)
        return;
    int64_t read_bytes = counter_rise(probe->disk_read_bytes, sample->disk_read_bytes);
    int64_t written_bytes = counter_rise(probe->disk_written_bytes, sample->disk_written_bytes);
    account_unseen(&probe->unseen, context->reading->sure_cache_bytes, read_bytes + written_bytes,
                   context->now_s);
    if (probe->disks_seen && context->now_s > probe->disks_seen_s)
        judge_reads(probe, context, max_bytes(read_bytes, probe->major_faults * PAGE_BYTES),
                    context->now_s - probe->disks_seen_s);

    probe->disks_seen = true;
    probe->disks_seen_s = context->now_s;
    probe->disk_read_bytes = sample->disk_read_bytes;
    probe->disk_written_bytes = sample->disk_written_bytes;
    probe->major_faults = 0;
}

static void take_step(struct cache_probe *probe, const struct cache_context *context)
{
    int64_t lowest_bytes = context->now_s < probe->retry.ends_s ? probe->knee_bytes : 0;
    if (probe->kept_bytes <= lowest_bytes)
        return;
    probe->before_step_bytes = probe->kept_bytes;
    probe->kept_bytes = max_bytes(probe->kept_bytes - step_bytes(context), lowest_bytes);
    probe->stepped_s = context->now_s;
    probe->next_s = context->now_s + STEP_WAIT_S;

    if (probe->kept_bytes < probe->knee_bytes - 5 * step_bytes(context)) {
        probe->knee_bytes = 0; /* The working set has shrunk. */
        probe->retry = (struct backoff){0};
    }
}

void cache_tick(struct cache_probe *probe, const struct cache_context *context)
{
    if (context->now_s < probe->next_s)
        return;
    if (probe->phase != CACHE_PROBING) {
        probe->phase = CACHE_PROBING;
        probe->next_s = context->now_s + STEP_WAIT_S;
        return;
    }

    /* The last step proves nothing while some other rule keeps the guest larger. */
    int64_t spare_bytes = context->size_bytes - context->reading->need_bytes;
    int64_t slack_bytes =
        scale_bytes(context->size_bytes, SHRINK_DEADBAND_SHARE) + step_bytes(context);
    bool tested = spare_bytes <= probe->kept_bytes + slack_bytes;
    if (tested && probe->disks_seen && context->policy->cache == CACHE_PROBE)
        take_step(probe, context);
}

int64_t cache_hot_bytes(const struct cache_probe *probe, const struct cache_context *context)
{
    const struct reading *reading = context->reading;
    bool keep_all = context->policy->cache == CACHE_KEEP || !probe->disks_seen;
    int64_t unseen_bytes =
        probe->unseen.confirmed_bytes + max_bytes(probe->unseen.pending_bytes, 0);
    int64_t untouchable_bytes =
        keep_all ? reading->sure_cache_bytes : min_bytes(unseen_bytes, reading->sure_cache_bytes);
    int64_t probed_bytes = keep_all ? 0 : probe->kept_bytes;
    if (untouchable_bytes <= NEGLIGIBLE_CACHE_BYTES)
        return probed_bytes;

    /* With room to grow, as nothing would tell us that it wants more. */
    int64_t doubtful_bytes = reading->cache_bytes - reading->sure_cache_bytes;
    return max_bytes(probed_bytes,
                     untouchable_bytes + doubtful_bytes + context->policy->min_headroom_bytes);
}

bool cache_is_testing(const struct cache_probe *probe, double now_s)
{
    return probe->phase != CACHE_PROBING ||
           (probe->stepped_s > 0 && now_s < probe->stepped_s + STEP_WAIT_S);
}

void cache_recall_knee(struct cache_probe *probe, int64_t knee_bytes, double now_s)
{
    probe->knee_bytes = knee_bytes;
    backoff_start(&probe->retry, KNEE_RETRY_S, now_s);
}
