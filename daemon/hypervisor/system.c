#include "hypervisor/system.h"

#include <stdlib.h>

/* libvirt rounds each figure down to a KiB. */
#define ROUNDING_BYTES (2 * KIB)

/* Linux's figures can fit Windows' formula by chance, but not for long while they change. */
#define MATCHES_TO_OVERTURN_LINUX 3

/* Windows' balloon service computes `available` from the other two. */
static bool fits_windows_formula(const int64_t *figures)
{
    int64_t available = figures[STATISTIC_AVAILABLE], unused = figures[STATISTIC_FREE],
            cache = figures[STATISTIC_CACHE];
    return available != UNKNOWN && unused != UNKNOWN && cache != UNKNOWN &&
           llabs(available - unused - cache / 2) < ROUNDING_BYTES;
}

/* Both systems send the hugetlb counters, Windows as zeros. With no cache at all, which is what
 * Windows sends when it cannot read the figure, the formula says nothing. */
static enum guest_system system_of(const int64_t *figures)
{
    if (figures[STATISTIC_OOM_KILLS] != UNKNOWN || figures[STATISTIC_HUGETLB_ALLOCATIONS] > 0)
        return SYSTEM_LINUX;
    if (fits_windows_formula(figures))
        return figures[STATISTIC_CACHE] > 0 ? SYSTEM_WINDOWS : SYSTEM_UNKNOWN;
    bool is_complete =
        figures[STATISTIC_HUGETLB_ALLOCATIONS] != UNKNOWN && figures[STATISTIC_FREE] != UNKNOWN &&
        figures[STATISTIC_AVAILABLE] != UNKNOWN && figures[STATISTIC_CACHE] != UNKNOWN;
    return is_complete ? SYSTEM_LINUX : SYSTEM_UNKNOWN;
}

void system_observe(struct system_detector *detector, const struct statistics *statistics,
                    bool is_fresh)
{
    enum guest_system seen = system_of(statistics->figures);
    int64_t free_bytes = statistics->figures[STATISTIC_FREE];
    if (seen != SYSTEM_WINDOWS)
        detector->windows_matches = 0;
    else if (free_bytes != detector->last_free_bytes)
        detector->windows_matches++;
    detector->last_free_bytes = free_bytes;

    bool is_first_answer = is_fresh && !detector->has_answered;
    bool may_be_chance = detector->has_answered && detector->system == SYSTEM_LINUX &&
                         detector->windows_matches < MATCHES_TO_OVERTURN_LINUX;
    if (is_first_answer || (seen != SYSTEM_UNKNOWN && !may_be_chance))
        detector->system = seen;
    detector->has_answered |= is_fresh;
}

void system_note_reset(struct system_detector *detector)
{
    detector->has_answered = false;
}

void system_correct_sample(enum guest_system system, struct sample *sample)
{
    if (system == SYSTEM_WINDOWS && sample->free_bytes != UNKNOWN)
        sample->available_bytes = sample->free_bytes;
}
