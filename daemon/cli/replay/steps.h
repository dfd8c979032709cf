/* Walks a trace's rows, each with the settings in force for the VM's size at that row. */
#pragma once

#include "config/config.h"
#include "trace/trace.h"

struct replay_subject {
    const struct trace *trace;
    const struct config *config;
    const char *vm_name; /* for the [vm] sections */
};

struct step {
    double time_s;
    bool has_value;       /* If not, the use is the last row's. */
    bool maximum_changed; /* since the last row with a value */
    int64_t used_bytes;
    int64_t maximum_bytes; /* 0 until a row gives it */
    struct vm_policy policy;
};

struct steps {
    const struct replay_subject *subject;
    struct spool_cursor cursor;
    struct step step;
    int64_t valued_maximum_bytes; /* of the last row with a value */
};

void steps_start(struct steps *steps, const struct replay_subject *subject);

/* Null at the end. */
const struct step *steps_next(struct steps *steps);
