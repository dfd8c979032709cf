/* Jobs on a timer. Three like rises of the need, evenly spaced on the wall clock, make a job, and
 * room is claimed shortly before each further run. Once it has risen, the need itself holds it. */
#include "control/advisers/adviser.h"
#include "control/demand/solver.h"

/* All assumed. */
#define LEAST_RISE_MIB 64.0
#define NOISE_MULTIPLE 6 /* of the median distance from the base: four standard deviations */
#define NOISE_MEMORY_S 600.0
#define SETTLE_S 60.0      /* a rise is over after this long with no gain; also the base's memory */
#define LEAD_S 30.0        /* for neighbours to shrink and the balloon to deflate */
#define NEAR_S 300.0       /* about the length of a trim */
#define MOST_MISSES 2      /* in a row, so that a job on weekdays outlasts the weekend */
#define MOST_CROWDING 0.25 /* the share of a period in which chance would offer a match */
#define MOST_GROWTH 1.25   /* in one run; the rest may be another job's */

/* Fitted on the public traces. Shorter ones are mostly chance, or found by demand/periodicity.c. */
#define SHORTEST_PERIOD_S 840.0
#define SHORTEST_PERIOD_TICKS 50
#define SHORTEST_ODD_PERIOD_S 2400.0

struct job_clock {
    struct timetable table;
    double unix_s, gap_s;   /* of the last tick, and since the one before */
    double tick_s;          /* the usual gap */
    double watched_since_s; /* with no gap and no jump of the clock */
    double base_mib;        /* the need's recent mean; it rests during a rise */
    double least_mib;       /* the smallest rise that stands out from the noise */
    double gained_s;        /* when the rise under way last gained, */
    double gained_mib;      /* and its height then */
    int64_t room_bytes;     /* the need with the jobs that are due; 0 if none is */
    bool expects_job;
};

struct timetable clock_timetable(const struct job_clock *clock)
{
    return clock->table;
}

void clock_restore(struct job_clock *clock, const struct timetable *table)
{
    clock->table = *table;
}

static uint32_t whole(double value)
{
    return (uint32_t)fmin(fmax(round(value), 0), UINT32_MAX);
}

/* How much later one run may start than another. Assumed: long periods are kept more loosely. */
static double jitter_s(const struct job_clock *clock, double period_s)
{
    return 45 + period_s / 300 + clock->tick_s;
}

/* How far a run may be from its forecast, as a period from three runs is off by half a jitter. */
static double tolerance_s(const struct job_clock *clock, double period_s)
{
    return 1.5 * jitter_s(clock, period_s);
}

/* The period that people write in a crontab, if the span fits one; else 0. */
static double round_period_s(const struct job_clock *clock, double span_s, double cycles)
{
    static const double minutes[] = {15, 20, 30, 60, 120, 180, 240, 360, 480, 720, 1440, 10080};
    for (size_t i = 0; i < G_N_ELEMENTS(minutes); i++)
        if (fabs(span_s - cycles * 60 * minutes[i]) <= jitter_s(clock, 60 * minutes[i]))
            return 60 * minutes[i];
    return 0;
}

/* A line through the last heights, kept above zero, plus the most that any of them exceeded it. */
static uint32_t forecast_height_mib(const struct timed_job *job)
{
    static const double next_run = JOB_HEIGHTS;
    double runs[JOB_HEIGHTS], heights_mib[JOB_HEIGHTS], weights[JOB_HEIGHTS];
    regression_recency_weights(REGRESSION_WEIGHTING_EXPONENTIAL, JOB_HEIGHTS, JOB_HEIGHTS, weights);
    for (int i = 0; i < JOB_HEIGHTS; i++) {
        runs[i] = i;
        heights_mib[i] = job->heights_mib[i];
        weights[i] *= heights_mib[i] > 0;
    }
    struct regression_data data = {JOB_HEIGHTS, 1, runs, heights_mib, weights, 1, &next_run};
    struct regression_params params = regression_defaults(REGRESSION_BARRIER);
    params.kernel = REGRESSION_KERNEL_LOG_BARRIER;
    params.repulsion_side = REGRESSION_SIDE_ABOVE;
    params.repulsion_width = LEAST_RISE_MIB;
    params.max_iter = SOLVER_ITERATIONS;

    struct regression_fit fit;
    double height_mib = heights_mib[JOB_HEIGHTS - 1];
    if (!solver_reserve(JOB_HEIGHTS, 1))
        return whole(height_mib);
    bool is_fitted = solver_fit(&data, &params, &fit);
    for (int i = JOB_HEIGHTS - 1; is_fitted && i >= 0 && weights[i] > 0; i--)
        height_mib = fmax(height_mib, fit.query_prediction[0] + heights_mib[i] - fit.fitted[i]);
    solver_release();
    return whole(height_mib);
}

