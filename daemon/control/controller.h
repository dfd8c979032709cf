/* Decides each VM's size. Observations and the time go in; orders and reasons come out.
 *
 * There is no I/O, clock or logging here, so the daemon, replay and the simulations run the same
 * code. After any call that takes `now_s`, the caller collects guest_take_order() and rereads
 * guest_watch() for the guests concerned: all of them, after a call on the whole controller. */
#pragma once

#include "control/budget.h"
#include "control/demand.h"
#include "control/observation.h"
#include "control/policy.h"

struct controller;
struct guest;

enum guest_state {
    STATE_MANAGED,
    STATE_WARMING_UP,
    STATE_BOOTING,     /* reset, and waiting for its driver */
    STATE_STOPPING,    /* asked to shut down */
    STATE_DISTRESSED,  /* being given memory */
    STATE_BACKING_OFF, /* after distress */
    STATE_YIELDING,    /* someone else moved the balloon */
    STATE_HELD,        /* by `aerostat pause` */
    STATE_RELEASED,    /* by `aerostat release` */
    STATE_UNREACHABLE, /* its hypervisor does not answer */
    STATE_NO_DRIVER,   /* From here on it is left alone. */
    STATE_NO_STATISTICS,
    STATE_HANDS_OFF,  /* reclaim = never, or a floor at the ceiling */
    STATE_OBSTRUCTED, /* see the facts' obstacle */
    STATE_COUNT,
};

enum distress {
    DISTRESS_NONE,
    DISTRESS_LOW_MEMORY,
    DISTRESS_SWAPPING,
    DISTRESS_SELF_DEFLATION,
    DISTRESS_OOM_KILL,
    DISTRESS_ALLOC_STALLS,
    DISTRESS_STALLED_INFLATION,
    DISTRESS_SILENT,
    DISTRESS_HUGETLB_FAILURE,
    DISTRESS_COUNT,
};

/* The rule that set a size. */
enum reason {
    REASON_NONE,
    REASON_NEED,
    REASON_FORECAST,
    REASON_FLOOR,
    REASON_CEILING,
    REASON_CACHE,
    REASON_BURST,
    REASON_DISTRESS,
    REASON_SHORTAGE,
    REASON_ROOM, /* a `pressure` guest gets memory back */
    REASON_REBOOT,
    REASON_RELEASE,    /* by command, on stop, or because the VM is now left alone */
    REASON_MARGIN,     /* for programs that watch available memory */
    REASON_COLD_CACHE, /* taking cache that seems unused */
    REASON_TRIM,       /* a trim's way down, and its way back */
    REASON_TIMED_JOB,  /* one that is due by the clock */
    REASON_COUNT,
};

enum hold {
    HOLD_NONE,
    HOLD_PAUSED,   /* no shrinking; it still grows when it must */
    HOLD_RELEASED, /* back to its configured size, and left there */
};

enum adviser {
    ADVISER_LIFECYCLE, /* the floor, and what a boot, a shutdown or a release calls for */
    ADVISER_DEMAND,
    ADVISER_BURST,
    ADVISER_CACHE,
    ADVISER_DISTRESS,
    ADVISER_MARGIN,
    ADVISER_CLOCK,
    ADVISER_COUNT,
};

/* An adviser's largest figure: a whole size, or 0 if it has none. */
struct figure {
    int64_t size_bytes;
    enum reason reason;
};

struct explanation {
    struct figure figures[ADVISER_COUNT];
    enum adviser winner;
};

struct order {
    int64_t from_bytes;
    int64_t target_bytes;
    enum reason reason;
};

/* When to sample next: at `latest_s`, or sooner once the VM has used `cpu_s` of CPU time since the
 * last sample was requested, but not before `earliest_s`. `cpu_s` may be INFINITY. */
struct watch {
    double earliest_s;
    double latest_s;
    double cpu_s;
};

