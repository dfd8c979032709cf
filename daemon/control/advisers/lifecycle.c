/* The sizes that follow from a guest's settings and phase, with no statistics. */
#include "control/advisers/adviser.h"

static struct advice advise(const void *, const struct situation *now)
{
    int64_t ceiling_bytes = now->policy->ceiling_bytes;
    struct advice advice = {.at[LEVEL_FLOOR] = {now->policy->floor_bytes, REASON_FLOOR}};
    enum reason reason = now->permits.full_size_reason;
    /* Only half of a full size is taken from the neighbours; the rest waits for room. */
    if (reason != REASON_NONE) {
        advice.at[LEVEL_RELIEF] = (struct figure){ceiling_bytes / 2, reason};
        advice.at[LEVEL_CUSHION] = (struct figure){ceiling_bytes, reason};
    }
    if (now->reclaim == RECLAIM_ALWAYS || reason != REASON_NONE)
        return advice;

    enum level rest = now->facts->deflate_on_oom ? LEVEL_SURPLUS : LEVEL_CUSHION;
    advice.at[rest] = (struct figure){ceiling_bytes, REASON_ROOM};
    /* The balloon drains one node before the next, which kills the jobs that are bound to it. */
    if (now->facts->has_several_numa_nodes)
        advice.at[LEVEL_MARGIN] = (struct figure){now->balloon->target_bytes, REASON_ROOM};
    return advice;
}

const struct adviser_operations lifecycle_adviser = {.advise = advise};
