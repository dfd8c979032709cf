/* Rival rules, to set as a world's `rule`. Each is given statistics with no lag. */
#pragma once

#include "sim/world.h"

/* oVirt's MOM with its own balloon.rules. */
void mom_rule(struct world *world);

/* Proxmox's automatic ballooning, with equal shares. */
void proxmox_rule(struct world *world);

/* kvm_balloond with its defaults. */
void kvm_balloond_rule(struct world *world);

/* Each second, sets every guest to its need + the headroom that aerostat keeps by default. */
void plain_poller_rule(struct world *world);

/* Sets each guest to its need + a fixed headroom, once a period. */
void use_plain_polling(struct world *world, int period_ticks, double headroom_mib);
