/* A VM's state in one sentence, for the log and for `aerostat status`. */
#pragma once

#include "service/managed_vm.h"

/* Why it is in that state, and what to do about it. Printable; the caller frees it. */
char *state_text(const struct managed_vm *vm, const struct guest_report *report, double now_s);

/* Whether it has no driver or statistics, but started so lately that this is no fault. */
bool is_awaiting_driver(const struct managed_vm *vm, const struct guest_report *report,
                        double now_s);
