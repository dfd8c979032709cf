/* The host's guests together: each tick they claim, the budget grants, and the gate decides. */
#include "control/guest.h"

#include <errno.h>
#include <stdlib.h>

struct controller *controller_new(const struct host_policy *policy)
{
    struct controller *controller = calloc(1, sizeof *controller);
    if (!controller)
        return NULL;
    controller->policy = *policy;
    controller->budget = budget_new();
    if (!controller->budget) {
        free(controller);
        return NULL;
    }
    return controller;
}

void controller_free(struct controller *controller)
{
    if (!controller)
        return;
    for (size_t left = controller->count; left > 0; left--)
        guest_free(controller->guests[left - 1]);
    budget_free(controller->budget);
    free(controller->guests);
    free(controller->claims);
    free(controller);
}

static int make_room(struct controller *controller)
{
    size_t capacity = 2 * controller->capacity + 8;
    struct guest **guests = reallocarray(controller->guests, capacity, sizeof(struct guest *));
    if (!guests)
        return -ENOMEM;
    controller->guests = guests;
    struct claim **claims = reallocarray(controller->claims, capacity, sizeof(struct claim *));
    if (!claims)
        return -ENOMEM;
    controller->claims = claims;
    controller->capacity = capacity;
    return 0;
}

static void seat(struct controller *controller, struct guest *guest, size_t index)
{
    guest->index = index;
    controller->guests[index] = guest;
    controller->claims[index] = &guest->claim;
}

int controller_enlist(struct controller *controller, struct guest *guest)
{
    if (controller->count == controller->capacity && make_room(controller) < 0)
        return -ENOMEM;
    guest->controller = controller;
    seat(controller, guest, controller->count++);
    return 0;
}

void controller_dismiss(struct controller *controller, struct guest *guest)
{
    seat(controller, controller->guests[--controller->count], guest->index);
}

void controller_set_policy(struct controller *controller, const struct host_policy *policy)
{
    bool dry_run_changed = policy->dry_run != controller->policy.dry_run;
    controller->policy = *policy;
    /* The sizes of a dry run are imagined, so neither mode can start from the other's. */
    for (size_t i = 0; dry_run_changed && i < controller->count; i++)
        guest_notify(controller->guests[i], EVENT_MIGRATED, controller->guests[i]->now_s);
}

void controller_tick(struct controller *controller, const struct host_reading *host, double now_s)
{
    size_t busy_guests = 0;
    for (size_t i = 0; i < controller->count; i++) {
        guest_prepare_tick(controller->guests[i], now_s);
        busy_guests += burst_is_busy(&controller->guests[i]->burst);
    }
    controller->busy_guests = busy_guests;

    budget_share(controller->budget, &controller->policy, host, controller->claims,
                 controller->count, now_s);
    for (size_t i = 0; i < controller->count; i++)
        guest_apply_grant(controller->guests[i]);
}

void controller_give_back(struct controller *controller, const struct host_reading *host,
                          enum departure departure, double now_s)
{
    struct host_policy policy = controller->policy;
    if (departure == DEPARTURE_FOR_GOOD)
        policy.budget_bytes = UNKNOWN;
    for (size_t i = 0; i < controller->count; i++)
        guest_claim_give_back(controller->guests[i], now_s);
    budget_give_back(controller->budget, &policy, host, controller->claims, controller->count);

    for (size_t i = 0; i < controller->count; i++) {
        struct guest *guest = controller->guests[i];
        if (guest->claim.fixed)
            continue;
        guest_release_to(guest, guest->claim.grant_bytes);
        guest->ours = guest->balloon.target_bytes < guest->facts.configured_bytes;
    }
}

struct budget_summary controller_budget(const struct controller *controller)
{
    return budget_summary(controller->budget);
}

struct release_cost controller_release_cost(const struct controller *controller,
                                            const struct guest *guest)
{
    struct release_cost cost = {.room_bytes = controller_budget(controller).spare_bytes};
    for (size_t i = 0; i < controller->count; i++) {
        const struct guest *each = controller->guests[i];
        if (!guest || guest == each)
            cost.wanted_bytes +=
                max_bytes(each->facts.configured_bytes - each->claim.target_bytes, 0);
    }
    return cost;
}
