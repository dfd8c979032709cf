/* QEMU's target and `actual` outlive a reset. A new kernel that is asked for its full size has
 * nothing to do and never reports, which leaves `actual` stale. So until the driver has shown
 * itself, the full size is sent as one page less: the nudge. */
#include "control/balloon.h"

#include <glib.h>
#include <math.h>

#define ORDER_DELIVERY_S 0.2  /* assumed: an order may overtake a sample, or trail it, by this */
#define INFLATION_STALL_S 2.0 /* measured: a driver that cannot inflate retries every 0.2 s */
#define SETTLING_S 5.0        /* assumed: a balloon that rests this long has no order pending */

struct balloon {
    struct balloon_position at;
    int64_t sent_bytes;   /* the target, or the nudge; at first, the target before a restart */
    int64_t lowest_bytes; /* the span in which our own orders can have left it */
    int64_t highest_bytes;
    int64_t progress_bytes; /* where and when it last moved, or was last sent off */
    double progress_s;
    double seen_s;
    double resend_s; /* 0 unless an order failed */
    bool was_deflating;
    bool needs_nudge;
    bool has_order;
    struct order order;
};

struct balloon *balloon_new(void)
{
    struct balloon *balloon = g_new0(struct balloon, 1);
    balloon_forget(balloon);
    return balloon;
}

const struct balloon_position *balloon_position(const struct balloon *balloon)
{
    return &balloon->at;
}

void balloon_restore(struct balloon *balloon, int64_t target_bytes, double deflate_bytes_per_s)
{
    balloon->sent_bytes = target_bytes;
    balloon->at.deflate_bytes_per_s = isfinite(deflate_bytes_per_s) ? deflate_bytes_per_s : 0;
}

int64_t balloon_last_target_bytes(const struct balloon *balloon)
{
    return max_bytes(balloon->at.target_bytes, balloon->sent_bytes);
}

void balloon_forget(struct balloon *balloon)
{
    *balloon = (struct balloon){.at = {.actual_bytes = UNKNOWN,
                                       .target_bytes = UNKNOWN,
                                       .deflate_bytes_per_s = balloon->at.deflate_bytes_per_s,
                                       .is_inherited = true}};
}

void balloon_accept_size(struct balloon *balloon, double now_s)
{
    balloon->at.target_bytes = balloon->sent_bytes = balloon->progress_bytes =
        balloon->lowest_bytes = balloon->highest_bytes = balloon->at.actual_bytes;
    balloon->at.has_arrived = true;
    balloon->progress_s = now_s;
    balloon->resend_s = 0;
}

static void send_order(struct balloon *balloon, int64_t bytes)
{
    if (!balloon->has_order)
        balloon->order.from_bytes = balloon->sent_bytes;
    balloon->order.target_bytes = balloon->sent_bytes = bytes;
    balloon->order.reason = balloon->at.reason;
    balloon->has_order = true;
    balloon->resend_s = 0;
}

static int64_t nudged_bytes(const struct balloon *balloon, int64_t maximum_bytes)
{
    int64_t most_bytes = maximum_bytes - 4 * KIB;
    bool is_due = balloon->needs_nudge && balloon->at.actual_bytes < most_bytes;
    return min_bytes(balloon->at.target_bytes, is_due ? most_bytes : maximum_bytes);
}

void balloon_expect_boot(struct balloon *balloon, int64_t maximum_bytes)
{
    balloon->needs_nudge = true;
    balloon->highest_bytes = maximum_bytes;
    if (!balloon->at.is_inherited && nudged_bytes(balloon, maximum_bytes) < balloon->sent_bytes)
        send_order(balloon, nudged_bytes(balloon, maximum_bytes));
}

/* An inflation that stops just short leaves a guest with no page to spare, like any other. */
static bool is_at_target(const struct balloon_position *at)
{
    int64_t above_bytes = at->actual_bytes - at->target_bytes;
    return above_bytes <= 64 * KIB && above_bytes >= -BALLOON_TOLERANCE_BYTES;
}

void balloon_command(struct balloon *balloon, int64_t target_bytes, enum reason reason,
                     int64_t maximum_bytes, double now_s)
{
    /* An earlier order may have taken it anywhere since the last sample. */
    bool was_inherited = balloon->at.is_inherited;
    balloon->lowest_bytes = was_inherited ? 0 : min_bytes(balloon->lowest_bytes, target_bytes);
    balloon->highest_bytes =
        was_inherited ? maximum_bytes : max_bytes(balloon->highest_bytes, target_bytes);
    balloon->progress_bytes = balloon->at.actual_bytes;
    balloon->at.commanded_s = balloon->progress_s = now_s;
    balloon->at.target_bytes = target_bytes;
    balloon->at.reason = reason;
    balloon->at.is_inherited = false;
    balloon->at.has_arrived = is_at_target(&balloon->at);
    send_order(balloon, nudged_bytes(balloon, maximum_bytes));
}

/* Only a span in which it was deflating from end to end shows the speed. The fastest seen is what
 * the driver can do, as a busy guest shows less; it fades by 2% a measurement. */