/* Everything that the operator may ask about one VM. Sizes may be UNKNOWN. */
struct guest_report {
    enum guest_state state;
    enum distress distress;    /* the cause, while distressed or backing off */
    double state_ends_s;       /* of a warm-up, back-off or yield; else 0 */
    enum reason reason;        /* of the last order */
    enum reclaim_mode reclaim; /* with `auto` resolved */
    int64_t actual_bytes;
    int64_t target_bytes;
    int64_t need_bytes;
    int64_t peak_need_bytes; /* in the last tick */
    int64_t available_bytes;
    int64_t cache_bytes; /* reclaimable */
    int64_t rss_bytes;
    int64_t hot_cache_bytes;
    int64_t burst_reserve_bytes;
    int64_t grant_bytes;
    int64_t margin_bytes;
    int64_t evicted_bytes;          /* cache that shrinks have taken since the guest was found */
    int64_t reread_bytes;           /* the most of that which it may have read again */
    int64_t read_limit_bytes_per_s; /* for the caller to put on its disks; 0 for none */
    bool squeezed;
    bool is_trimming;
    double reaction_s;
    double deflate_bytes_per_s;
    double sampled_s; /* the last usable sample; 0 if none */
    struct demand_estimate estimate;
};

/* What holds only while the same QEMU process runs. All zeros for any other. */
struct run_memory {
    int64_t minor_faults; /* A lower count shows a reboot. */
    int64_t promised_bytes;
    int64_t resident_bytes;
    int64_t evicted_bytes;
    double evicted_s;
    int64_t unseen_bytes;
    int64_t trim_home_bytes;
    int64_t distress; /* an enum distress; its numbers are stored */
    int64_t safe_bytes;
    int64_t hidden_need_bytes;
    double distress_ends_s;
    double rival_moved_s;
    double warm_s; /* when its warm-up ends or ended; 0 if it has not begun */
};

/* Assumed. They are part of the saved layout. */
#define TIMED_JOBS 8
#define JOB_HEIGHTS 5
#define STRAY_RISES 23

/* The jobs that a guest runs by the clock. Times are Unix times, and a free place is all zeros. */
struct timetable {
    struct timed_job {
        uint32_t period_s, first_s, due_s;
        uint32_t misses;                   /* in a row */
        uint32_t height_mib;               /* forecast for the next run, above the need before it */
        uint32_t heights_mib[JOB_HEIGHTS]; /* oldest first */
    } jobs[TIMED_JOBS];                    /* by period */
    struct rise {
        uint32_t start_s, height_mib;
    } rising, strays[STRAY_RISES]; /* the one under way, and those of no job, oldest first */
};

/* What is worth keeping over a restart, beside the demand's own memory. Zero means unknown. */
struct guest_memory {
    enum hold hold;
    int64_t target_bytes; /* set while we hold some of its memory */
    int64_t cache_knee_bytes;
    double cache_wait_s;
    double deflate_bytes_per_s;
    struct run_memory run;
    struct timetable timetable;
};

struct controller *controller_new(const struct host_policy *policy);
void controller_free(struct controller *controller); /* and its guests */
void controller_set_policy(struct controller *controller, const struct host_policy *policy);
void controller_tick(struct controller *controller, const struct host_reading *host, double now_s);
struct budget_summary controller_budget(const struct controller *controller);

/* Orders each guest back to its configured size, as far as memory allows. Shrinks none. */
void controller_give_back(struct controller *controller, const struct host_reading *host,
                          enum departure departure, double now_s);

/* What HOLD_RELEASED would cost as of the last tick, for one guest or, given null, for all. */
struct release_cost controller_release_cost(const struct controller *controller,
                                            const struct guest *guest);

struct guest *guest_new(struct controller *controller, const struct vm_policy *policy,
                        const struct vm_facts *facts, double now_s);
void guest_free(struct guest *guest);
void guest_update(struct guest *guest, const struct vm_policy *policy, const struct vm_facts *facts,
                  double now_s);
void guest_observe(struct guest *guest, const struct sample *sample); /* now is `received_s` */
void guest_notify(struct guest *guest, enum vm_event event, double now_s);
void guest_hold(struct guest *guest, enum hold hold, double now_s);

bool guest_take_order(struct guest *guest, struct order *ret_order);
void guest_order_failed(struct guest *guest, double now_s); /* the hypervisor did not take it */
struct watch guest_watch(const struct guest *guest);

struct guest_report guest_report(const struct guest *guest);
struct explanation guest_explain(const struct guest *guest);
struct demand *guest_demand(struct guest *guest);
struct guest_memory guest_save(const struct guest *guest);
void guest_restore(struct guest *guest, const struct guest_memory *memory);

/* Stable words for scripts, such as "warming-up". */
const char *state_name(enum guest_state state);
const char *distress_name(enum distress distress);
const char *reason_name(enum reason reason);
const char *adviser_name(enum adviser adviser);
const char *obstacle_name(enum obstacle obstacle);
