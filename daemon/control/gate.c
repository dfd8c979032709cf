#include "control/gate.h"

#define SMALLEST_SHORTAGE_STEP_BYTES (4 * MIB)

static int64_t shrink(const struct gate_input *in, int64_t wanted_bytes)
{
    double step_share = in->shortage ? SHORTAGE_STEP_SHARE : SHRINK_STEP_SHARE;
    int64_t next_bytes = max_bytes(wanted_bytes, scale_bytes(in->target_bytes, 1 - step_share));
    next_bytes = round_up_to_mib(max_bytes(next_bytes, in->least_safe_bytes));

    /* Found above its ceiling: no target may lie there, so it goes in one step or not at all. */
    if (in->target_bytes > in->ceiling_bytes)
        return in->least_safe_bytes > in->ceiling_bytes ? in->target_bytes
                                                        : min_bytes(next_bytes, in->ceiling_bytes);

    int64_t deadband_bytes = in->shortage ? SMALLEST_SHORTAGE_STEP_BYTES
                                          : scale_bytes(in->target_bytes, SHRINK_DEADBAND_SHARE);
    bool worthwhile = in->target_bytes - next_bytes >= deadband_bytes;
    return worthwhile || next_bytes == in->floor_bytes ? next_bytes : in->target_bytes;
}

int64_t gate_pass(const struct gate_input *in)
{
    int64_t wanted_bytes = clamp_bytes(in->proposal_bytes, in->floor_bytes, in->ceiling_bytes);
    if (wanted_bytes > in->target_bytes)
        return min_bytes(round_up_to_mib(wanted_bytes), in->ceiling_bytes);
    if (wanted_bytes < in->target_bytes && in->may_shrink)
        return shrink(in, wanted_bytes);
    return in->target_bytes;
}