static void learn_speed(struct balloon *balloon, int64_t moved_bytes, double elapsed_s)
{
    struct balloon_position *at = &balloon->at;
    bool is_deflating =
        moved_bytes > 0 && at->actual_bytes < at->target_bytes - BALLOON_TOLERANCE_BYTES;
    if (balloon->was_deflating && is_deflating && elapsed_s > 0)
        at->deflate_bytes_per_s =
            fmax(at->deflate_bytes_per_s * 0.98, (double)moved_bytes / elapsed_s);
    balloon->was_deflating = is_deflating;
}

/* Whatever it does is put down to an order from before our time, until it rests. */
static enum balloon_event follow_earlier_order(struct balloon *balloon, int64_t moved_bytes,
                                               const struct sample *sample)
{
    struct balloon_position *at = &balloon->at;
    bool is_first = at->target_bytes == UNKNOWN;
    int64_t earlier_bytes = balloon->sent_bytes > 0 ? balloon->sent_bytes : at->actual_bytes;
    double resting_since_s = balloon->progress_s;
    balloon_accept_size(balloon, sample->received_s);
    at->has_arrived = moved_bytes == 0 && (!is_first || earlier_bytes <= at->actual_bytes);
    if (!is_first && moved_bytes == 0 && sample->freshness != SAMPLE_STALE) {
        balloon->progress_s = resting_since_s;
        at->is_inherited = sample->requested_s < resting_since_s + SETTLING_S;
    }
    bool inflates =
        moved_bytes < 0 || (is_first && earlier_bytes < at->actual_bytes - BALLOON_TOLERANCE_BYTES);
    return inflates ? BALLOON_EARLIER_INFLATION : BALLOON_AS_ORDERED;
}

static enum balloon_event check_progress(struct balloon *balloon, const struct sample *sample)
{
    /* A guest that does not run cannot move its balloon; silence has its own rule. */
    const struct balloon_position *at = &balloon->at;
    if (sample->freshness == SAMPLE_STALE || at->has_arrived ||
        llabs(at->actual_bytes - balloon->progress_bytes) >= BALLOON_TOLERANCE_BYTES / 2) {
        balloon->progress_bytes = at->actual_bytes;
        balloon->progress_s = sample->received_s;
    }
    /* A reply shows the balloon as it was when we asked. A guest that is slow to reply is starved
     * of CPU time, and its balloon is as slow. */
    double latency_s = sample->received_s - sample->requested_s;
    double stuck_s = sample->requested_s - balloon->progress_s - 5 * latency_s;
    if (at->actual_bytes > at->target_bytes)
        return stuck_s >= INFLATION_STALL_S ? BALLOON_INFLATION_STALLED : BALLOON_AS_ORDERED;
    if (stuck_s >= SETTLING_S) {
        balloon->progress_s = sample->received_s;
        send_order(balloon, balloon->sent_bytes);
    }
    return BALLOON_AS_ORDERED;
}

enum balloon_event balloon_observe(struct balloon *balloon, const struct sample *sample,
                                   int64_t maximum_bytes)
{
    struct balloon_position *at = &balloon->at;
    int64_t before_bytes = at->actual_bytes;
    at->actual_bytes =
        sample->imagined_bytes == UNKNOWN ? sample->actual_after_bytes : sample->imagined_bytes;
    int64_t moved_bytes = before_bytes == UNKNOWN ? 0 : at->actual_bytes - before_bytes;
    learn_speed(balloon, moved_bytes, sample->received_s - balloon->seen_s);
    balloon->seen_s = sample->received_s;
    at->has_arrived = is_at_target(at);
    if (at->has_arrived && sample->freshness == SAMPLE_FRESH)
        balloon->needs_nudge = false;
    if (at->is_inherited)
        return follow_earlier_order(balloon, moved_bytes, sample);
    if (nudged_bytes(balloon, maximum_bytes) > balloon->sent_bytes)
        send_order(balloon, at->target_bytes);

    if (at->actual_bytes > balloon->highest_bytes + BALLOON_TOLERANCE_BYTES)
        return BALLOON_ROSE_UNASKED;
    if (at->actual_bytes < balloon->lowest_bytes - BALLOON_TOLERANCE_BYTES)
        return BALLOON_FELL_UNASKED;
    if (sample->requested_s >= at->commanded_s + ORDER_DELIVERY_S && balloon->resend_s == 0 &&
        !balloon->needs_nudge) {
        balloon->lowest_bytes =
            max_bytes(balloon->lowest_bytes, min_bytes(at->actual_bytes, at->target_bytes));
        balloon->highest_bytes =
            min_bytes(balloon->highest_bytes, max_bytes(at->actual_bytes, at->target_bytes));
    }
    return check_progress(balloon, sample);
}

bool balloon_take_order(struct balloon *balloon, struct order *ret_order)
{
    if (!balloon->has_order)
        return false;
    balloon->has_order = false;
    *ret_order = balloon->order;
    return true;
}

void balloon_order_failed(struct balloon *balloon, double now_s)
{
    balloon->resend_s = now_s + 1;
}

/* A failed shrink is not repeated: the sample that it rested on is old by now. */
void balloon_tick(struct balloon *balloon, double now_s)
{
    if (balloon->resend_s == 0 || now_s < balloon->resend_s || balloon->at.is_inherited)
        return;
    balloon->at.target_bytes = max_bytes(balloon->at.target_bytes, balloon->at.actual_bytes);
    send_order(balloon, max_bytes(balloon->sent_bytes, balloon->at.actual_bytes));
}
