/* The controller's own view of a VM, shared by its parts:
 *
 *   guest.c    its life: facts, events and holds
 *   observe.c  what each sample means
 *   boot.c     reboots
 *   standing.c its state, and so what may be done to it
 *   sizing.c   its claim on the budget, and the orders that follow from the grant
 *   watch.c    when to sample it */
#pragma once

#include "control/balloon.h"
#include "control/burst.h"
#include "control/cache.h"
#include "control/controller.h"
#include "control/distress.h"
#include "control/reading.h"
#include "control/shedding.h"

struct controller {
    struct host_policy policy;
    struct budget *budget;
    struct guest **guests;
    struct claim **claims; /* in the same order */
    size_t count;
    size_t capacity;
    size_t busy_guests;
};

struct guest {
    struct controller *controller;
    size_t index;
    struct vm_policy policy;
    struct vm_facts facts;
    enum hold hold;
    double attached_s;
    double now_s; /* the latest time that it was told */

    bool ours;    /* we answer for its size, and owe it its memory */
    bool booting; /* from a reset until its driver has taken the full size */
    double booted_s;
    bool actual_trusted; /* not to be left over from before a reboot */
    double answering_s;  /* since when it has had statistics */
    double stopping_until_s;
    double yield_until_s;
    int64_t yield_need_bytes;

    double requested_s; /* of the last sample, whatever came of it */
    bool look_now;
    bool figures_overdue;  /* it may have used its spare memory since the last ones */
    double silent_since_s; /* 0 while it answers */
    int64_t rss_bytes;
    int64_t peak_need_bytes; /* in this tick */

    struct reading reading;
    struct balloon balloon;
    struct burst_guard burst;
    struct relief relief;
    struct cache_probe cache;
    struct shedding shedding;
    struct demand *demand;
    struct demand_estimate estimate;
    struct claim claim;

    bool shrinking; /* it has more to give, and needs fresh samples for that */
    bool order_waiting;
    double resend_s; /* when to repeat a target that was not taken; else 0 */
    struct order order;
};

/* controller.c */
int controller_enlist(struct controller *controller, struct guest *guest);
void controller_dismiss(struct controller *controller, struct guest *guest);

/* guest.c */
void guest_start_afresh(struct guest *guest); /* forgets what it has shown, and warms up again */
void guest_let_go_if_excluded(struct guest *guest);

/* boot.c */
void guest_boot(struct guest *guest);
void guest_continue_boot(struct guest *guest, bool answers);
bool guest_doubts_actual(struct guest *guest);
void guest_release_to(struct guest *guest, int64_t size_bytes);

/* standing.c */
double guest_warm_s(const struct guest *guest); /* when its warm-up ends */
enum guest_state guest_state(const struct guest *guest);
enum reclaim_mode guest_reclaim(const struct guest *guest);
bool guest_is_excluded(const struct guest *guest); /* for good, until facts or settings change */
bool guest_is_ballooned(const struct guest *guest);
bool guest_is_silent(const struct guest *guest);
bool guest_may_grow(const struct guest *guest);
bool guest_may_shrink(const struct guest *guest);

/* sizing.c */
struct burst_context guest_burst_context(const struct guest *guest);
struct cache_context guest_cache_context(const struct guest *guest);
void guest_prepare_tick(struct guest *guest, double now_s);
void guest_apply_grant(struct guest *guest);
void guest_grow_if_due(struct guest *guest);
void guest_raise_to(struct guest *guest, int64_t size_bytes, enum reason reason);
void guest_resend(struct guest *guest);
void guest_claim_give_back(struct guest *guest, double now_s);
