#include "control/demand/signals.h"

#include <assert.h>
#include <string.h>

void signals_add(struct signal_state *state, float need)
{
    struct saved_signal_state *saved = &state->saved;

    if (state->is_continuous)
        rise_table_learn(&saved->table, &saved->stats, need);
    else
        need_stats_resume(&saved->stats, need);
    state->is_continuous = true;
    need_stats_add(&saved->stats, need);
    spikes_add(&saved->spikes, &saved->stats);
    periodicity_add(&state->periodicity, &saved->stats);
}

void signals_interrupt(struct signal_state *state)
{
    state->is_continuous = false;
}

void signals_describe(const struct signal_state *state, float *ret_signals)
{
    const struct need_stats *stats = &state->saved.stats;
    float *next = need_stats_describe(stats, ret_signals);

    next = rise_table_describe(&state->saved.table, stats, next);
    next = spikes_describe(&state->saved.spikes, stats, next);
    next = periodicity_describe(&state->periodicity, stats, next);
    assert(next == ret_signals + SIGNAL_COUNT);
}

void signals_restore(struct signal_state *state, const float *memory)
{
    for (size_t i = 0; i < sizeof(state->saved) / sizeof(float); i++)
        if (!(memory[i] >= 0 && memory[i] <= 1))
            return;
    memcpy(&state->saved, memory, sizeof(state->saved));
    state->is_continuous = false;
}
