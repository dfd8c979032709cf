/* All that one VM has learned from its own needs, and the signals that it draws from that. */
#pragma once

#include "control/demand/echoes.h"
#include "control/demand/habits.h"
#include "control/demand/motion.h"
#include "control/demand/precedents.h"
#include "control/demand/spikes.h"

#include <stdbool.h>

#define SIGNAL_COUNT \
    (MOTION_SIGNALS + HABITS_SIGNALS + SPIKES_SIGNALS + ECHOES_SIGNALS + PRECEDENTS_SIGNALS)

/* What outlives a restart: nothing but floats from 0 to 1. */
struct experience {
    struct motion motion;
    struct habits habits;
    struct spikes spikes;
};

#define EXPERIENCE_LENGTH (sizeof(struct experience) / sizeof(float))

/* Starts as zeros. */
struct history {
    struct experience experience;
    struct echoes echoes;
    struct precedents precedents;
    bool unbroken; /* the next need follows on from the last */
};

/* `need` is a share of the VM's maximum, from 0 to 1. */
void history_add(struct history *history, float need);

/* Writes SIGNAL_COUNT signals. Call it at most once a tick. */
void history_describe(struct history *history, float *ret_signals);

void history_save(const struct history *history, float *ret_memory);

/* Ignores the whole memory if any number is out of range. */
void history_restore(struct history *history, const float *memory);
