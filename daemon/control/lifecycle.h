/* A guest's phase, and what may be done to it there. docs/architecture.md has the tables. */
#pragma once

#include "control/controller.h"

enum phase {
    PHASE_UNCHANGED, /* only in the table of transitions */
    PHASE_UNMANAGED,
    PHASE_ATTACHING,
    PHASE_BOOTING,
    PHASE_RUNNING,
    PHASE_DISTRESSED,
    PHASE_YIELDING, /* someone else moved its balloon */
    PHASE_SILENT,
    PHASE_UNREACHABLE,
    PHASE_STOPPING,
    PHASE_COUNT,
};

enum life_event {
    LIFE_EXCLUDED, /* by its settings or an obstacle that lasts */
    LIFE_INCLUDED,
    LIFE_ANSWERED,
    LIFE_FELL_SILENT,
    LIFE_LOST_CONTACT,
    LIFE_REBOOTED,
    LIFE_BOOT_ENDED,
    LIFE_RELOCATED, /* migration or hotplug */
    LIFE_DISTRESS,
    LIFE_RIVAL_MOVED,
    LIFE_RESUMED,
    LIFE_POWERDOWN,
    LIFE_TIMED_OUT,
    LIFE_EVENT_COUNT,
};

struct permits {
    bool may_grow;
    bool may_shrink;
    enum reason full_size_reason; /* REASON_NONE unless it should have its ceiling */
};

struct lifecycle {
    enum phase phase;
    double entered_s;            /* or last renewed */
    double no_shrinking_until_s; /* the end of its warm-up; 0 before its first figures */
    double rival_moved_s;        /* 0 if none has, or we no longer yield to it */
    enum hold hold;
    bool must_restore_on_exit;
};

#define DISTRESS_EPISODE_S 4.0 /* assumed: with no sign for this long, it is over */

void lifecycle_init(struct lifecycle *lifecycle, double now_s);
void lifecycle_handle(struct lifecycle *lifecycle, enum life_event event, double now_s);
void lifecycle_tick(struct lifecycle *lifecycle, double now_s);
void lifecycle_hold(struct lifecycle *lifecycle, enum hold hold);
void lifecycle_warm_up(struct lifecycle *lifecycle, double until_s); /* never lengthens one */
void lifecycle_owe_memory(struct lifecycle *lifecycle, bool owes);
bool lifecycle_yields(const struct lifecycle *lifecycle, double now_s);
double lifecycle_timeout_s(const struct lifecycle *lifecycle); /* INFINITY if the phase has none */

/* The phase's permits, masked by the operator's hold and by an obstacle that will pass. */
struct permits lifecycle_permits(const struct lifecycle *lifecycle, enum obstacle obstacle);
