/* What the status and the metrics both derive from the service, so that they agree. */
#pragma once

#include "service/service.h"

struct totals {
    int64_t configured_bytes;
    int64_t size_bytes;
    int64_t need_bytes;
    int64_t floor_bytes;
    int64_t ballooned_bytes;
    int64_t saved_bytes;
    unsigned state_counts[STATE_COUNT];
};

struct totals sum_vms(const struct service *service);

/* What the balloon holds of its configured size. May be UNKNOWN. */
int64_t ballooned_bytes(const struct managed_vm *vm, const struct guest_report *report);

/* What the host really got back: the fall of QEMU's RSS from its peak, but no more than the balloon
 * holds. Memory that the guest never touched is no saving. May be UNKNOWN. */
int64_t saved_bytes(const struct managed_vm *vm, const struct guest_report *report);

/* Its key in plain ASCII. Unlike names, no two are alike. The caller frees it. */
char *escaped_key(const struct managed_vm *vm);
