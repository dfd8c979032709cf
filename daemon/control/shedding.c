#include "control/shedding.h"

#define SUSPECT_STREAK 3
#define PAUSE_S 15.0
#define SETTLE_S 5.0 /* of the pause, in which it may still be answering the last shrink */
#define TRUST_S 60.0
#define KNEE_RETRY_S 600.0

static bool need_followed(const struct shedding *shedding, int64_t need_bytes)
{
    return shedding->step_bytes > 0 &&
           shedding->need_bytes - need_bytes >= shedding->step_bytes / 3;
}

void shedding_note_shrink(struct shedding *shedding, int64_t from_bytes, int64_t to_bytes,
                          int64_t need_bytes, double now_s)
{
    if (need_followed(shedding, need_bytes) && now_s >= shedding->trust_until_s) {
        shedding->streak++;
    } else {
        shedding->streak = 0;
        shedding->streak_size_bytes = from_bytes;
    }
    shedding->need_bytes = need_bytes;
    shedding->step_bytes = from_bytes - to_bytes;
    if (shedding->streak == SUSPECT_STREAK)
        shedding->pause_ends_s = now_s + PAUSE_S;
}

void shedding_tick(struct shedding *shedding, int64_t need_bytes, double now_s)
{
    if (!shedding_is_testing(shedding))
        return;
    if (now_s < shedding->pause_ends_s - PAUSE_S + SETTLE_S)
        shedding->need_bytes = need_bytes;
    if (now_s < shedding->pause_ends_s)
        return;

    if (need_followed(shedding, need_bytes)) {
        shedding->trust_until_s = now_s + TRUST_S; /* It falls by itself. */
    } else {
        shedding->knee_bytes = shedding->streak_size_bytes;
        backoff_start(&shedding->retry, KNEE_RETRY_S, now_s);
    }
    shedding->pause_ends_s = 0;
    shedding->step_bytes = 0;
}

bool shedding_is_testing(const struct shedding *shedding)
{
    return shedding->pause_ends_s > 0;
}

int64_t shedding_knee_bytes(const struct shedding *shedding, double now_s)
{
    return now_s < shedding->retry.ends_s ? shedding->knee_bytes : 0;
}
