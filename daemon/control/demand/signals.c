#include "control/demand/signals.h"

#include <string.h>

void signals_add(struct signal_state *state, float need)
{
    struct saved_signal_state *saved = &state->saved;

    if (state->is_continuous) {
        rise_table_learn(&saved->table, &saved->stats, need);
        rise_patterns_learn(&state->patterns, &saved->stats, need);
    } else {
        need_stats_resume(&saved->stats, need);
    }
    state->is_continuous = true;
    need_stats_add(&saved->stats, need);
    spikes_add(&saved->spikes, &saved->stats);
    periodicity_add(&state->periodicity, &saved->stats, saved->spikes.tallest);
}

void signals_describe(struct signal_state *state, float *ret_signals)
{
    const struct saved_signal_state *saved = &state->saved;

    need_stats_describe(&saved->stats, ret_signals);
    ret_signals += NEED_STATS_SIGNALS;
    rise_table_describe(&saved->table, &saved->stats, ret_signals);
    ret_signals += RISE_TABLE_SIGNALS;
    spikes_describe(&saved->spikes, &saved->stats, ret_signals);
    ret_signals += SPIKES_SIGNALS;
    periodicity_describe(&state->periodicity, &saved->stats, ret_signals);
    ret_signals += PERIODICITY_SIGNALS;
    rise_patterns_describe(&state->patterns, &saved->stats, ret_signals);
}

void signals_save(const struct signal_state *state, float *ret_memory)
{
    memcpy(ret_memory, &state->saved, sizeof(state->saved));
}

void signals_restore(struct signal_state *state, const float *memory)
{
    for (size_t i = 0; i < SAVED_LENGTH; i++)
        if (!(memory[i] >= 0 && memory[i] <= 1))
            return;
    memcpy(&state->saved, memory, sizeof(state->saved));
    state->is_continuous = false;
}