static void count_run(const struct job_clock *clock, struct timed_job *job, struct rise run)
{
    double span_s = (double)run.start_s - job->first_s;
    double cycles = round(span_s / job->period_s);
    double round_s = round_period_s(clock, span_s, cycles);
    if (cycles >= 2)
        job->period_s = whole(round_s > 0 ? round_s : span_s / cycles);
    job->due_s = whole((double)run.start_s + job->period_s);
    job->misses = 0;
    memmove(job->heights_mib, job->heights_mib + 1, (JOB_HEIGHTS - 1) * sizeof(uint32_t));
    job->heights_mib[JOB_HEIGHTS - 1] = run.height_mib;
    job->height_mib = forecast_height_mib(job);
}

static bool are_alike(struct rise a, struct rise b)
{
    return a.height_mib < 2.0 * b.height_mib && b.height_mib < 2.0 * a.height_mib;
}

static int count_alike(const struct timetable *table, struct rise rise, int from)
{
    int count = 0;
    for (int i = from; i < STRAY_RISES; i++)
        count += are_alike(table->strays[i], rise);
    return count;
}

/* Any three of many rises are evenly spaced, so an odd period must have no like rise between. */
static bool is_pattern(const struct job_clock *clock, int first, int second, struct rise third)
{
    const struct rise *strays = clock->table.strays;
    double period_s = ((double)third.start_s - strays[first].start_s) / 2;
    double off_s = jitter_s(clock, period_s);
    if (period_s < fmax(SHORTEST_PERIOD_S, SHORTEST_PERIOD_TICKS * clock->tick_s) ||
        fabs(strays[first].start_s + period_s - strays[second].start_s) > off_s ||
        !are_alike(strays[first], third) || !are_alike(strays[second], third))
        return false;
    int others = count_alike(&clock->table, third, first) - 2;
    if (round_period_s(clock, 2 * period_s, 2) > 0)
        return others * 2 * off_s <= MOST_CROWDING * period_s;
    return others == 0 && period_s >= SHORTEST_ODD_PERIOD_S;
}

static int by_period(const void *a, const void *b)
{
    uint32_t first_s = ((const struct timed_job *)a)->period_s;
    uint32_t second_s = ((const struct timed_job *)b)->period_s;
    return (first_s > second_s) - (first_s < second_s);
}

/* It takes a free place, or that of the job which matters least. */
static void add_job(struct job_clock *clock, struct rise first, struct rise second,
                    struct rise third)
{
    struct timed_job *jobs = clock->table.jobs, *job = jobs;
    for (int i = 1; i < TIMED_JOBS; i++)
        if (jobs[i].height_mib / (1.0 + jobs[i].misses) < job->height_mib / (1.0 + job->misses))
            job = &jobs[i];
    *job = (struct timed_job){
        .first_s = first.start_s,
        .period_s = (third.start_s - first.start_s) / 2,
        .heights_mib = {[JOB_HEIGHTS - 2] = first.height_mib, second.height_mib}};
    count_run(clock, job, third);
    /* It may yet be chance, so one miss ends it, unless that could be a weekend. */
    job->misses = job->period_s < 86400 ? MOST_MISSES : 0;
    qsort(jobs, TIMED_JOBS, sizeof *jobs, by_period);
}

/* A full list drops the oldest of the commonest height, so that noise spares a weekly job. */
static void add_stray(struct job_clock *clock, struct rise rise)
{
    struct rise *strays = clock->table.strays;
    int dropped = 0, most_alike = 0;
    for (int first = STRAY_RISES - 1; first >= 0; first--) {
        for (int second = first + 1; second < STRAY_RISES; second++) {
            if (is_pattern(clock, first, second, rise)) {
                add_job(clock, strays[first], strays[second], rise);
                strays[first] = strays[second] = (struct rise){};
                return;
            }
        }
        int alike =
            strays[first].height_mib ? count_alike(&clock->table, strays[first], 0) : INT_MAX;
        dropped = alike >= most_alike ? first : dropped;
        most_alike = MAX(alike, most_alike);
    }
    memmove(&strays[dropped], &strays[dropped + 1],
            (size_t)(STRAY_RISES - 1 - dropped) * sizeof rise);
    strays[STRAY_RISES - 1] = rise;
}

static bool is_run_of(const struct job_clock *clock, const struct timed_job *job, struct rise rise)
{
    return job->period_s > 0 && rise.height_mib > 0 &&
           fabs((double)rise.start_s - job->due_s) <= tolerance_s(clock, job->period_s);
}

/* Jobs often start together, as at midnight. Each takes its part, the most frequent first. */
static void end_rise(struct job_clock *clock)
{
    struct rise rest = clock->table.rising;
    clock->table.rising = (struct rise){};
    for (struct timed_job *job = clock->table.jobs; job < clock->table.jobs + TIMED_JOBS; job++) {
        if (!is_run_of(clock, job, rest) || rest.height_mib < job->height_mib / 4)
            continue;
        struct rise run = {rest.start_s,
                           MIN(rest.height_mib, whole(MOST_GROWTH * job->height_mib))};
        rest.height_mib -= MIN(rest.height_mib, job->height_mib);
        count_run(clock, job, run);
    }
    if (rest.height_mib >= fmax(clock->least_mib, LEAST_RISE_MIB))
        add_stray(clock, rest);
}

