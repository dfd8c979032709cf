#include "hypervisor/backend.h"
#include "hypervisor/qmp/monitor_state.h"

#include <string.h>

/* A sample holds a shared socket for about 20 ms. */
#define SHARED_SAMPLE_GAP_S 0.2

void note_event(struct monitor *monitor, enum vm_event event)
{
    if (monitor->appeared)
        monitor->untold_events |= 1U << event;
}

void notify_events(struct monitor *monitor)
{
    unsigned events = monitor->untold_events;
    monitor->untold_events = 0;
    for (unsigned event = 0; events >> event; event++)
        if (events >> event & 1)
            monitor->listener->happened(monitor->listener->context, &monitor->vm,
                                        (enum vm_event)event);
}

static bool update_name(struct monitor *monitor)
{
    const char *name = monitor->given_name ? monitor->given_name : monitor->machine.name;
    if (name)
        return vm_set_name(&monitor->vm, name);
    if (monitor->appeared)
        return false;
    g_autofree char *stem = g_path_get_basename(monitor->path);
    char *extension = strrchr(stem, '.');
    if (extension && extension != stem)
        *extension = '\0';
    return vm_set_name(&monitor->vm, stem);
}

/* A VM that is pvestatd's stays so through a pause or a migration, and must not be grown then. */
static bool outranks(enum obstacle given, enum obstacle found)
{
    bool lasts =
        given == OBSTACLE_PVESTATD || given == OBSTACLE_PASSTHROUGH || given == OBSTACLE_HUGEPAGES;
    return found == OBSTACLE_NONE || (lasts && found != OBSTACLE_NO_BALLOON);
}

static struct vm_facts combined_facts(const struct monitor *monitor)
{
    struct vm_facts facts = machine_facts(&monitor->machine);
    if (monitor->given_configured_bytes > 0)
        facts.configured_bytes = min_bytes(monitor->given_configured_bytes, facts.maximum_bytes);
    if (outranks(monitor->given_obstacle, facts.obstacle))
        facts.obstacle = monitor->given_obstacle;
    if (monitor->given_as_windows) {
        facts.system = SYSTEM_WINDOWS;
        facts.deflate_on_oom = facts.has_free_page_reporting = false;
    }
    facts.starts_at_minimum = monitor->starts_at_minimum;
    facts.min_sample_gap_s = monitor->shared ? SHARED_SAMPLE_GAP_S : 0;
    return facts;
}

/* Some events have no message of their own, and show only as a change. */
static void infer_events(struct monitor *monitor, const struct vm_facts *facts)
{
    const struct vm_facts *old = &monitor->vm.facts;
    bool arriving = monitor->machine.run_state == RUN_STATE_ARRIVING;
    if (facts->maximum_bytes != old->maximum_bytes ||
        facts->virtio_mem_bytes != old->virtio_mem_bytes)
        note_event(monitor, EVENT_HOTPLUG);
    if (monitor->was_arriving && !arriving)
        note_event(monitor, EVENT_MIGRATED);
    if (monitor->shared && old->driver == DRIVER_BOUND && facts->driver == DRIVER_ABSENT)
        note_event(monitor, EVENT_RESET);
    monitor->was_arriving = arriving;
}

void notify_facts(struct monitor *monitor)
{
    const struct hypervisor_listener *listener = monitor->listener;
    struct vm_facts facts = combined_facts(monitor);
    virtio_mem_describe_balloon(&monitor->vm.virtio_mem, &facts,
                                machine_unpinned_obstacle(&monitor->machine));
    facts = virtio_mem_facts(&monitor->vm.virtio_mem);
    infer_events(monitor, &facts);
    monitor->vm.setup.offers_free_page_reporting = monitor->machine.reporting_offered;
    monitor->vm.setup.awaits_deflate_on_oom =
        monitor->defines_deflate_on_oom && !facts.deflate_on_oom_offered;
    bool changed = monitor->settings_changed;
    monitor->settings_changed = false;
    changed |= vm_set_facts(&monitor->vm, &facts);
    changed |= update_name(monitor);
    if (!monitor->appeared) {
        monitor->appeared = true;
        monitor->tried = true;
        monitor->vm.pid = monitor->given_pid ? monitor->given_pid : monitor->peer;
        report_trouble(listener, monitor->path, &monitor->trouble, nullptr);
        listener->appeared(listener->context, &monitor->vm);
    } else if (changed) {
        listener->changed(listener->context, &monitor->vm);
    }
    notify_events(monitor);
}
