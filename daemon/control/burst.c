#include "control/burst.h"

#include "control/excess.h"

#include <math.h>

#define SHORTEST_PERIOD_S 0.03
#define BLIND_PERIOD_S 0.25 /* of plain polling, where the CPU clock cannot be read */
#define FIRST_LATENCY_S 0.015
#define LONGEST_LATENCY_S 0.4
#define WAKE_AND_DEFLATE_S 0.015 /* a scheduler tick, and the driver's start */

/* A sample costs QEMU about 5 ms, so a busy guest trades a larger reserve for fewer of them. */
#define GUEST_SAMPLES_PER_S 8.0
#define HOST_SAMPLES_PER_S 150.0
/* Even an idle guest runs a little. A somewhat larger reserve spaces its samples out. */
#define IDLE_SAMPLE_GAP_S 30.0
#define LONGEST_IDLE_PERIOD_S 0.06
#define BUSY_DUTY 0.03
#define DUTY_MEMORY_S 20.0

#define FASTEST_PACE_S 0.05
#define CALM_PACE_S 0.5
#define IDLE_GAP_S 2.0

#define TRAIL_MEMORY_S 0.5
#define RISE_BYTES (16 * MIB) /* less is the noise of a busy guest */
#define LARGEST_SWING_BYTES (256 * MIB)
#define LEAD_S 1.5
#define RISING_S 3.0

/* A balloon slower than this needs a larger reserve; Windows deflates at about 350 MiB/s. */
#define BRISK_DEFLATE_BYTES_PER_S (500.0 * MIB)

void burst_init(struct burst_guard *guard)
{
    *guard = (struct burst_guard){.latency_s = FIRST_LATENCY_S,
                                  .lag_s = FIRST_LATENCY_S + WAKE_AND_DEFLATE_S,
                                  .period_s = SHORTEST_PERIOD_S,
                                  .pace_s = FASTEST_PACE_S};
}

/* The reserve follows these figures, and each change of it is a resize. */
static double steadied(double published, double measured)
{
    return measured > 1.3 * published || measured < 0.6 * published ? measured : published;
}

static double seconds_per_sample(const struct burst_context *context)
{
    return fmax(1 / GUEST_SAMPLES_PER_S, (double)context->busy_guests / HOST_SAMPLES_PER_S);
}

static void learn_latency(struct burst_guard *guard, const struct sample *sample)
{
    bool slower = sample->received_s - sample->requested_s > guard->latency_s;
    guard->latency_s = fmin(guard->latency_s * (slower ? 1.08 : 0.98), LONGEST_LATENCY_S);
    guard->latency_s = fmax(guard->latency_s, 0.001);
    guard->lag_s = steadied(guard->lag_s, guard->latency_s + WAKE_AND_DEFLATE_S);
}

static void learn_duty(struct burst_guard *guard, const struct burst_context *context,
                       const struct reading *reading, const struct watch *watch)
{
    bool woken_by_cpu = isfinite(watch->cpu_s) && reading->requested_s < watch->latest_s;
    double most_duty = fmin(watch->cpu_s / reading->elapsed_s, 1);
    double duty = woken_by_cpu ? most_duty : fmin(most_duty, guard->duty);
    guard->duty = drift_toward(guard->duty, duty, reading->elapsed_s, DUTY_MEMORY_S);

    double wanted_s = fmax(guard->duty * seconds_per_sample(context),
                           fmin(guard->duty * IDLE_SAMPLE_GAP_S, LONGEST_IDLE_PERIOD_S));
    guard->period_s = wanted_s < 0.6 * SHORTEST_PERIOD_S
                          ? SHORTEST_PERIOD_S
                          : fmax(steadied(guard->period_s, wanted_s), SHORTEST_PERIOD_S);
}

/* A rise to where it has just been is no burst, as long as its size allows for that. */
static int64_t familiar_need_bytes(const struct burst_guard *guard,
                                   const struct burst_context *context)
{
    int64_t untouched_bytes = context->facts->deflate_on_oom
                                  ? context->policy->min_headroom_bytes / 2
                                  : burst_reserve_bytes(guard, context);
    return min_bytes(peak_bytes(&guard->peak), context->size_bytes - untouched_bytes - RISE_BYTES);
}

static void follow_rise(struct burst_guard *guard, const struct burst_context *context,
                        const struct reading *reading, const struct watch *watch)
{
    int64_t need_bytes = reading->urgent_need_bytes;
    int64_t rise_bytes = need_bytes - guard->last_need_bytes;
    double above_trail_bytes = (double)need_bytes - guard->trail_bytes;
    guard->trail_bytes =
        drift_toward(guard->trail_bytes, (double)need_bytes, reading->elapsed_s, TRAIL_MEMORY_S);
    if (rise_bytes <= 0 || above_trail_bytes < RISE_BYTES ||
        need_bytes < familiar_need_bytes(guard, context) + RISE_BYTES)
        return;

    guard->ahead_bytes = burst_ahead_bytes(guard, reading->requested_s);
    guard->rising_until_s = reading->requested_s + RISING_S;
    /* With deflate-on-oom, a rise over a whole tick is the forecaster's business. */
    bool netted = context->facts->deflate_on_oom;
    if (netted && reading->elapsed_s > 0.75 * context->interval_s)
        return;

    /* An idle guest did all of this in the little time that it ran. */
    double running_s =
        netted ? reading->elapsed_s : fmin(reading->elapsed_s, watch->cpu_s + guard->latency_s);
    double lead_bytes = (double)rise_bytes / fmax(running_s, SHORTEST_PERIOD_S) * LEAD_S;
    int64_t headroom_bytes =
        max_bytes(context->policy->min_headroom_bytes, burst_reserve_bytes(guard, context));
    guard->ahead_bytes =
        max_bytes(guard->ahead_bytes, need_bytes + headroom_bytes + (int64_t)lead_bytes);
}

