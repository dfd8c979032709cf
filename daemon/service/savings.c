#include "service/savings.h"

void savings_init(struct savings *savings, const struct saved_memory *saved)
{
    *savings = (struct savings){.saved = *saved,
                                .target_bytes = UNKNOWN,
                                .actual_bytes = UNKNOWN,
                                .private_bytes = UNKNOWN,
                                .evicted_bytes = UNKNOWN};
}

void savings_note_order(struct savings *savings, int64_t from_bytes, int64_t target_bytes)
{
    bool shrinks = target_bytes < max_bytes(from_bytes, savings->actual_bytes);
    savings->target_bytes = shrinks ? target_bytes : UNKNOWN;
}

static void follow_balloon(struct savings *savings, int64_t actual_bytes)
{
    if (savings->target_bytes != UNKNOWN) {
        int64_t inflated_bytes =
            savings->actual_bytes - max_bytes(actual_bytes, savings->target_bytes);
        savings->uncredited_inflation_bytes += max_bytes(inflated_bytes, 0);
        savings->has_inflated |= inflated_bytes > 0;
        if (actual_bytes <= savings->target_bytes)
            savings->target_bytes = UNKNOWN;
    }
    savings->actual_bytes = actual_bytes;
}

static int64_t take_credit(struct savings *savings, int64_t fall_bytes, bool only_evicted)
{
    int64_t credit_bytes = clamp_bytes(fall_bytes, 0, savings->uncredited_inflation_bytes);
    if (only_evicted) {
        credit_bytes = min_bytes(credit_bytes, savings->uncredited_eviction_bytes);
        savings->uncredited_eviction_bytes -= credit_bytes;
    }
    savings->uncredited_inflation_bytes -= credit_bytes;
    /* RSS may lag the balloon by one reading, but no more. */
    if (!savings->has_inflated)
        savings->uncredited_inflation_bytes = savings->uncredited_eviction_bytes = 0;
    savings->has_inflated = false;
    return credit_bytes;
}

static void follow_rss(struct savings *savings, int64_t private_bytes, bool only_evicted)
{
    struct saved_memory *saved = &savings->saved;
    if (saved->bytes == 0)
        saved->regain_level_bytes = savings->private_bytes;
    int64_t credit_bytes =
        take_credit(savings, savings->private_bytes - private_bytes, only_evicted);
    int64_t level_bytes = saved->regain_level_bytes - credit_bytes;
    int64_t regained_bytes = max_bytes(private_bytes - level_bytes, 0);
    saved->bytes = max_bytes(saved->bytes + credit_bytes - regained_bytes, 0);
    saved->regain_level_bytes = level_bytes + regained_bytes;
    savings->private_bytes = private_bytes;
}

void savings_observe(struct savings *savings, const struct sample *sample, int64_t evicted_bytes,
                     bool has_free_page_reporting)
{
    if (sample->actual_after_bytes != UNKNOWN)
        follow_balloon(savings, min_bytes(sample->actual_after_bytes, LARGEST_SIZE_BYTES));
    if (savings->evicted_bytes != UNKNOWN)
        savings->uncredited_eviction_bytes += max_bytes(evicted_bytes - savings->evicted_bytes, 0);
    savings->evicted_bytes = evicted_bytes;
    if (sample->rss_bytes != UNKNOWN)
        follow_rss(savings, max_bytes(sample->rss_bytes - max_bytes(sample->ksm_bytes, 0), 0),
                   has_free_page_reporting);
}

int64_t savings_bytes(const struct savings *savings)
{
    return savings->private_bytes == UNKNOWN ? UNKNOWN : savings->saved.bytes;
}
