/* What the status and the metrics both derive from the daemon, so that they agree. */
#pragma once

#include "service/managed_vm.h"

struct totals {
    int64_t configured_bytes;
    int64_t size_bytes;
    int64_t need_bytes;
    int64_t floor_bytes;
    int64_t ballooned_bytes;
    int64_t saved_bytes;
    int64_t imagined_saved_bytes; /* in a dry run */
    unsigned squeezed_count;
    unsigned state_counts[STATE_COUNT];
};

struct totals sum_vms(const struct daemon *daemon);

/* The controller's report, but in a dry run with the real size and RSS, and without the guest's
 * imagined figures. */
struct guest_report shown_report(const struct managed_vm *vm);
