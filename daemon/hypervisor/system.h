/* Tells Linux from Windows by their statistics, and evens out the difference. */
#pragma once

#include "hypervisor/freshness.h"

/* One for each VM; starts zeroed. */
struct system_detector {
    enum guest_system system;
    bool has_answered;        /* since it last booted; until then `system` is the last boot's */
    unsigned windows_matches; /* by different figures in a row, from a guest taken for Linux */
    int64_t last_free_bytes;
};

/* `is_fresh` is false for statistics that may come from an earlier boot. */
void system_observe(struct system_detector *detector, const struct statistics *statistics,
                    bool is_fresh);
void system_note_reset(struct system_detector *detector);

/* Windows adds half of its active file cache to `available`. Its free figure already holds all that
 * it can give up, the standby cache included. */
void system_correct_sample(enum guest_system system, struct sample *sample);
