#include "cli/replay/steps.h"

#include <math.h>

void steps_start(struct steps *steps, const struct replay_subject *subject)
{
    *steps = (struct steps){.subject = subject};
    spool_start(subject->trace->rows, &steps->cursor);
}

const struct step *steps_next(struct steps *steps)
{
    const struct trace_row *row = spool_next(&steps->cursor);
    if (!row)
        return nullptr;
    struct step *step = &steps->step;
    step->time_s = row->time_s;
    step->has_value = !isnan(row->used_bytes);
    int64_t maximum_bytes = llround(row->maximum_bytes);
    if (maximum_bytes != step->maximum_bytes && (step->has_value || !steps->valued_maximum_bytes)) {
        struct config_subject vm = {.name = steps->subject->vm_name,
                                    .configured_bytes = maximum_bytes,
                                    .maximum_bytes = maximum_bytes};
        step->policy = config_resolve(steps->subject->config, &vm, nullptr).policy;
        step->maximum_bytes = maximum_bytes;
    }
    if (step->has_value) {
        step->used_bytes = llround(row->used_bytes);
        step->maximum_changed = maximum_bytes != steps->valued_maximum_bytes;
        steps->valued_maximum_bytes = maximum_bytes;
    }
    return step;
}
