/* The burst guard. A guest cannot allocate without running, so it is sampled whenever it has run
 * long enough to fill its spare memory, and it keeps a reserve for the time that a reaction takes.
 * Deflate-on-oom stands in for the reserve. */
#include "control/advisers/adviser.h"

#include <stdlib.h>

#define SHORTEST_PERIOD_S 0.03 /* of CPU time between samples; assumed */
#define SLOW_PERIOD_S 0.25     /* with deflate-on-oom, or with no CPU clock to watch; assumed */
#define DRIVER_DELAY_S 0.015   /* measured: a scheduler tick, and the driver's start */
#define PROMPT_LAG_S (2 * DRIVER_DELAY_S)
#define LATENCY_COUNT 16

/* Measured: a sample costs QEMU 5 ms. So a busy guest trades a larger reserve for fewer of them. */
#define GUEST_SAMPLES_PER_S 8.0
#define HOST_SAMPLES_PER_S 150.0

#define LONGEST_SHORTAGE_GAP_S 4.0 /* assumed */

#define LEAD_S 1.5                              /* of a burst that is given in advance; assumed */
#define BRISK_DEFLATE_BYTES_PER_S (500.0 * MIB) /* assumed; Windows deflates at about 350 MiB/s */

struct burst_guard {
    double latencies_s[LATENCY_COUNT]; /* of the last samples */
    unsigned latency_count;
    double lag_s;       /* from asking for a sample until the balloon deflates; 0 until measured */
    double period_s;    /* the CPU time between samples that the reserve pays for */
    double trail_bytes; /* the need of about half a second ago */
    int64_t last_need_bytes;
    int64_t ahead_bytes; /* the size that stays ahead of a burst under way */
    double rising_until_s;
    bool has_missed_rise; /* a sample in mid-burst brought nothing new */
};

/* The reserve follows the published figure, and each change of it is a resize. */
static double steadied(double published, double measured)
{
    return measured > 1.3 * published || measured < 0.6 * published ? measured : published;
}

static double lag_s(const struct burst_guard *guard)
{
    return fmax(guard->lag_s, PROMPT_LAG_S);
}

static double answer_s(const struct burst_guard *guard)
{
    return lag_s(guard) - DRIVER_DELAY_S;
}

static double seconds_per_sample(const struct situation *now)
{
    return fmax(1 / GUEST_SAMPLES_PER_S, (double)now->busy_guests / HOST_SAMPLES_PER_S);
}

static double shortest_period_s(const struct vm_facts *facts)
{
    return fmax(facts->cpu_clock_readable ? SHORTEST_PERIOD_S : SLOW_PERIOD_S,
                facts->min_sample_gap_s);
}

/* One sample at a time: a slow one delays the next. */
static double least_period_s(const struct burst_guard *guard, const struct vm_facts *facts)
{
    return fmax(shortest_period_s(facts), answer_s(guard));
}

static double usual_period_s(const struct burst_guard *guard, const struct situation *now)
{
    double chosen_s =
        now->facts->deflate_on_oom ? fmax(SLOW_PERIOD_S, guard->period_s) : guard->period_s;
    return fmax(chosen_s, least_period_s(guard, now->facts));
}

double burst_reaction_s(const struct burst_guard *guard, const struct situation *now)
{
    return usual_period_s(guard, now) + lag_s(guard);
}

/* The memory that each second of delay must be backed by: more for a slow balloon, in quarters so
 * that it seldom moves. */
static double exposure_bytes_per_s(const struct situation *now)
{
    double speed = now->balloon->deflate_bytes_per_s;
    double slowness = speed > 0 ? floor(4 * BRISK_DEFLATE_BYTES_PER_S / speed) / 4 : 1;
    return (double)now->policy->burst_bytes_per_s * fmin(fmax(slowness, 1), 1.5);
}

static int64_t reserve_for(const struct situation *now, double reaction_s)
{
    double bytes = now->facts->deflate_on_oom ? 0 : exposure_bytes_per_s(now) * reaction_s;
    return (int64_t)fmin(bytes, (double)LARGEST_SIZE_BYTES);
}

int64_t burst_reserve_bytes(const struct burst_guard *guard, const struct situation *now)
{
    return reserve_for(now, burst_reaction_s(guard, now));
}

