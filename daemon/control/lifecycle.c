#include "control/lifecycle.h"

#include <math.h>

/* What holds in every phase of a managed guest. */
static const enum phase from_any_phase[LIFE_EVENT_COUNT] = {
    [LIFE_EXCLUDED] = PHASE_UNMANAGED,
    [LIFE_REBOOTED] = PHASE_BOOTING,
    [LIFE_RELOCATED] = PHASE_ATTACHING,
    [LIFE_POWERDOWN] = PHASE_STOPPING,
};

static const enum phase transitions[PHASE_COUNT][LIFE_EVENT_COUNT] = {
    [PHASE_UNMANAGED] = {[LIFE_INCLUDED] = PHASE_ATTACHING},
    [PHASE_ATTACHING] = {[LIFE_ANSWERED] = PHASE_RUNNING,
                         [LIFE_FELL_SILENT] = PHASE_SILENT,
                         [LIFE_LOST_CONTACT] = PHASE_UNREACHABLE},
    [PHASE_BOOTING] = {[LIFE_BOOT_ENDED] = PHASE_RUNNING, [LIFE_TIMED_OUT] = PHASE_SILENT},
    [PHASE_RUNNING] = {[LIFE_FELL_SILENT] = PHASE_SILENT,
                       [LIFE_LOST_CONTACT] = PHASE_UNREACHABLE,
                       [LIFE_DISTRESS] = PHASE_DISTRESSED,
                       [LIFE_RIVAL_MOVED] = PHASE_YIELDING},
    [PHASE_DISTRESSED] = {[LIFE_LOST_CONTACT] = PHASE_UNREACHABLE,
                          [LIFE_DISTRESS] = PHASE_DISTRESSED,
                          [LIFE_TIMED_OUT] = PHASE_RUNNING},
    [PHASE_YIELDING] = {[LIFE_LOST_CONTACT] = PHASE_UNREACHABLE,
                        [LIFE_DISTRESS] = PHASE_DISTRESSED,
                        [LIFE_RIVAL_MOVED] = PHASE_YIELDING,
                        [LIFE_RESUMED] = PHASE_RUNNING,
                        [LIFE_TIMED_OUT] = PHASE_RUNNING},
    [PHASE_SILENT] = {[LIFE_ANSWERED] = PHASE_RUNNING,
                      [LIFE_LOST_CONTACT] = PHASE_UNREACHABLE,
                      [LIFE_DISTRESS] = PHASE_DISTRESSED},
    [PHASE_UNREACHABLE] = {[LIFE_ANSWERED] = PHASE_RUNNING,
                           [LIFE_FELL_SILENT] = PHASE_SILENT,
                           [LIFE_DISTRESS] = PHASE_DISTRESSED},
    [PHASE_STOPPING] = {[LIFE_TIMED_OUT] = PHASE_RUNNING},
};

/* The times are assumed. Windows shuts down many times faster with its balloon empty. */
static const struct {
    struct permits permits;
    double lasts_s;
} phases[PHASE_COUNT] = {
    [PHASE_UNMANAGED] = {{false, false, REASON_NONE}, INFINITY},
    [PHASE_ATTACHING] = {{true, false, REASON_NONE}, INFINITY},
    [PHASE_BOOTING] = {{true, false, REASON_REBOOT}, 120},
    [PHASE_RUNNING] = {{true, true, REASON_NONE}, INFINITY},
    [PHASE_DISTRESSED] = {{true, false, REASON_NONE}, DISTRESS_EPISODE_S},
    [PHASE_YIELDING] = {{true, true, REASON_NONE}, 300},
    [PHASE_SILENT] = {{true, false, REASON_RELEASE}, INFINITY},
    [PHASE_UNREACHABLE] = {{false, false, REASON_NONE}, INFINITY},
    [PHASE_STOPPING] = {{true, false, REASON_RELEASE}, 300},
};

void lifecycle_init(struct lifecycle *lifecycle, double now_s)
{
    *lifecycle = (struct lifecycle){.phase = PHASE_ATTACHING, .entered_s = now_s};
}

bool lifecycle_yields(const struct lifecycle *lifecycle, double now_s)
{
    return lifecycle->rival_moved_s > 0 &&
           now_s < lifecycle->rival_moved_s + phases[PHASE_YIELDING].lasts_s;
}

void lifecycle_handle(struct lifecycle *lifecycle, enum life_event event, double now_s)
{
    bool starts_afresh = event == LIFE_REBOOTED || event == LIFE_RELOCATED;
    if (starts_afresh)
        lifecycle->no_shrinking_until_s = 0;
    if (starts_afresh || event == LIFE_RESUMED || event == LIFE_RIVAL_MOVED)
        lifecycle->rival_moved_s = event == LIFE_RIVAL_MOVED ? now_s : 0;

    enum phase next = transitions[lifecycle->phase][event];
    if (next == PHASE_UNCHANGED && lifecycle->phase != PHASE_UNMANAGED)
        next = from_any_phase[event];
    if (next != PHASE_UNCHANGED) {
        lifecycle->phase = next;
        lifecycle->entered_s = now_s;
    }
    /* A yield outlasts the phases that interrupt it. */
    if (next == PHASE_RUNNING && lifecycle_yields(lifecycle, now_s)) {
        lifecycle->phase = PHASE_YIELDING;
        lifecycle->entered_s = lifecycle->rival_moved_s;
    }
}

double lifecycle_timeout_s(const struct lifecycle *lifecycle)
{
    return lifecycle->entered_s + phases[lifecycle->phase].lasts_s;
}

void lifecycle_tick(struct lifecycle *lifecycle, double now_s)
{
    if (now_s >= lifecycle_timeout_s(lifecycle))
        lifecycle_handle(lifecycle, LIFE_TIMED_OUT, now_s);
}

void lifecycle_hold(struct lifecycle *lifecycle, enum hold hold)
{
    lifecycle->hold = hold;
}

void lifecycle_warm_up(struct lifecycle *lifecycle, double until_s)
{
    if (lifecycle->no_shrinking_until_s == 0 || until_s < lifecycle->no_shrinking_until_s)
        lifecycle->no_shrinking_until_s = until_s;
}

void lifecycle_owe_memory(struct lifecycle *lifecycle, bool owes)
{
    lifecycle->must_restore_on_exit = owes;
}

struct permits lifecycle_permits(const struct lifecycle *lifecycle, enum obstacle obstacle)
{
    if (!lifecycle->must_restore_on_exit || lifecycle->hold == HOLD_RELEASED ||
        obstacle == OBSTACLE_PAUSED)
        return phases[PHASE_UNMANAGED].permits;
    struct permits permits = phases[lifecycle->phase].permits;
    permits.may_shrink &= lifecycle->hold == HOLD_NONE && obstacle != OBSTACLE_MIGRATING &&
                          obstacle != OBSTACLE_CONFIG_LOCK;
    return permits;
}
