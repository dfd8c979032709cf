/* A guest's life: its facts, its events and the operator's holds. */
#include "control/guest.h"

#include <stdlib.h>

#define STOPPING_S 300.0
#define RESEND_S 1.0
#define NEVER_SAMPLED_S (-1e9)

void guest_start_afresh(struct guest *guest)
{
    guest->reading = (struct reading){.cache_bytes = UNKNOWN};
    guest->cache = (struct cache_probe){0};
    guest->shedding = (struct shedding){0};
    guest->estimate = (struct demand_estimate){0};
    guest->peak_need_bytes = UNKNOWN;
    guest->silent_since_s = guest->stopping_until_s = guest->yield_until_s = 0;
    guest->shrinking = false;
    guest->look_now = true;
    demand_forget_window(guest->demand);
}

/* A guest that we are to leave alone first gets back what we took, unless it has a new master. */
void guest_let_go_if_excluded(struct guest *guest)
{
    if (!guest->ours || !guest_is_excluded(guest) || guest->balloon.target_bytes == UNKNOWN)
        return;
    enum obstacle obstacle = guest->facts.obstacle;
    if (obstacle != OBSTACLE_PVESTATD && obstacle != OBSTACLE_NO_BALLOON)
        guest_release_to(guest, guest->facts.configured_bytes);
    guest->ours = guest->actual_trusted = false;
}

struct guest *guest_new(struct controller *controller, const struct vm_policy *policy,
                        const struct vm_facts *facts, double now_s)
{
    struct guest *guest = calloc(1, sizeof *guest);
    if (!guest)
        return NULL;
    guest->demand = demand_new(policy);
    if (!guest->demand || controller_enlist(controller, guest) < 0) {
        demand_free(guest->demand);
        free(guest);
        return NULL;
    }
    guest->policy = *policy;
    guest->facts = *facts;
    guest->now_s = guest->attached_s = now_s;
    guest->requested_s = NEVER_SAMPLED_S;
    guest->rss_bytes = UNKNOWN;
    balloon_forget(&guest->balloon);
    burst_init(&guest->burst);
    guest_start_afresh(guest);
    return guest;
}

void guest_free(struct guest *guest)
{
    if (!guest)
        return;
    controller_dismiss(guest->controller, guest);
    demand_free(guest->demand);
    free(guest);
}

/* The hypervisor has moved `actual` and the target by itself: learn them anew. */
static void lose_track(struct guest *guest)
{
    guest_start_afresh(guest);
    balloon_forget(&guest->balloon);
    guest->order_waiting = guest->booting = false;
    guest->actual_trusted = true;
    guest->resend_s = 0;
}

void guest_update(struct guest *guest, const struct vm_policy *policy, const struct vm_facts *facts,
                  double now_s)
{
    struct vm_facts before = guest->facts;
    guest->now_s = now_s;
    guest->policy = *policy;
    guest->facts = *facts;
    demand_set_policy(guest->demand, policy); /* On failure the gate still has the new bounds. */
    guest->estimate.wish_bytes = min_bytes(guest->estimate.wish_bytes, policy->ceiling_bytes);

    if (facts->maximum_bytes != before.maximum_bytes)
        lose_track(guest);
    if (facts->obstacle != before.obstacle || facts->driver != before.driver) {
        guest->look_now = true;
        guest->silent_since_s = 0;
        guest->balloon.progress_s = now_s;
    }
    /* A driver that goes takes the balloon with it, and the next one obeys the old target. */
    if (facts->driver == DRIVER_ABSENT && before.driver == DRIVER_BOUND)
        guest_boot(guest);
    guest_let_go_if_excluded(guest);
}

void guest_notify(struct guest *guest, enum vm_event event, double now_s)
{
    guest->now_s = now_s;
    guest->look_now = true;
    if (event == EVENT_RESET) {
        guest_boot(guest);
    } else if (event == EVENT_HOTPLUG || event == EVENT_MIGRATED) {
        lose_track(guest);
    } else if (event == EVENT_POWERDOWN) {
        guest->stopping_until_s = now_s + STOPPING_S;
        guest_grow_if_due(guest);
    } else if (event == EVENT_CONTACT_GAP) {
        guest->reading.fresh = false;
    }
}

void guest_hold(struct guest *guest, enum hold hold, double now_s)
{
    guest->now_s = now_s;
    guest->hold = hold;
    guest->look_now = true;
    guest_let_go_if_excluded(guest);
}

bool guest_take_order(struct guest *guest, struct order *ret_order)
{
    if (!guest->order_waiting)
        return false;
    guest->order_waiting = false;
    *ret_order = guest->order;
    return true;
}

void guest_order_failed(struct guest *guest, double now_s)
{
    guest->resend_s = now_s + RESEND_S;
}
