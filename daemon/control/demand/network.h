/* A small fixed network, the same for every VM. docs/forecasting.md says how it was fitted. */
#pragma once

#include "control/demand/signals.h"

/* The headroom that the signals call for, as a share of the VM's maximum. */
float network_headroom(const struct signal_state *state);
