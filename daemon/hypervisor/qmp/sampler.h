/* Takes one sample over QMP, in as few round trips as it can: size, refresh, statistics, size. */
#pragma once

#include "hypervisor/freshness.h"
#include "hypervisor/qmp/machine.h"

struct sampler {
    struct machine *machine;
    int64_t default_interval_s; /* the polling interval, unless another client has set one */
    bool misses_events;         /* so every sample asks for the machine's state */

    struct freshness_tracker tracker;
    bool guest_answers;           /* it did last time, so its state has likely not changed */
    double routine_check_s;       /* when it last looked for what sends no event */
    int64_t checked_actual_bytes; /* the size when it last looked for new memory, or UNKNOWN */

    /* Of the sample that is under way. */
    struct sample sample;
    struct statistics reading;
    struct freshness_result result;
    int64_t interval_set_s;
    bool has_reading; /* that the tracker has not seen */
    bool size_follows_reading;
    bool state_checked;
};

enum sampler_step {
    SAMPLER_ASKED, /* Call sampler_continue() when all replies are in. */
    SAMPLER_WAITS, /* Call sampler_read() after `result.wait_s`, and go on as above. */
    SAMPLER_DONE,  /* `sample` holds all but its times. */
};

/* After a reset, a pause, a migration or a failed exchange. */
void sampler_forget(struct sampler *sampler);

/* The machine must have a balloon. */
void sampler_begin(struct sampler *sampler, struct qmp_channel *channel, bool with_disk_counters);
void sampler_read(struct sampler *sampler, struct qmp_channel *channel);
enum sampler_step sampler_continue(struct sampler *sampler, struct qmp_channel *channel);
