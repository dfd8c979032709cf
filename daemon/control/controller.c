/* The host's guests together: each tick they claim, the budget grants, and the gate decides. */
#include "control/guest.h"

struct controller {
    struct surroundings host;
    GPtrArray *guests;
};

struct controller *controller_new(const struct host_policy *policy)
{
    struct controller *controller = g_new(struct controller, 1);
    *controller =
        (struct controller){{.policy = *policy, .budget = budget_new()},
                            g_ptr_array_new_with_free_func((GDestroyNotify)guest_destroy)};
    return controller;
}

void controller_free(struct controller *controller)
{
    if (!controller)
        return;
    g_ptr_array_unref(controller->guests);
    g_free(controller->host.budget);
    g_free(controller);
}

struct guest *guest_new(struct controller *controller, const struct vm_policy *policy,
                        const struct vm_facts *facts, double now_s)
{
    struct guest *guest = guest_create(controller, &controller->host, policy, facts, now_s);
    g_ptr_array_add(controller->guests, guest);
    return guest;
}

void guest_free(struct guest *guest)
{
    if (guest)
        g_ptr_array_remove(guest->controller->guests, guest);
}

void controller_set_policy(struct controller *controller, const struct host_policy *policy)
{
    controller->host.policy = *policy;
}

void controller_tick(struct controller *controller, const struct host_reading *host, double now_s)
{
    struct guest **guests = (struct guest **)controller->guests->pdata;
    size_t count = controller->guests->len, busy_guests = 0;
    g_autofree struct claim *claims = g_new(struct claim, count);
    bool is_trimming = false;
    controller->host.unix_s = host->unix_s;
    for (size_t i = 0; i < count; i++) {
        claims[i] = guest_begin_tick(guests[i], now_s);
        busy_guests += guests[i]->meter.reading.cpu_share > BUSY_CPU_SHARE;
        is_trimming |= guests[i]->trim.home_bytes > 0;
    }
    budget_share(controller->host.budget,
                 &(struct budget_input){&controller->host.policy, host, claims, count, now_s});
    controller->host.busy_guests = busy_guests;
    controller->host.summary = controller_budget(controller);
    for (size_t i = 0; i < count; i++) {
        guest_end_tick(guests[i], !is_trimming);
        is_trimming |= guests[i]->trim.home_bytes > 0;
    }
}

void controller_give_back(struct controller *controller, const struct host_reading *host,
                          enum departure departure, double now_s)
{
    size_t count = controller->guests->len;
    g_autofree struct claim *claims = g_new(struct claim, count);
    for (size_t i = 0; i < count; i++)
        claims[i] = guest_begin_leaving(controller->guests->pdata[i], now_s);
    budget_give_back(controller->host.budget,
                     &(struct budget_input){&controller->host.policy, host, claims, count, now_s},
                     departure);
    for (size_t i = 0; i < count; i++)
        guest_end_leaving(controller->guests->pdata[i]);
}

struct release_cost controller_release_cost(const struct controller *controller,
                                            const struct guest *guest)
{
    g_autofree struct claim *claims = g_new(struct claim, controller->guests->len);
    size_t count = 0;
    for (size_t i = 0; i < controller->guests->len; i++) {
        const struct guest *each = controller->guests->pdata[i];
        if ((!guest || guest == each) && !guest_is_hands_off(each) && each->account.size_bytes > 0)
            claims[count++] = (struct claim){.ceiling_bytes = each->facts.configured_bytes,
                                             .target_bytes = each->account.size_bytes,
                                             .limit_mask = each->facts.limit_mask};
    }
    return budget_release_cost(controller->host.budget, claims, count);
}

struct budget_summary controller_budget(const struct controller *controller)
{
    return budget_summary(controller->host.budget);
}
