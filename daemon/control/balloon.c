#include "control/balloon.h"

#include <math.h>
#include <stdlib.h>

/* An order may overtake a sample, or trail it, by this much. */
#define ORDER_DELIVERY_S 0.2
#define LARGEST_PAGE_BYTES (64 * KIB)
#define INFLATION_STALL_S 2.0
#define DEFLATION_STALL_S 10.0

/* The fastest deflation seen is what the driver can do; a busy guest shows less. */
#define SPEED_DECAY 0.98

void balloon_forget(struct balloon *balloon)
{
    *balloon = (struct balloon){.actual_bytes = UNKNOWN,
                                .target_bytes = UNKNOWN,
                                .deflate_bytes_per_s = balloon->deflate_bytes_per_s};
}

void balloon_adopt(struct balloon *balloon, int64_t size_bytes, double now_s)
{
    balloon->actual_bytes = balloon->target_bytes = balloon->progress_bytes = size_bytes;
    balloon->lowest_bytes = balloon->highest_bytes = size_bytes;
    balloon->progress_s = now_s;
}

bool balloon_arrived(const struct balloon *balloon)
{
    /* An inflation that stops just short leaves a guest with no page to spare, like any other. */
    int64_t above_bytes = balloon->actual_bytes - balloon->target_bytes;
    return above_bytes <= LARGEST_PAGE_BYTES && above_bytes >= -BALLOON_TOLERANCE_BYTES;
}

void balloon_ordered(struct balloon *balloon, int64_t target_bytes, double now_s)
{
    balloon->target_bytes = target_bytes;
    balloon->lowest_bytes = min_bytes(balloon->lowest_bytes, target_bytes);
    balloon->highest_bytes = max_bytes(balloon->highest_bytes, target_bytes);
    balloon->progress_bytes = balloon->actual_bytes;
    balloon->ordered_s = balloon->progress_s = now_s;
}

/* Only a span in which it was deflating from end to end shows the speed. */
static void learn_speed(struct balloon *balloon, const struct sample *sample)
{
    bool was_deflating = balloon->deflating;
    int64_t moved_bytes = sample->actual_after_bytes - balloon->actual_bytes;
    double elapsed_s = sample->received_s - balloon->seen_s;
    bool still_deflating =
        sample->actual_after_bytes < balloon->target_bytes - BALLOON_TOLERANCE_BYTES;
    if (was_deflating && still_deflating && moved_bytes > 0 && elapsed_s > 0)
        balloon->deflate_bytes_per_s =
            fmax(balloon->deflate_bytes_per_s * SPEED_DECAY, (double)moved_bytes / elapsed_s);
    balloon->deflating = still_deflating && moved_bytes > 0;
}

static enum balloon_news judge_progress(struct balloon *balloon, const struct sample *sample)
{
    /* A guest that does not run cannot move its balloon; silence has its own rule. */
    bool running = sample->freshness == SAMPLE_FRESH || sample->freshness == SAMPLE_UNPROVEN;
    if (!running || balloon_arrived(balloon) ||
        llabs(balloon->actual_bytes - balloon->progress_bytes) >= 2 * MIB) {
        balloon->progress_bytes = balloon->actual_bytes;
        balloon->progress_s = sample->received_s;
    }
    /* A reply that we were slow to read shows the balloon as it was when we asked. */
    double stuck_s = sample->requested_s - balloon->progress_s;
    if (balloon->actual_bytes > balloon->target_bytes)
        return stuck_s >= INFLATION_STALL_S ? BALLOON_INFLATION_STALLED : BALLOON_AS_ORDERED;
    return stuck_s >= DEFLATION_STALL_S ? BALLOON_DEFLATION_STALLED : BALLOON_AS_ORDERED;
}

enum balloon_news balloon_observe(struct balloon *balloon, const struct sample *sample)
{
    int64_t actual_bytes = sample->actual_after_bytes;
    if (balloon->target_bytes == UNKNOWN)
        balloon_adopt(balloon, actual_bytes, sample->received_s);

    learn_speed(balloon, sample);
    balloon->actual_bytes = actual_bytes;
    balloon->seen_s = sample->received_s;

    if (actual_bytes > balloon->highest_bytes + BALLOON_TOLERANCE_BYTES)
        return BALLOON_ROSE_UNASKED;
    if (actual_bytes < balloon->lowest_bytes - BALLOON_TOLERANCE_BYTES)
        return BALLOON_FELL_UNASKED;

    if (sample->requested_s >= balloon->ordered_s + ORDER_DELIVERY_S) {
        balloon->lowest_bytes =
            max_bytes(balloon->lowest_bytes, min_bytes(actual_bytes, balloon->target_bytes));
        balloon->highest_bytes =
            min_bytes(balloon->highest_bytes, max_bytes(actual_bytes, balloon->target_bytes));
    }
    return judge_progress(balloon, sample);
}
