#include "control/trim.h"

/* A guest earns 1% of its time, and may save up 1% of a day: so at most 2% of any day. */
#define TRIM_TIME_SHARE 0.01
#define CALM_S 60.0 /* assumed; half of it without a step shows that a descent is stuck */

static double allowance_s(const struct trim *trim)
{
    return TRIM_TIME_SHARE * 86400 - trim->spent_s;
}

void trim_count_time(struct trim *trim, const struct situation *now, bool is_troubled)
{
    double elapsed_s = trim->counted_s > 0 ? now->now_s - trim->counted_s : 0;
    trim->spent_s = fmax(trim->spent_s + elapsed_s * (trim->home_bytes ? 1 : -TRIM_TIME_SHARE), 0);
    trim->counted_s = now->now_s;
    if (trim->home_bytes == 0)
        trim->started_s = now->now_s;
    if (is_troubled)
        trim->calm_s = now->now_s + CALM_S;
}

bool trim_is_affordable(const struct trim *trim)
{
    return allowance_s(trim) > (trim->home_bytes ? CALM_S : 3 * CALM_S);
}

bool trim_is_due(const struct trim *trim, const struct situation *now, const struct advice *advice,
                 int64_t size_bytes)
{
    int64_t gain_bytes = now->reading->resident_bytes - size_bytes - trim->unfreed_bytes;
    return now->reclaim == RECLAIM_TRIM && now->permits.may_shrink && now->is_warm &&
           !advice->is_disturbed && now->now_s >= trim->calm_s && trim_is_affordable(trim) &&
           (advice->wants_to_be_tested || gain_bytes > 2 * watermark_room_bytes(now->facts));
}

bool trim_is_done(const struct trim *trim, const struct situation *now, const struct advice *advice)
{
    double patience_s = advice->wants_to_be_tested ? CALM_S / 2 : 0;
    return now->balloon->has_arrived &&
           now->now_s > fmax(now->balloon->commanded_s, trim->started_s) + patience_s;
}

void trim_set_home(struct trim *trim, int64_t size_bytes)
{
    trim->home_bytes = size_bytes;
}

void trim_end(struct trim *trim, const struct situation *now)
{
    trim->home_bytes = 0;
    if (now->balloon->has_arrived)
        trim->unfreed_bytes = max_bytes(now->reading->rss_bytes - now->balloon->actual_bytes, 0);
    trim->calm_s = now->now_s + CALM_S;
}
