/* One VM: its parts, each of which owns its state. Only guest.c writes this struct. */
#pragma once

#include "control/advisers/panel.h"
#include "control/trim.h"

/* What a guest sees of its host. controller.c owns it. */
struct surroundings {
    struct host_policy policy;
    struct budget *budget;
    size_t busy_guests;
    struct budget_summary summary; /* of the last tick */
    double unix_s;
};

struct guest {
    struct controller *controller;
    const struct surroundings *host;
    struct vm_policy policy;
    struct vm_facts facts;
    double now_s;          /* the latest time that it was told */
    bool was_known_before; /* to an earlier daemon, as the same QEMU process */
    bool wants_sample_now;
    bool is_shrinking;        /* it has more to give, and needs fresh samples for that */
    int64_t rival_need_bytes; /* its need when someone else first moved its balloon */

    struct meter meter;
    struct balloon *balloon;
    struct lifecycle lifecycle;
    struct panel panel;
    struct demand *demand;
    struct trim trim;
    struct account account;
};

/* guest.c: what happens to it. */
struct guest *guest_create(struct controller *controller, const struct surroundings *host,
                           const struct vm_policy *policy, const struct vm_facts *facts,
                           double now_s);
void guest_destroy(struct guest *guest);
struct claim guest_begin_tick(struct guest *guest, double now_s);
void guest_end_tick(struct guest *guest, bool may_start_trim);
struct claim guest_begin_leaving(struct guest *guest, double now_s);
void guest_end_leaving(struct guest *guest);

/* resize.c: from advice to a claim, and from a grant to the gate. */
struct claim guest_claim(struct guest *guest);
void guest_draw(struct guest *guest);
bool guest_apply_grant(struct guest *guest, bool may_start_trim); /* whether it is shrinking */
void guest_raise(struct guest *guest, int64_t size_bytes, enum reason reason);
void guest_end_trim(struct guest *guest);

/* situation.c: what follows from the state of its parts. */
struct situation guest_situation(const struct guest *guest);
enum reclaim_mode guest_reclaim(const struct guest *guest);
bool guest_is_hands_off(const struct guest *guest);
bool guest_is_left_alone(const struct guest *guest);
bool guest_is_obstructed(const struct guest *guest);
bool guest_may_slow_reads(const struct guest *guest);
