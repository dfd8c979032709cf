/* A VM's state in one sentence, for the log and for `aerostat status`. */
#include "service/service.h"
#include "text/text.h"

#include <math.h>

static const char *const distress_words[DISTRESS_COUNT] = {
    [DISTRESS_NONE] = "it was in distress",
    [DISTRESS_LOW_MEMORY] = "it ran low on available memory",
    [DISTRESS_SWAPPING] = "it began to swap",
    [DISTRESS_SELF_DEFLATION] = "it ran out of memory and deflated its own balloon",
    [DISTRESS_OOM_KILL] = "its kernel made an OOM kill",
    [DISTRESS_ALLOC_STALLS] = "its allocations stalled",
    [DISTRESS_STALLED_INFLATION] = "its balloon stalled short of the target",
    [DISTRESS_SILENT] = "it stopped sending statistics",
};

static const char *const obstacle_words[] = {
    [OBSTACLE_NO_BALLOON] = "it has no balloon device; add a virtio-balloon",
    [OBSTACLE_MIGRATING] = "it is migrating",
    [OBSTACLE_PAUSED] = "the VM is paused",
    [OBSTACLE_PASSTHROUGH] = "a passthrough device pins its memory, so a balloon frees nothing",
    [OBSTACLE_HUGEPAGES] = "it runs on hugepages, so a balloon frees nothing",
    [OBSTACLE_LOCKED_MEMORY] = "its memory is locked, so a balloon frees nothing",
    [OBSTACLE_FIXED_MEMORY] = ("it has fixed memory; give it a minimum in Proxmox, or a floor in a "
                               "[vm] section"),
    [OBSTACLE_CONFIG_LOCK] = "Proxmox has locked it, as for a backup or a snapshot",
};

static const char *const plain_words[STATE_COUNT] = {
    [STATE_BOOTING] = "booting: it keeps its full size until its balloon driver has loaded",
    [STATE_STOPPING] = "shutting down: not shrunk meanwhile",
    [STATE_HELD] = "paused by the operator: it may grow but is not shrunk, until `aerostat resume`",
    [STATE_RELEASED] = "released by the operator: it keeps its memory until `aerostat resume`",
    [STATE_NO_DRIVER] = ("left alone: the guest has no balloon driver; unless it is still booting, "
                         "load virtio_balloon, or on Windows install virtio-win"),
    [STATE_NO_STATISTICS] =
        ("left alone: the guest sends no usable statistics; unless it is still "
         "booting, check its balloon driver, and on Windows the blnsvr service"),
};

static char *describe_obstacle(const struct managed_vm *vm)
{
    if (vm->facts.obstacle != OBSTACLE_PVESTATD)
        return g_strconcat("left alone: ", obstacle_words[vm->facts.obstacle], NULL);
    g_autofree char *id = printable_text(vm->vm->id ? vm->vm->id : "ID");
    return g_strdup_printf(
        "left alone: pvestatd balloons it; hand it over with `qm set %s --shares 0`", id);
}

static char *describe_managed(const struct managed_vm *vm, const struct guest_report *report)
{
    if (report->reclaim == RECLAIM_ALWAYS)
        return g_strdup("managed: kept at the size that it needs");
    if (vm->policy.reclaim == RECLAIM_PRESSURE)
        return g_strdup("managed: shrunk only when the host is short (reclaim = pressure)");
    return g_strdup("managed: shrunk only when the host is short, as it does not use "
                    "deflate-on-oom; see `aerostat doctor`");
}

char *describe_state(const struct managed_vm *vm, const struct guest_report *report, double now_s)
{
    struct short_text left = duration_text(fmax(round(report->state_ends_s - now_s), 0));
    const char *distress = distress_words[report->distress];
    switch (report->state) {
    case STATE_MANAGED:
        return describe_managed(vm, report);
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
        if (vm->settings_refused)
            return g_strdup("left alone: one of its settings is bad; mend that");
        return g_strdup(vm->policy.reclaim == RECLAIM_NEVER
                            ? "left alone: reclaim = never"
                            : "left alone: its floor is at or above its ceiling");
    case STATE_OBSTRUCTED:
        return describe_obstacle(vm);
    default:
        return g_strdup(plain_words[report->state]);
    }
}
