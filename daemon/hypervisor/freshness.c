#include "hypervisor/freshness.h"

#include "host/clock.h"

#include <glib.h>
#include <math.h>
#include <string.h>

/* A guest answers in about 3 ms, and 99 times in 100 within 17 ms. */
#define UNPROVEN_AFTER_S 0.025
#define STALE_AFTER_S 0.4
#define LATE_ANSWER_S 1.0 /* stands for any that misses its own sample */
#define ANSWER_DECAY 0.7  /* so that it takes three prompt answers to clear a late one */
#define SHORTEST_WAIT_S 0.004
#define LONGEST_WAIT_S 0.05
#define LONGEST_FIRST_WAIT_S 0.005
#define TIMER_RESOLUTION_S 0.001

struct statistics no_statistics(void)
{
    struct statistics statistics = {};
    for (size_t i = 0; i < STATISTIC_COUNT; i++)
        statistics.figures[i] = UNKNOWN;
    return statistics;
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
    sample->hugetlb_failures = figures[STATISTIC_HUGETLB_FAILURES];
}

struct moment moment_now(void)
{
    return (struct moment){clock_now_s(), g_get_real_time() / G_USEC_PER_SEC};
}

void freshness_forget(struct freshness_tracker *tracker)
{
    tracker->has_history = false;
    tracker->latest_is_final = false;
    tracker->is_overdue = false;
    tracker->answered_s = -INFINITY;
}

bool freshness_begin(struct freshness_tracker *tracker, int64_t polling_interval_s,
                     struct moment now)
{
    bool needs_baseline = !tracker->latest_is_final || polling_interval_s < IDLE_POLLING_INTERVAL_S;
    tracker->requested_wall_s = now.wall_s;
    tracker->refreshed_s = now.steady_s;
    tracker->readings = 0;
    tracker->has_baseline = false;
    tracker->changed_unseen = false;
    tracker->answered_late = false;
    tracker->latest_is_final = false;
    return needs_baseline;
}

/* Keeps `statistics`, and returns whether they are a new answer. */
static bool take(struct freshness_tracker *tracker, const struct statistics *statistics)
{
    bool differ = memcmp(&tracker->latest, statistics, sizeof *statistics) != 0;
    tracker->latest = *statistics;
    return differ && statistics->stamp_s != 0;
}

void freshness_baseline(struct freshness_tracker *tracker, const struct statistics *statistics)
{
    tracker->changed_unseen = take(tracker, statistics) && tracker->has_history;
    tracker->has_baseline = true;
    /* The refresh that follows is taken to be overdue too, until a reading shows its answer. */
    if (tracker->changed_unseen && tracker->is_overdue) {
        tracker->answered_late = tracker->was_stale;
        tracker->answer_s = LATE_ANSWER_S;
    }
}

void freshness_refreshed(struct freshness_tracker *tracker, struct moment now)
{
    tracker->refreshed_s = now.steady_s;
}

static struct freshness_result conclude(struct freshness_tracker *tracker, enum freshness freshness)
{
    tracker->has_history = true;
    tracker->was_stale = freshness == SAMPLE_STALE;
    return (struct freshness_result){.reached = true, .freshness = freshness};
}

/* A reading that comes too early is wasted, and one that comes late delays growth. */
static void learn_pace(struct freshness_tracker *tracker, double elapsed_s)
{
    double wait_s = tracker->readings == 1 ? tracker->first_wait_s * 0.9 : elapsed_s;
    tracker->first_wait_s = wait_s < TIMER_RESOLUTION_S ? 0 : fmin(wait_s, LONGEST_FIRST_WAIT_S);
    tracker->answer_s =
        tracker->is_overdue ? LATE_ANSWER_S : fmax(elapsed_s, ANSWER_DECAY * tracker->answer_s);
    tracker->is_overdue = false;
}

static double next_wait_s(double elapsed_s, double patience_s)
{
    double wait_s = fmin(fmax(1.5 * elapsed_s, SHORTEST_WAIT_S), LONGEST_WAIT_S);
    double left_s = patience_s - elapsed_s;
    return left_s < 3 * wait_s && left_s < LONGEST_WAIT_S ? left_s : wait_s;
}

/* Whether an answer would look the same as none: the figures may stand still, and so does the stamp
 * until its second ends. Where the stamps do not follow our clock, go by when they last changed. */
static bool answer_may_not_show(const struct freshness_tracker *tracker, struct moment now)
{
    int64_t stamp_s = tracker->latest.stamp_s;
    if (stamp_s == 0)
        return false;
    if (stamp_s >= tracker->requested_wall_s - 1 && stamp_s <= now.wall_s)
        return stamp_s >= tracker->requested_wall_s;
    return (tracker->changed_unseen && !tracker->has_baseline) ||
           (tracker->has_history && tracker->refreshed_s - tracker->answered_s < 1);
}

/* This refresh has brought no change so far. A guest that has been slow is not given the benefit of
 * the doubt: otherwise its late answers would pass for prompt answers to later refreshes. */
static struct freshness_result check_unchanged(struct freshness_tracker *tracker, bool stamped_now,
                                               struct moment now)
{
    double elapsed_s = now.steady_s - tracker->refreshed_s;
    bool may_not_show = answer_may_not_show(tracker, now);
    bool is_slow = tracker->answer_s > STALE_AFTER_S;
    bool holds_late_answer = tracker->answered_late &&
                             tracker->latest.stamp_s >= tracker->requested_wall_s - 1 &&
                             tracker->latest.stamp_s <= now.wall_s;
    double patience_s = STALE_AFTER_S;
    if (holds_late_answer)
        patience_s = UNPROVEN_AFTER_S;
    else if (may_not_show)
        patience_s = fmin(fmax(2 * tracker->answer_s, UNPROVEN_AFTER_S), STALE_AFTER_S);
    if (elapsed_s < patience_s - TIMER_RESOLUTION_S)
        return (struct freshness_result){.wait_s = next_wait_s(elapsed_s, patience_s)};

    tracker->is_overdue |= !may_not_show && tracker->latest.stamp_s != 0;
    if (holds_late_answer || (may_not_show && tracker->changed_unseen && stamped_now))
        return conclude(tracker, SAMPLE_FRESH);
    return conclude(tracker, may_not_show && !is_slow ? SAMPLE_UNPROVEN : SAMPLE_STALE);
}

struct freshness_result freshness_check(struct freshness_tracker *tracker,
                                        const struct statistics *statistics, bool can_answer,
                                        struct moment now)
{
    double elapsed_s = now.steady_s - tracker->refreshed_s;
    bool stamped_now =
        statistics->stamp_s >= tracker->requested_wall_s && statistics->stamp_s <= now.wall_s;
    bool changed = take(tracker, statistics);
    bool follows_baseline = tracker->has_baseline || tracker->readings > 0;
    tracker->readings++;

    if (changed && (follows_baseline || (stamped_now && tracker->has_history))) {
        learn_pace(tracker, elapsed_s);
        tracker->latest_is_final = stamped_now;
        tracker->answered_s = now.steady_s;
        return conclude(tracker, SAMPLE_FRESH);
    }
    if (!can_answer)
        return conclude(tracker, SAMPLE_STALE);

    tracker->changed_unseen |= changed && tracker->has_history;
    return check_unchanged(tracker, stamped_now, now);
}
