#include "hypervisor/freshness.h"

#include "host/clock.h"

#include <glib.h>
#include <math.h>
#include <string.h>

/* A guest answers in about 3 ms, and 99 times in 100 within 17 ms. */
#define UNPROVEN_AFTER_S 0.025
#define STALE_AFTER_S 0.4
#define SHORTEST_WAIT_S 0.004
#define LONGEST_WAIT_S 0.05
#define LONGEST_FIRST_WAIT_S 0.005
#define TIMER_RESOLUTION_S 0.001

struct statistics no_statistics(void)
{
    struct statistics statistics = {0};
    for (size_t i = 0; i < STATISTIC_COUNT; i++)
        statistics.figures[i] = UNKNOWN;
    return statistics;
}

bool statistics_come_from_linux(const struct statistics *statistics)
{
    return statistics->figures[STATISTIC_HUGETLB_ALLOCATIONS] != UNKNOWN ||
           statistics->figures[STATISTIC_OOM_KILLS] != UNKNOWN;
}

void statistics_copy_to_sample(const struct statistics *statistics, struct sample *sample)
{
    const int64_t *figures = statistics->figures;
    sample->total_bytes = figures[STATISTIC_TOTAL];
    sample->available_bytes = figures[STATISTIC_AVAILABLE];
    sample->free_bytes = figures[STATISTIC_FREE];
    sample->cache_bytes = figures[STATISTIC_CACHE];
    sample->swap_in_bytes = figures[STATISTIC_SWAP_IN];
    sample->swap_out_bytes = figures[STATISTIC_SWAP_OUT];
    sample->major_faults = figures[STATISTIC_MAJOR_FAULTS];
    sample->minor_faults = figures[STATISTIC_MINOR_FAULTS];
    sample->oom_kills = figures[STATISTIC_OOM_KILLS];
    sample->alloc_stalls = figures[STATISTIC_ALLOC_STALLS];
}

struct moment moment_now(void)
{
    return (struct moment){clock_now_s(), g_get_real_time() / G_USEC_PER_SEC};
}

void judge_forget(struct freshness_judge *judge)
{
    judge->has_history = false;
    judge->latest_is_final = false;
    judge->answered_s = -INFINITY;
}

bool judge_begin(struct freshness_judge *judge, int64_t polling_interval_s, struct moment now)
{
    bool needs_baseline = !judge->latest_is_final || polling_interval_s < IDLE_POLLING_INTERVAL_S;
    judge->requested_wall_s = now.wall_s;
    judge->refreshed_s = now.steady_s;
    judge->readings = 0;
    judge->has_baseline = false;
    judge->changed_unseen = false;
    judge->latest_is_final = false;
    return needs_baseline;
}

/* Keeps `statistics`, and returns whether they are a new answer. */
static bool take(struct freshness_judge *judge, const struct statistics *statistics)
{
    bool differ = memcmp(&judge->latest, statistics, sizeof *statistics) != 0;
    judge->latest = *statistics;
    return differ && statistics->stamp_s != 0;
}

void judge_baseline(struct freshness_judge *judge, const struct statistics *statistics)
{
    judge->changed_unseen = take(judge, statistics) && judge->has_history;
    judge->has_baseline = true;
}

void judge_refreshed(struct freshness_judge *judge, struct moment now)
{
    judge->refreshed_s = now.steady_s;
}

static struct verdict conclude(struct freshness_judge *judge, enum freshness freshness)
{
    judge->has_history = true;
    return (struct verdict){.reached = true, .freshness = freshness};
}

/* A reading that comes too early is wasted, and one that comes late delays growth. */
static void learn_pace(struct freshness_judge *judge, double elapsed_s)
{
    double wait_s = judge->readings == 1 ? judge->first_wait_s * 0.9 : elapsed_s;
    judge->first_wait_s = wait_s < TIMER_RESOLUTION_S ? 0 : fmin(wait_s, LONGEST_FIRST_WAIT_S);
}

static double next_wait_s(double elapsed_s, double patience_s)
{
    double wait_s = fmin(fmax(1.5 * elapsed_s, SHORTEST_WAIT_S), LONGEST_WAIT_S);
    double left_s = patience_s - elapsed_s;
    return left_s < 3 * wait_s && left_s < LONGEST_WAIT_S ? left_s : wait_s;
}

/* Whether an answer would look the same as none: the figures may stand still, and so does the stamp
 * until its second ends. Where the stamps do not follow our clock, go by when they last changed. */
static bool answer_may_not_show(const struct freshness_judge *judge, struct moment now)
{
    int64_t stamp_s = judge->latest.stamp_s;
    if (stamp_s == 0)
        return false;
    if (stamp_s >= judge->requested_wall_s - 1 && stamp_s <= now.wall_s)
        return stamp_s >= judge->requested_wall_s;
    return (judge->changed_unseen && !judge->has_baseline) ||
           (judge->has_history && judge->refreshed_s - judge->answered_s < 1);
}

struct verdict judge_reading(struct freshness_judge *judge, const struct statistics *statistics,
                             bool can_answer, struct moment now)
{
    double elapsed_s = now.steady_s - judge->refreshed_s;
    bool stamped_now =
        statistics->stamp_s >= judge->requested_wall_s && statistics->stamp_s <= now.wall_s;
    bool changed = take(judge, statistics);
    bool follows_baseline = judge->has_baseline || judge->readings > 0;
    judge->readings++;

    if (changed && (follows_baseline || (stamped_now && judge->has_history))) {
        learn_pace(judge, elapsed_s);
        judge->latest_is_final = stamped_now;
        judge->answered_s = now.steady_s;
        return conclude(judge, SAMPLE_FRESH);
    }
    if (!can_answer)
        return conclude(judge, SAMPLE_STALE);

    judge->changed_unseen |= changed && judge->has_history;
    bool may_not_show = answer_may_not_show(judge, now);
    double patience_s = may_not_show ? UNPROVEN_AFTER_S : STALE_AFTER_S;
    if (elapsed_s < patience_s - TIMER_RESOLUTION_S)
        return (struct verdict){.wait_s = next_wait_s(elapsed_s, patience_s)};
    if (!may_not_show)
        return conclude(judge, SAMPLE_STALE);
    return conclude(judge, judge->changed_unseen && stamped_now ? SAMPLE_FRESH : SAMPLE_UNPROVEN);
}
