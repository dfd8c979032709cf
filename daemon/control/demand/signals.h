/* All that one VM has learned from its own needs, and the signals that it draws from that. */
#pragma once

#include "control/demand/need_stats.h"
#include "control/demand/periodicity.h"
#include "control/demand/rise_table.h"
#include "control/demand/spikes.h"

#define SIGNAL_COUNT 48

/* Saved over a restart, in this order: nothing but floats from 0 to 1. */
struct saved_signal_state {
    struct need_stats stats;
    struct rise_table table;
    struct spikes spikes;
};

/* Starts as zeros. */
struct signal_state {
    struct saved_signal_state saved;
    struct periodicity periodicity;
    bool is_continuous; /* the next need follows on from the last */
};

/* `need` is a share of the VM's maximum, from 0 to 1. */
void signals_add(struct signal_state *state, float need);

/* The step to the next need will not count as a move. */
void signals_interrupt(struct signal_state *state);

/* Writes SIGNAL_COUNT signals. */
void signals_describe(const struct signal_state *state, float *ret_signals);

/* Ignores the whole memory if any number is out of range. */
void signals_restore(struct signal_state *state, const float *memory);
