#include "service/operator/figures.h"

int64_t ballooned_bytes(const struct managed_vm *vm, const struct guest_report *report)
{
    if (report->actual_bytes == UNKNOWN)
        return UNKNOWN;
    return max_bytes(vm->facts.configured_bytes - report->actual_bytes, 0);
}

int64_t saved_bytes(const struct managed_vm *vm, const struct guest_report *report)
{
    if (report->rss_bytes == UNKNOWN || vm->peak_rss_bytes == UNKNOWN)
        return UNKNOWN;
    return clamp_bytes(vm->peak_rss_bytes - report->rss_bytes, 0, ballooned_bytes(vm, report));
}

static void add_known(int64_t *sum_bytes, int64_t bytes)
{
    *sum_bytes += clamp_bytes(bytes, 0, LARGEST_SIZE_BYTES);
}

struct totals sum_vms(const struct service *service)
{
    struct totals totals = {0};
    for (guint i = 0; i < service->vms->len; i++) {
        const struct managed_vm *vm = service->vms->pdata[i];
        struct guest_report report = guest_report(vm->guest);
        bool sized = report.actual_bytes != UNKNOWN;
        add_known(&totals.configured_bytes, vm->facts.configured_bytes);
        add_known(&totals.size_bytes, sized ? report.actual_bytes : vm->facts.configured_bytes);
        add_known(&totals.need_bytes, report.need_bytes);
        add_known(&totals.floor_bytes, min_bytes(vm->policy.floor_bytes, vm->policy.ceiling_bytes));
        add_known(&totals.ballooned_bytes, ballooned_bytes(vm, &report));
        add_known(&totals.saved_bytes, saved_bytes(vm, &report));
        totals.state_counts[report.state]++;
    }
    return totals;
}

char *escaped_key(const struct managed_vm *vm)
{
    return g_uri_escape_string(vm->vm->key, "/:", FALSE);
}