static int by_length(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The median, which hiccups do not move. The first sample alone proves nothing: it has queued
 * behind those of all the other guests. */
static void learn_lag(struct burst_guard *guard, double latency_s)
{
    double sorted_s[LATENCY_COUNT];
    guard->latencies_s[guard->latency_count++ % LATENCY_COUNT] = latency_s;
    size_t count = MIN(guard->latency_count, LATENCY_COUNT);
    memcpy(sorted_s, guard->latencies_s, sizeof sorted_s);
    qsort(sorted_s, count, sizeof *sorted_s, by_length);
    if (count > 1)
        guard->lag_s = steadied(lag_s(guard), sorted_s[(count - 1) / 2] + DRIVER_DELAY_S);
}

/* Goes by the proven need, or the balloon's own move during a sample would pass for a burst. */
static void follow_rise(struct burst_guard *guard, const struct situation *now, double elapsed_s)
{
    int64_t need_bytes = now->reading->proven_need_bytes;
    int64_t rise_bytes = need_bytes - guard->last_need_bytes;
    double above_trail_bytes = (double)need_bytes - guard->trail_bytes;
    guard->trail_bytes =
        drift_toward(guard->trail_bytes, (double)need_bytes, elapsed_s, LEAD_S / 3);
    bool has_deflate_on_oom = now->facts->deflate_on_oom;
    /* With deflate-on-oom, a rise over a whole tick is the forecaster's business. */
    if (rise_bytes <= 0 || above_trail_bytes < (double)now->policy->min_headroom_bytes / 2 ||
        (has_deflate_on_oom && elapsed_s > 0.75 * now->interval_s))
        return;

    /* An idle guest did all of this in the little time that it ran. */
    double running_s = has_deflate_on_oom ? elapsed_s : fmin(elapsed_s, now->reading->counts.cpu_s);
    double lead_bytes = (double)rise_bytes / fmax(running_s, SHORTEST_PERIOD_S) * LEAD_S;
    int64_t headroom_bytes =
        max_bytes(now->policy->min_headroom_bytes, burst_reserve_bytes(guard, now));
    guard->ahead_bytes = max_bytes(
        now->now_s < guard->rising_until_s ? guard->ahead_bytes : 0,
        with_margin(now, now->reading->urgent_need_bytes + headroom_bytes) + (int64_t)lead_bytes);
    guard->rising_until_s = now->now_s + 2 * LEAD_S;
}

static void observe(void *state, const struct situation *now)
{
    struct burst_guard *guard = state;
    const struct reading *reading = now->reading;
    if (!reading->is_new) {
        guard->has_missed_rise = now->now_s < guard->rising_until_s;
        return;
    }
    guard->has_missed_rise = false;
    learn_lag(guard, reading->latency_s);
    /* Even an idle guest runs a little. Twice the shortest period spaces its samples out. */
    double busy_s = reading->cpu_share * seconds_per_sample(now);
    guard->period_s = fmax(busy_s < SHORTEST_PERIOD_S ? 0 : steadied(guard->period_s, busy_s),
                           2 * SHORTEST_PERIOD_S);
    if (reading->counts.elapsed_s > 0)
        follow_rise(guard, now, reading->counts.elapsed_s);
    else
        guard->trail_bytes = (double)reading->proven_need_bytes;
    guard->last_need_bytes = reading->proven_need_bytes;
}

/* A shortage falls back on the reserve for prompt answers, then for the fastest sampling, and then
 * for a socket of our own. Answers slow down when the host is short, and its kill is surer than any
 * burst. */
static struct advice advise(const void *state, const struct situation *now)
{
    const struct burst_guard *guard = state;
    struct advice advice = {};
    if (now->now_s < guard->rising_until_s)
        advice.at[LEVEL_RELIEF] = (struct figure){guard->ahead_bytes, REASON_BURST};
    if (now->facts->deflate_on_oom)
        return advice;
    /* An idle guest's slow spell would else size its reserve for many minutes. */
    if (now->reading->latency_s + DRIVER_DELAY_S < 0.6 * lag_s(guard) &&
        lag_s(guard) > PROMPT_LAG_S)
        advice.sample_gap_s = 1;
    int64_t need_bytes = now->reading->steady_need_bytes;
    double fastest_s = shortest_period_s(now->facts);
    int64_t least_bytes = reserve_for(now, SHORTEST_PERIOD_S + PROMPT_LAG_S);
    int64_t prompt_bytes = reserve_for(now, fmax(guard->period_s, fastest_s) + PROMPT_LAG_S);
    advice.at[LEVEL_NEED] =
        (struct figure){now->reading->urgent_need_bytes + least_bytes, REASON_NEED};
    advice.at[LEVEL_MARGIN] =
        (struct figure){need_bytes + reserve_for(now, fastest_s + PROMPT_LAG_S), REASON_NEED};
    advice.at[LEVEL_HEADROOM] =
        (struct figure){with_margin(now, need_bytes + prompt_bytes), REASON_NEED};
    advice.at[LEVEL_BUSY_CACHE] = (struct figure){
        with_margin(now, need_bytes + burst_reserve_bytes(guard, now)), REASON_NEED};
    return advice;
}

/* On a short host, slow samples take the CPU time that the balloons need. So only the tightest
 * guest is sampled without a pause, and one with ten times its spare memory a tenth as often. */
double burst_shortage_gap_s(const struct burst_guard *guard, const struct situation *now)
{
    int64_t spare_bytes = now->balloon->actual_bytes - now->reading->urgent_need_bytes;
    int64_t tightest_bytes = max_bytes(now->needed_bytes - now->reading->urgent_need_bytes, MIB);
    double latency_s = guard->lag_s > 2 * PROMPT_LAG_S ? answer_s(guard) : 0;
    return fmin(latency_s * (double)spare_bytes / (double)tightest_bytes, LONGEST_SHORTAGE_GAP_S);
}

/* How long it may run unseen. A guest that has all its memory can come to no harm, so once a tick
 * is enough. */
static double affordable_run_s(const struct burst_guard *guard, const struct situation *now,
                               bool is_held)
{
    double usual_s = fmax(now->interval_s, guard->period_s);
    if (!is_held)
        return usual_s;
    if (now->has_missed_news || guard->has_missed_rise)
        return 0;
    int64_t size_bytes = min_bytes(now->balloon->actual_bytes, now->balloon->target_bytes);
    int64_t spare_bytes = size_bytes - margin_at(now, size_bytes) - now->reading->urgent_need_bytes;
    return fmin((double)spare_bytes / fmax(exposure_bytes_per_s(now), 1) - lag_s(guard), usual_s);
}

/* The CPU time that calls for a sample. A held guest is looked at after little of it, as reading
 * from its disk takes little. But a slow answer takes CPU time itself, and must not call for the
 * next. */
static double alarm_cpu_s(const struct burst_guard *guard, const struct situation *now,
                          bool is_held, double run_s)
{
    if (now->facts->deflate_on_oom)
        run_s = fmax(run_s, guard->period_s);
    else if (is_held && guard->has_missed_rise)
        return 0; /* It has had its CPU time since the last figures. */
    run_s = fmax(run_s, fmax(SHORTEST_PERIOD_S, answer_s(guard)));
    return is_held ? fmin(run_s, 2 * fmax(guard->period_s, answer_s(guard))) : run_s;
}

/* With times counted from the last request. */
struct watch burst_watch(const struct burst_guard *guard, const struct situation *now)
{
    bool is_held = now->is_held && now->reading->is_known;
    double run_s = affordable_run_s(guard, now, is_held);
    /* A shared socket limits how often we ask, not how little the guest must have run by then. */
    double gap_s = fmax(run_s, now->facts->deflate_on_oom ? usual_period_s(guard, now)
                                                          : least_period_s(guard, now->facts));
    if (!now->facts->cpu_clock_readable)
        return (struct watch){.earliest_s = gap_s, .latest_s = gap_s, .cpu_s = INFINITY};
    /* Many vCPUs run up CPU time faster than the clock, but burst_rate is per second of clock. */
    return (struct watch){.earliest_s = gap_s,
                          .latest_s = INFINITY,
                          .cpu_s = alarm_cpu_s(guard, now, is_held, run_s)};
}

const struct adviser_operations burst_adviser = {
    .state_bytes = sizeof(struct burst_guard), .observe = observe, .advise = advise};