static void follow_need(struct job_clock *clock, double need_mib, double headroom_mib)
{
    struct rise *rising = &clock->table.rising;
    double above_mib = need_mib - clock->base_mib;
    double step = fmin(clock->tick_s, SETTLE_S) / NOISE_MEMORY_S;
    clock->least_mib *= 1 + (fabs(above_mib) * NOISE_MULTIPLE > clock->least_mib ? step : -step);
    clock->least_mib = fmax(clock->least_mib, fmax(headroom_mib, LEAST_RISE_MIB));

    if (rising->height_mib > 0 && clock->unix_s > clock->gained_s + SETTLE_S &&
        above_mib < clock->gained_mib + LEAST_RISE_MIB / 2) {
        end_rise(clock);
        clock->base_mib = need_mib;
    } else if (rising->height_mib > 0 || above_mib > clock->least_mib) {
        /* A leap that dwarfs the rise so far is the real start. */
        if (above_mib > 3.0 * rising->height_mib) {
            rising->start_s = whole(clock->unix_s);
            clock->gained_mib = 0;
        }
        rising->height_mib = MAX(rising->height_mib, whole(above_mib));
        if (above_mib >= clock->gained_mib + LEAST_RISE_MIB / 2) {
            clock->gained_mib = above_mib;
            clock->gained_s = clock->unix_s;
        }
    } else {
        double memory_s = above_mib < -clock->least_mib ? 0 : SETTLE_S;
        clock->base_mib = drift_toward(clock->base_mib, need_mib, clock->gap_s, memory_s);
    }
}

/* Moves a job on to its next run, whichever way the clock went. An unwatched run is no miss. */
static void keep_due(const struct job_clock *clock, struct timed_job *job)
{
    double off_s = tolerance_s(clock, job->period_s);
    double late_s = clock->unix_s - job->due_s - off_s;
    bool is_ahead = late_s <= 0 && late_s > -(job->period_s + 2 * off_s);
    if (is_ahead || is_run_of(clock, job, clock->table.rising))
        return;
    job->misses += late_s > 0 && clock->watched_since_s < job->due_s - off_s;
    job->due_s = whole(job->due_s + ceil(late_s / job->period_s) * job->period_s);
    if (job->misses > MOST_MISSES)
        *job = (struct timed_job){};
}

static void look_ahead(struct job_clock *clock)
{
    double due_mib = 0;
    clock->expects_job = false;
    for (struct timed_job *job = clock->table.jobs; job < clock->table.jobs + TIMED_JOBS; job++) {
        if (job->period_s > 0)
            keep_due(clock, job);
        if (job->period_s == 0)
            continue;
        double wait_s = job->due_s - jitter_s(clock, job->period_s) - clock->unix_s;
        due_mib += wait_s <= LEAD_S ? job->height_mib : 0;
        clock->expects_job |= wait_s <= fmin(NEAR_S, job->period_s / 4.0);
    }
    /* The gate passes any growth, so the figure must not creep with the base. */
    int64_t room_bytes = due_mib > 0 ? (int64_t)((clock->base_mib + due_mib) * MIB) : 0;
    if (llabs(room_bytes - clock->room_bytes) > (int64_t)LEAST_RISE_MIB * MIB / 2)
        clock->room_bytes = room_bytes;
}

static void tick(void *state, const struct situation *now)
{
    struct job_clock *clock = state;
    double need_mib = (double)now->reading->need_bytes / MIB;
    double unix_s = fmod(fabs(now->unix_s), UINT32_MAX); /* whatever the clock says must fit */
    double gap_s = unix_s - clock->unix_s;
    if (gap_s == 0)
        return;
    bool is_break = clock->unix_s == 0 || gap_s < 0 || gap_s > 3 * clock->gap_s + SETTLE_S;
    clock->tick_s = is_break ? clock->tick_s : fmin(gap_s, clock->gap_s);
    clock->gap_s = clock->unix_s == 0 ? 0 : fmax(gap_s, 0);
    clock->unix_s = unix_s;
    if (is_break) {
        end_rise(clock);
        clock->watched_since_s = unix_s;
        clock->base_mib = need_mib;
    } else {
        follow_need(clock, need_mib, (double)now->policy->min_headroom_bytes / MIB);
    }
    look_ahead(clock);
}

/* The job should not have to evict the cache either, but that ranks as any other cache does. */
static struct advice advise(const void *state, const struct situation *now)
{
    const struct job_clock *clock = state;
    struct advice advice = {.is_disturbed = clock->expects_job, .expects_job = clock->expects_job};
    if (clock->room_bytes == 0)
        return advice;
    int64_t bytes = with_margin(now, clock->room_bytes + now->policy->min_headroom_bytes);
    int64_t cached_bytes = clock->room_bytes + now->reading->cache_bytes;
    advice.at[LEVEL_HEADROOM] = (struct figure){bytes, REASON_TIMED_JOB};
    advice.at[LEVEL_IDLE_CACHE] = (struct figure){cached_bytes, REASON_TIMED_JOB};
    return advice;
}

const struct adviser_operations clock_adviser = {sizeof(struct job_clock), .tick = tick,
                                                 .advise = advise};
