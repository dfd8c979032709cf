/* Lets fit_prior.py compute the signals with the daemon's own code. */
#include "control/demand/signals.h"

#include <stddef.h>

const int signal_count = SIGNAL_COUNT;

void describe_trace(size_t ticks, const float *needs, float *ret_signals);

void describe_trace(size_t ticks, const float *needs, float *ret_signals)
{
    struct signal_state state = {};

    for (size_t tick = 0; tick < ticks; tick++) {
        signals_add(&state, needs[tick]);
        signals_describe(&state, ret_signals + tick * SIGNAL_COUNT);
    }
}
