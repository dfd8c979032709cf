/* Turns what the controller does into few, plain log entries. A steady state logs nothing. */
#pragma once

#include "service/service.h"

struct vm_narration {
    /* Orders in one direction, in close succession, are one entry. */
    bool in_run;
    struct order run;
    double run_started_s;
    double run_ends_s;
    struct guest_report run_report;

    bool distressed; /* when last looked at */
    bool introduced;
    enum guest_state state; /* as last logged */
    enum obstacle obstacle;
    double states_spent_s; /* These keep a guest that flaps from flooding the log. */
    double resizes_spent_s;
};

void narrate_order(struct vm_narration *narration, const struct service *service,
                   struct managed_vm *vm, const struct order *order, double now_s);

/* Logs a run that has ended, and a change of state. */
void narrate_vm(struct vm_narration *narration, const struct service *service,
                struct managed_vm *vm, double now_s);

/* Logs a run that is still open. */
void narrate_flush(struct vm_narration *narration, const struct service *service,
                   const struct managed_vm *vm);

void narrate_budget(const struct budget_summary *before, const struct budget_summary *now);

/* Logs when a problem starts, changes or ends (NULL). Both texts may be untrusted. */
void narrate_trouble(struct service *service, const char *subject, const char *problem);
