/* All that one VM has learned from its own needs, and the signals that it draws from that. */
#pragma once

#include "control/demand/need_stats.h"
#include "control/demand/periodicity.h"
#include "control/demand/rise_patterns.h"
#include "control/demand/rise_table.h"
#include "control/demand/spikes.h"

#include <stdbool.h>

#define SIGNAL_COUNT                                                                  \
    (NEED_STATS_SIGNALS + RISE_TABLE_SIGNALS + SPIKES_SIGNALS + PERIODICITY_SIGNALS + \
     RISE_PATTERNS_SIGNALS)

/* What outlives a restart: nothing but floats from 0 to 1. */
struct saved_signal_state {
    struct need_stats stats;
    struct rise_table table;
    struct spikes spikes;
};

#define SAVED_LENGTH (sizeof(struct saved_signal_state) / sizeof(float))

/* Starts as zeros. */
struct signal_state {
    struct saved_signal_state saved;
    struct periodicity periodicity;
    struct rise_patterns patterns;
    bool is_continuous; /* the next need follows on from the last */
};

/* `need` is a share of the VM's maximum, from 0 to 1. */
void signals_add(struct signal_state *state, float need);

/* Writes SIGNAL_COUNT signals. Call it at most once a tick. */
void signals_describe(struct signal_state *state, float *ret_signals);

void signals_save(const struct signal_state *state, float *ret_memory);

/* Ignores the whole memory if any number is out of range. */
void signals_restore(struct signal_state *state, const float *memory);
