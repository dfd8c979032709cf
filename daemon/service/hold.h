/* How the operator's commands on one VM and on all of them combine. */
#pragma once

#include "control/controller.h"

struct vm_holds {
    enum hold in_force;
    enum hold own; /* from the last command that named this VM */
};

/* A hold on all VMs lies over each VM's own, and resuming all lifts only that. Where there is
 * none to lift, resuming all ends the VMs' own holds. */
struct vm_holds holds_after_host_command(enum hold own, enum hold host_hold, enum hold command);

/* "none", "paused" or "released". */
const char *hold_name(enum hold hold);
bool parse_hold(const char *name, enum hold *ret_hold);
