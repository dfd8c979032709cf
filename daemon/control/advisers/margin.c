/* Programs in guests watch available memory as a share of the total. earlyoom kills at 10%, and
 * common alerts fire there, so headroom is counted from a margin above that line. */
#include "control/advisers/adviser.h"

static bool total_follows_balloon(const struct vm_facts *facts)
{
    return facts->system != SYSTEM_WINDOWS && !facts->deflate_on_oom_offered;
}

int64_t margin_at(const struct situation *now, int64_t size_bytes)
{
    int64_t total_bytes = total_follows_balloon(now->facts)
                              ? size_bytes + now->facts->virtio_mem_bytes
                              : now->reading->total_bytes;
    return now->policy->keeps_margin ? scale_bytes(total_bytes, AVAILABLE_SHARE) : 0;
}

int64_t with_margin(const struct situation *now, int64_t bytes)
{
    double compounding = total_follows_balloon(now->facts) ? 1 / (1 - AVAILABLE_SHARE) : 1;
    return bytes + scale_bytes(margin_at(now, bytes), compounding);
}

static struct advice advise(const void *, const struct situation *now)
{
    if (!now->policy->keeps_margin)
        return (struct advice){};
    int64_t roomy_bytes = now->reading->steady_need_bytes + now->policy->min_headroom_bytes;
    return (struct advice){
        .at[LEVEL_MARGIN] = {with_margin(now, now->reading->need_bytes), REASON_MARGIN},
        .at[LEVEL_HEADROOM] = {with_margin(now, roomy_bytes), REASON_MARGIN}};
}

const struct adviser_operations margin_adviser = {.advise = advise};
