#include "service/state_text.h"

#include "text/text.h"

#include <math.h>

/* How long a guest may take from its start to its first statistics. Assumed. */
#define LONGEST_BOOT_S 120.0

static const char *const distress_words[DISTRESS_COUNT] = {
    [DISTRESS_NONE] = "it was in distress",
    [DISTRESS_LOW_MEMORY] = "it ran low on available memory",
    [DISTRESS_SWAPPING] = "it began to swap",
    [DISTRESS_SELF_DEFLATION] = "it ran out of memory and deflated its own balloon",
    [DISTRESS_OOM_KILL] = "its kernel made an OOM kill",
    [DISTRESS_ALLOC_STALLS] = "its allocations stalled",
    [DISTRESS_STALLED_INFLATION] = "its balloon stalled short of the target",
    [DISTRESS_HUGETLB_FAILURE] = "it could not allocate huge pages",
    [DISTRESS_SILENT] = "it stopped sending statistics",
};

static const char *const obstacle_words[] = {
    [OBSTACLE_NO_BALLOON] = "it has no balloon device; add a virtio-balloon",
    [OBSTACLE_MIGRATING] = "it is migrating",
    [OBSTACLE_PAUSED] = "the VM is paused",
    [OBSTACLE_PASSTHROUGH] = "a passthrough device pins its memory, so a balloon frees nothing",
    [OBSTACLE_HUGEPAGES] = "it runs on hugepages, so a balloon frees nothing",
    [OBSTACLE_LOCKED_MEMORY] = "its memory is locked, so a balloon frees nothing",
    [OBSTACLE_FIXED_MEMORY] = "it has fixed memory; to let it shrink, set a `floor` for it",
    [OBSTACLE_PVESTATD] = "pvestatd balloons it; `aerostat doctor` shows how to hand it over",
    [OBSTACLE_CONFIG_LOCK] = "Proxmox has locked it, as for a backup or a snapshot",
};

static const char *const plain_words[STATE_COUNT] = {
    [STATE_BOOTING] = "booting: it keeps its full size until its balloon driver has loaded",
    [STATE_STOPPING] = "shutting down: not shrunk meanwhile",
    [STATE_HELD] = "paused by the operator: it may grow but is not shrunk, until `aerostat resume`",
    [STATE_RELEASED] = "released by the operator: it keeps its memory until `aerostat resume`",
    [STATE_NO_DRIVER] = ("left alone: the guest has no balloon driver; load virtio_balloon, or on "
                         "Windows install virtio-win"),
    [STATE_NO_STATISTICS] = ("left alone: the guest sends no usable statistics; check its balloon "
                             "driver, and on Windows the blnsvr service; FreeBSD sends none"),
};

static const char *managed_words(const struct managed_vm *vm, const struct guest_report *report)
{
    if (report->squeezed)
        return vm->daemon->is_dry_run ? "would be held below its wish, as memory would be short"
                                      : "held below its wish, as memory is short: it may be slower";
    if (vm->facts.obstacle == OBSTACLE_FIXED_MEMORY)
        return "its cold memory is trimmed, but it has fixed memory, so it is not held smaller "
               "even "
               "in a shortage; to allow that, set a `floor` for it";
    if (report->reclaim == RECLAIM_ALWAYS)
        return "kept at the size that it needs";
    if (report->reclaim == RECLAIM_TRIM)
        return "its cold memory is trimmed; it is held smaller only when memory is short";
    if (vm->policy.reclaim == RECLAIM_PRESSURE)
        return "shrunk only when the host is short (reclaim = pressure)";
    return "shrunk only when the host is short, as nothing else is safe for this guest; see "
           "`aerostat doctor`";
}

static const char *unreachable_words(const struct vm *source)
{
    if (strcmp(source->backend, "libvirt") == 0)
        return "libvirt does not answer for it, so it cannot be resized; check libvirtd and its "
               "QEMU";
    return "its QEMU does not answer, so it cannot be resized; check that process and its QMP "
           "socket";
}

bool is_awaiting_driver(const struct managed_vm *vm, const struct guest_report *report,
                        double now_s)
{
    return (report->state == STATE_NO_DRIVER || report->state == STATE_NO_STATISTICS) &&
           now_s < vm->booted_s + LONGEST_BOOT_S;
}

char *state_text(const struct managed_vm *vm, const struct guest_report *report, double now_s)
{
    if (is_awaiting_driver(vm, report, now_s))
        return g_strdup("just started: left alone until its balloon driver sends statistics");
    struct short_text left = duration_text(fmax(round(report->state_ends_s - now_s), 0));
    const char *distress = distress_words[report->distress];
    switch (report->state) {
    case STATE_MANAGED:
        return g_strconcat("managed: ", managed_words(vm, report), nullptr);
    case STATE_UNREACHABLE:
        return g_strconcat("unreachable: ", unreachable_words(vm->source), nullptr);
    case STATE_WARMING_UP:
        return report->need_bytes == UNKNOWN
                   ? g_strdup("warming up: waiting for its first statistics")
                   : g_strdup_printf("warming up: not shrunk for another %s", left.text);
    case STATE_DISTRESSED:
        return g_strdup_printf(
            "in distress: %s, so it is given memory; if this recurs, raise its floor", distress);
    case STATE_BACKING_OFF:
        return g_strdup_printf("backing off: %s, so it keeps its size for another %s", distress,
                               left.text);
    case STATE_YIELDING:
        return g_strdup_printf("someone else moved its balloon: holding for another %s; stop the "
                               "other controller, or set reclaim = never",
                               left.text);
    case STATE_HANDS_OFF:
        if (vm->has_bad_settings)
            return g_strdup("left alone: one of its settings is bad; mend that");
        if (vm->policy.reclaim != RECLAIM_NEVER &&
            vm->facts.least_bytes >= vm->facts.configured_bytes && vm->facts.pluggable_bytes > 0)
            return g_strdup("left alone for now: the guest unplugs none of its virtio-mem");
        return g_strdup(vm->policy.reclaim == RECLAIM_NEVER
                            ? "left alone: reclaim = never"
                            : "left alone: its floor is at or above its ceiling");
    case STATE_OBSTRUCTED:
        return g_strconcat("left alone: ", obstacle_words[vm->facts.obstacle], nullptr);
    default:
        return g_strdup(plain_words[report->state]);
    }
}
