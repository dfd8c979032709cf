/* What a VM's signals call for: a small network that is the same for every VM.
 * docs/forecasting.md says how it was fitted, and how to fit it again. */
#pragma once

#include "control/demand/signals.h"

/* The headroom as a share of the VM's maximum, from 0 to 1. */
float network_headroom(const float *signals);
