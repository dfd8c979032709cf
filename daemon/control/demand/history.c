#include "control/demand/history.h"

#include <string.h>

void history_add(struct history *history, float need)
{
    struct experience *known = &history->experience;

    if (history->unbroken) {
        habits_learn(&known->habits, &known->motion, need);
        precedents_learn(&history->precedents, &known->motion, need);
    } else {
        motion_resume(&known->motion, need);
    }
    history->unbroken = true;
    motion_add(&known->motion, need);
    spikes_add(&known->spikes, &known->motion);
    echoes_add(&history->echoes, &known->motion, known->spikes.tallest);
}

void history_describe(struct history *history, float *ret_signals)
{
    const struct experience *known = &history->experience;

    motion_describe(&known->motion, ret_signals);
    ret_signals += MOTION_SIGNALS;
    habits_describe(&known->habits, &known->motion, ret_signals);
    ret_signals += HABITS_SIGNALS;
    spikes_describe(&known->spikes, &known->motion, ret_signals);
    ret_signals += SPIKES_SIGNALS;
    echoes_describe(&history->echoes, &known->motion, ret_signals);
    ret_signals += ECHOES_SIGNALS;
    precedents_describe(&history->precedents, &known->motion, ret_signals);
}

void history_save(const struct history *history, float *ret_memory)
{
    memcpy(ret_memory, &history->experience, sizeof(history->experience));
}

void history_restore(struct history *history, const float *memory)
{
    for (size_t i = 0; i < EXPERIENCE_LENGTH; i++)
        if (!(memory[i] >= 0 && memory[i] <= 1))
            return;
    memcpy(&history->experience, memory, sizeof(history->experience));
    history->unbroken = false;
}
