/* Lets fit_prior.py compute the signals with the daemon's own code. */
#include "control/demand/history.h"

#include <stddef.h>

const int signal_count = SIGNAL_COUNT;

void describe_trace(size_t ticks, const float *needs, float *ret_signals);

void describe_trace(size_t ticks, const float *needs, float *ret_signals)
{
    struct history history = {0};

    for (size_t tick = 0; tick < ticks; tick++) {
        history_add(&history, needs[tick]);
        history_describe(&history, ret_signals + tick * SIGNAL_COUNT);
    }
}
