#include "service/operator/totals.h"

#include "service/vm_list.h"

struct guest_report shown_report(const struct managed_vm *vm)
{
    struct guest_report report = guest_report(vm->guest);
    if (!vm->daemon->is_dry_run || vm->dry_run.size_bytes == UNKNOWN)
        return report;
    report.actual_bytes = vm->real_size_bytes;
    report.rss_bytes = vm->real_rss_bytes;
    if (report.need_bytes != UNKNOWN)
        report.available_bytes = max_bytes(report.actual_bytes - report.need_bytes, 0);
    report.cache_bytes = UNKNOWN;
    report.squeezed = false;
    return report;
}

static void add_known(int64_t *sum_bytes, int64_t bytes)
{
    *sum_bytes += clamp_bytes(bytes, 0, LARGEST_SIZE_BYTES);
}

struct totals sum_vms(const struct daemon *daemon)
{
    struct totals totals = {};
    for (guint i = 0; i < daemon->vm_list->vms->len; i++) {
        const struct managed_vm *vm = daemon->vm_list->vms->pdata[i];
        struct guest_report report = shown_report(vm);
        int64_t configured_bytes = vm->facts.configured_bytes;
        int64_t size_bytes =
            report.actual_bytes == UNKNOWN ? configured_bytes : report.actual_bytes;
        add_known(&totals.configured_bytes, configured_bytes);
        add_known(&totals.size_bytes, size_bytes);
        add_known(&totals.need_bytes, report.need_bytes);
        add_known(&totals.floor_bytes, min_bytes(vm->policy.floor_bytes, vm->policy.ceiling_bytes));
        add_known(&totals.ballooned_bytes, configured_bytes - size_bytes);
        add_known(&totals.saved_bytes, savings_bytes(&vm->savings));
        add_known(&totals.imagined_saved_bytes, vm->dry_run.freed_bytes);
        totals.squeezed_count += report.squeezed;
        totals.state_counts[report.state]++;
    }
    return totals;
}
