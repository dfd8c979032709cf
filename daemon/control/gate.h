/* The one gate that every target passes, whichever model, policy or command produced it. */
#pragma once

#include "control/policy.h"

#define SHRINK_STEP_SHARE 0.05
#define SHRINK_DEADBAND_SHARE 0.02
#define SHORTAGE_STEP_SHARE 0.15

struct gate_input {
    int64_t floor_bytes;
    int64_t ceiling_bytes;
    int64_t least_safe_bytes; /* the latest need + min_headroom, or more after distress */
    int64_t target_bytes;     /* the one in force */
    int64_t proposal_bytes;
    bool may_shrink; /* the sample is fresh, the fit sound and the balloon has caught up */
    bool shortage;
};

/* The target to send, or the one in force if nothing should change. */
int64_t gate_pass(const struct gate_input *input);