static void set_pace(struct burst_guard *guard, const struct burst_context *context,
                     const struct reading *reading)
{
    double calm_s = fmin(fmax(CALM_PACE_S, 1.5 * seconds_per_sample(context)), 1);
    bool alert = reading->requested_s < guard->rising_until_s || reading->elapsed_s > IDLE_GAP_S;
    guard->pace_s = alert ? fmax(FASTEST_PACE_S, seconds_per_sample(context) / 3)
                          : fmin(guard->pace_s * 1.5, calm_s);
}

void burst_observe(struct burst_guard *guard, const struct burst_context *context,
                   const struct reading *reading, const struct watch *watch)
{
    if (reading->fresh)
        learn_latency(guard, &reading->last);
    peak_add(&guard->peak, reading->urgent_need_bytes, reading->requested_s);
    if (reading->elapsed_s > 0) {
        learn_duty(guard, context, reading, watch);
        follow_rise(guard, context, reading, watch);
        set_pace(guard, context, reading);
    } else {
        guard->trail_bytes = (double)reading->urgent_need_bytes;
    }
    guard->last_need_bytes = reading->urgent_need_bytes;
}

bool burst_is_busy(const struct burst_guard *guard)
{
    return guard->duty > BUSY_DUTY;
}

int64_t burst_ahead_bytes(const struct burst_guard *guard, double now_s)
{
    return now_s < guard->rising_until_s ? guard->ahead_bytes : 0;
}

static double shortest_period_s(const struct burst_guard *guard, const struct vm_facts *facts)
{
    double period_s = facts->cpu_clock_readable ? SHORTEST_PERIOD_S : BLIND_PERIOD_S;
    /* One sample at a time: a slow one delays the next. */
    return fmax(fmax(period_s, facts->min_sample_gap_s), guard->lag_s - WAKE_AND_DEFLATE_S);
}

static double usual_period_s(const struct burst_guard *guard, const struct vm_facts *facts)
{
    double chosen_s = guard->period_s;
    if (facts->deflate_on_oom)
        chosen_s = facts->cpu_clock_readable ? guard->pace_s : fmax(guard->pace_s, CALM_PACE_S);
    return fmax(chosen_s, shortest_period_s(guard, facts));
}

double burst_reaction_s(const struct burst_guard *guard, const struct burst_context *context)
{
    return usual_period_s(guard, context->facts) + guard->lag_s;
}

/* The memory that each second of delay must be backed by. */
static double exposure_bytes_per_s(const struct burst_context *context)
{
    double slowness = 1;
    if (context->deflate_bytes_per_s > 0) /* in quarters, so that it seldom moves */
        slowness = floor(4 * BRISK_DEFLATE_BYTES_PER_S / context->deflate_bytes_per_s) / 4;
    return (double)context->policy->burst_bytes_per_s * fmin(fmax(slowness, 1), 1.5);
}

static int64_t reserve_for(const struct burst_context *context, double reaction_s)
{
    return context->facts->deflate_on_oom ? 0
                                          : (int64_t)(exposure_bytes_per_s(context) * reaction_s);
}

int64_t burst_reserve_bytes(const struct burst_guard *guard, const struct burst_context *context)
{
    return reserve_for(context, burst_reaction_s(guard, context));
}

int64_t burst_least_reserve_bytes(const struct burst_guard *guard,
                                  const struct burst_context *context)
{
    return reserve_for(context, shortest_period_s(guard, context->facts) + guard->lag_s);
}

int64_t burst_guarded_bytes(const struct burst_guard *guard, const struct burst_context *context,
                            int64_t need_bytes)
{
    if (context->facts->deflate_on_oom)
        return need_bytes;
    return clamp_bytes(peak_bytes(&guard->peak), need_bytes, need_bytes + LARGEST_SWING_BYTES) +
           burst_reserve_bytes(guard, context);
}

struct watch burst_watch(const struct burst_guard *guard, const struct burst_context *context,
                         int64_t spare_bytes)
{
    const struct vm_facts *facts = context->facts;
    double affordable_s =
        (double)spare_bytes / fmax(exposure_bytes_per_s(context), 1) - guard->lag_s;
    double run_s = fmax(fmin(affordable_s, fmax(context->interval_s, guard->period_s)),
                        shortest_period_s(guard, facts));

    if (facts->deflate_on_oom)
        run_s = fmax(run_s, fmin(guard->period_s, LONGEST_IDLE_PERIOD_S));

    /* Many vCPUs run up CPU time faster than the clock, but burst_rate is per second of clock. */
    double gap_s = facts->deflate_on_oom ? fmax(run_s, usual_period_s(guard, facts)) : run_s;
    if (!facts->cpu_clock_readable)
        return (struct watch){.earliest_s = gap_s, .latest_s = gap_s, .cpu_s = INFINITY};
    return (struct watch){.earliest_s = gap_s, .latest_s = INFINITY, .cpu_s = run_s};
}
