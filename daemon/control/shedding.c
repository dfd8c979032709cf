#include "control/shedding.h"

#define SUSPECT_STREAK 3
#define LOOK_S 5.0
#define FALL_BYTES (8 * MIB) /* in that time; less is noise */
#define TRUST_S 60.0
#define KNEE_RETRY_S 600.0

/* Nothing sheds memory with this much to spare. */
#define AMPLE_BYTES (512 * MIB)
#define AMPLE_SHARE 0.125

static bool need_followed(const struct shedding *shedding, int64_t need_bytes)
{
    return shedding->step_bytes > 0 &&
           shedding->need_bytes - need_bytes >= shedding->step_bytes / 3;
}

void shedding_note_shrink(struct shedding *shedding, int64_t from_bytes, int64_t to_bytes,
                          int64_t need_bytes, double now_s)
{
    /* Taking back headroom that was given meanwhile squeezes nothing, and so breaks no streak. */
    if (shedding->step_bytes > 0 && from_bytes <= shedding->streak_size_bytes) {
        if (to_bytes >= shedding->lowest_bytes)
            return;
        from_bytes = min_bytes(from_bytes, shedding->lowest_bytes);
    }
    shedding->lowest_bytes = to_bytes;
    if (need_followed(shedding, need_bytes) && now_s >= shedding->trust_until_s) {
        shedding->streak++;
    } else {
        shedding->streak = 0;
        shedding->streak_size_bytes = from_bytes;
    }
    shedding->need_bytes = need_bytes;
    shedding->step_bytes = from_bytes - to_bytes;
    if (shedding->streak == SUSPECT_STREAK)
        shedding->look_s = now_s + LOOK_S;
}

/* A need that stops falling as soon as there is a little to spare was falling for our shrinks. */
void shedding_tick(struct shedding *shedding, int64_t size_bytes, int64_t need_bytes, double now_s)
{
    if (!shedding_is_testing(shedding))
        return;
    if (size_bytes - need_bytes > max_bytes(AMPLE_BYTES, scale_bytes(size_bytes, AMPLE_SHARE))) {
        shedding->trust_until_s = now_s + TRUST_S;
    } else if (now_s < shedding->look_s) {
        return;
    } else if (shedding->need_bytes - need_bytes >= FALL_BYTES) {
        shedding->need_bytes = need_bytes;
        shedding->look_s = now_s + LOOK_S;
        return;
    } else {
        shedding->kept_bytes = shedding->streak_size_bytes - need_bytes;
        backoff_start(&shedding->retry, KNEE_RETRY_S, now_s);
    }
    shedding->look_s = 0;
    shedding->step_bytes = 0;
}

bool shedding_is_testing(const struct shedding *shedding)
{
    return shedding->look_s > 0;
}

int64_t shedding_kept_bytes(const struct shedding *shedding, double now_s)
{
    return now_s < shedding->retry.ends_s ? shedding->kept_bytes : 0;
}
