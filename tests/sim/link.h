/* What lies between a machine and the controller: the hypervisor, and the daemon's sampling. */
#pragma once

#include "sim/world.h"

/* Carries out the guest's order, if any, and sets when the VM is next due. */
void link_follow(struct world *world, struct sim_vm *vm);

/* Does what is due for the VM now. */
void link_wake(struct world *world, struct sim_vm *vm);

/* Tells the controller of a driver that came or went, or a balloon that moved. */
void link_announce(struct world *world, struct sim_vm *vm);
