/* Turns what happens to one VM into few, plain log entries. A steady state logs nothing. */
#pragma once

#include "control/controller.h"

struct managed_vm;

struct vm_log {
    /* Orders in one direction, in close succession, are a run, and make one entry. */
    bool has_run;
    struct order run;
    int64_t run_need_bytes;
    double run_started_s;
    double run_ends_s;

    /* As last logged. */
    bool has_logged_state;
    enum guest_state state;
    enum obstacle obstacle;
    bool is_awaiting_driver;
    bool is_squeezed;
    bool is_margin_taken;
    bool is_read_limited;
    int64_t reread_bytes;
    double squeezed_until_s;

    /* Rate limits: the time up to which each kind of entry has been paid for. */
    double states_paid_s;
    double resizes_paid_s;
    double harm_paid_s;
};

void vm_log_found(struct vm_log *log, const struct managed_vm *vm);
void vm_log_gone(struct vm_log *log, const struct managed_vm *vm);
void vm_log_raised(struct vm_log *log, const struct managed_vm *vm); /* in a dry run */

void vm_log_order(struct vm_log *log, const struct managed_vm *vm,
                  const struct guest_report *report, const struct order *order, double now_s);

/* Logs a run that has ended, a change of state, and harm. */
void vm_log_update(struct vm_log *log, const struct managed_vm *vm,
                   const struct guest_report *report, double now_s);

/* Logs a run that is still open. */
void vm_log_flush(struct vm_log *log, const struct managed_vm *vm);
