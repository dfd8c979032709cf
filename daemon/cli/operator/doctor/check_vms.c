#include "cli/operator/doctor/checks.h"

#include "cli/operator/fields.h"

/* One change to a VM's definition, in each hypervisor's terms. */
struct remedy {
    const char *awaited; /* the member of `setup` that says that it has been made */
    const char *virt_xml_options;
    const char *qemu_verb; /* "set" or "remove" */
    const char *qemu_options;
    const char *qm_options;
    const char *raw_qemu; /* for Incus */
};

struct checked_vm {
    json_t *findings;
    const json_t *status;
    const json_t *facts;
    const char *handle;
    const char *libvirt_uri;
};

#define BALLOON_DEVICE "-device virtio-balloon-pci,deflate-on-oom=on"
#define BALLOON_PROPERTY "-global virtio-balloon-device."

static const struct remedy add_balloon = {
    .awaited = "awaits_end_of_obstacle",
    .virt_xml_options = "--memballoon model=virtio,autodeflate=on",
    .qemu_verb = "set",
    .qemu_options = BALLOON_DEVICE,
    .qm_options = "--delete balloon",
};
static const struct remedy add_deflate_on_oom = {
    .awaited = "awaits_deflate_on_oom",
    .virt_xml_options = "--memballoon autodeflate=on",
    .qemu_verb = "set",
    .qemu_options = BALLOON_DEVICE,
    .qm_options = "--args '" BALLOON_PROPERTY "deflate-on-oom=on'",
    .raw_qemu = BALLOON_PROPERTY "deflate-on-oom=on",
};
static const struct remedy add_reporting = {
    .awaited = "awaits_free_page_reporting",
    .virt_xml_options = "--memballoon freePageReporting=on",
    .qemu_verb = "set",
    .qemu_options = BALLOON_PROPERTY "free-page-reporting=on",
    .raw_qemu = BALLOON_PROPERTY "free-page-reporting=on",
};
static const struct remedy remove_hugepages = {
    .awaited = "awaits_end_of_obstacle",
    .virt_xml_options = "--memorybacking hugepages=off",
    .qemu_verb = "remove",
    .qemu_options = "-mem-path, or hugetlb=on",
    .qm_options = "--delete hugepages",
};
static const struct remedy unlock_memory = {
    .awaited = "awaits_end_of_obstacle",
    .virt_xml_options = "--memorybacking locked=off",
    .qemu_verb = "remove",
    .qemu_options = "-overcommit mem-lock=on",
    .qm_options = "--args '-overcommit mem-lock=off'",
};

static void report(const struct checked_vm *checked, enum severity severity, const char *check,
                   const char *problem)
{
    add_finding(checked->findings, severity, check, checked->handle, "%s", problem);
}

static void add_qm_command(const struct checked_vm *checked, const char *verb, const char *options)
{
    g_autofree char *id = shell_word(text_of(checked->status, "id"));
    add_change(checked->findings, "qm %s %s%s%s", verb, id, *options ? " " : "", options);
}

static void add_virt_xml_command(const struct checked_vm *checked, const char *options)
{
    /* virt-xml does not know our escapes, and takes a number for an id. The UUID always works. */
    const char *name = text_of(checked->status, "name");
    const char *uuid = strchr(text_of(checked->status, "key"), ':');
    bool is_plain = strcmp(name, checked->handle) == 0 && name[strspn(name, G_CSET_DIGITS)];
    g_autofree char *domain = shell_word(is_plain || !uuid ? checked->handle : uuid + 1);
    g_autofree char *uri = shell_word(checked->libvirt_uri);
    add_change(checked->findings, "virt-xml -c %s %s --edit %s", uri, domain, options);
}

static bool setup_has(const struct checked_vm *checked, const char *flag)
{
    return flag_of(json_object_get(checked->status, "setup"), flag);
}

static void add_remedy(const struct checked_vm *checked, const struct remedy *remedy)
{
    json_t *findings = checked->findings;
    if (flag_of(checked->facts, "openstack")) {
        add_advice(findings, "OpenStack writes its definition, so change its flavor or image.");
        return;
    }
    if (setup_has(checked, remedy->awaited)) {
        add_advice(findings, "Its definition has been changed already. That takes effect when the "
                             "VM is shut down and started again; a reboot is not enough.");
        return;
    }
    if (text_is(checked->status, "backend", "libvirt")) {
        add_virt_xml_command(checked, remedy->virt_xml_options);
    } else if (text_is(checked->status, "backend", "incus") && remedy->raw_qemu) {
        add_advice(findings, "Add to its raw.qemu:");
        add_change(findings, "%s", remedy->raw_qemu);
    } else if (!text_is(checked->status, "backend", "proxmox")) {
        add_advice(findings, "On QEMU's command line, %s:", remedy->qemu_verb);
        add_change(findings, "%s", remedy->qemu_options);
    } else if (remedy->qm_options) {
        if (g_str_has_prefix(remedy->qm_options, "--args"))
            add_advice(findings, "This replaces the VM's args, so add any that it has:");
        add_qm_command(checked, "set", remedy->qm_options);
    } else {
        add_advice(findings, "Give it a machine version of 6.2 or later.");
    }
    add_advice(findings, "Then shut the VM down and start it again.");
}

static void add_floor(const struct checked_vm *checked, int64_t floor_bytes)
{
    add_advice(checked->findings, "In aerostat's configuration, set:");
    add_change(checked->findings, "[vm %s]", text_of(checked->status, "id"));
    add_change(checked->findings, "floor = %" G_GINT64_FORMAT "M", floor_bytes / MIB);
}

/* Deleting the minimum gives the running guest its full size, so it is safe at any time. */
static void add_hand_over(const struct checked_vm *checked)
{
    add_floor(checked, bytes_of(checked->status, "floor_bytes"));
    add_advice(checked->findings, "Run `systemctl reload aerostat`, and then:");
    add_qm_command(checked, "set", "--delete balloon,shares");
}

static enum obstacle obstacle_of(const json_t *facts)
{
    for (enum obstacle obstacle = OBSTACLE_NO_BALLOON; obstacle <= OBSTACLE_CONFIG_LOCK; obstacle++)
        if (text_is(facts, "obstacle", obstacle_name(obstacle)))
            return obstacle;
    return OBSTACLE_NONE;
}

static void check_obstacle(const struct checked_vm *checked, enum obstacle obstacle)
{
    bool by_choice = obstacle != OBSTACLE_NO_BALLOON && obstacle != OBSTACLE_PVESTATD;
    report(
        checked, by_choice ? SEVERITY_NOTE : SEVERITY_WARNING, obstacle_name(obstacle),
        obstacle == OBSTACLE_PVESTATD
            ? "It has a minimum in Proxmox, so pvestatd balloons it and aerostat leaves it alone."
            : text_of(checked->status, "detail"));
    switch (obstacle) {
    case OBSTACLE_NO_BALLOON:
        add_remedy(checked, &add_balloon);
        break;
    case OBSTACLE_PASSTHROUGH:
        add_advice(checked->findings,
                   "To have it sized, give it most of its memory through one "
                   "virtio-mem device. That needs VFIO, and Linux 5.8 or later in the guest.");
        break;
    case OBSTACLE_HUGEPAGES:
        add_remedy(checked, &remove_hugepages);
        break;
    case OBSTACLE_LOCKED_MEMORY:
        add_remedy(checked, &unlock_memory);
        break;
    case OBSTACLE_PVESTATD:
        add_hand_over(checked);
        break;
    case OBSTACLE_CONFIG_LOCK:
        add_advice(checked->findings, "Only if no backup, snapshot or migration is running:");
        add_qm_command(checked, "unlock", "");
        break;
    default: /* It will pass, or cannot be helped. */
        break;
    }
}

static void check_proxmox_floor(const struct checked_vm *checked, enum obstacle obstacle)
{
    if (obstacle == OBSTACLE_FIXED_MEMORY) {
        report(checked, SEVERITY_NOTE, obstacle_name(obstacle),
               "It has no floor of its own, so it may be trimmed but is never held below its size, "
               "even when the host is short.");
        add_floor(checked, bytes_of(checked->status, "ceiling_bytes") / 2);
    } else if (flag_of(checked->facts, "starts_at_minimum")) {
        report(checked, SEVERITY_NOTE, "starts-at-minimum",
               "Proxmox starts it at its minimum, and only aerostat raises it. On a node without "
               "aerostat it stays that small.");
        add_hand_over(checked);
    }
}

static void check_driver(const struct checked_vm *checked)
{
    json_t *findings = checked->findings;
    bool is_bound = text_is(checked->facts, "driver", "bound");
    bool is_windows = text_is(checked->facts, "system", "windows");
    bool is_linux = text_is(checked->facts, "system", "linux");
    report(
        checked, SEVERITY_WARNING, text_of(checked->status, "state"),
        is_bound
            ? "Its balloon driver is loaded but sends no usable statistics, so it cannot be sized."
            : "No balloon driver answers in it, so it cannot be sized.");
    if (is_linux && is_bound) {
        add_advice(findings,
                   "It has sent them before, so the guest may have hung. See its console.");
    } else if (!is_windows && !is_bound) {
        add_advice(findings, "In a Linux guest:");
        add_change(findings, "modprobe virtio_balloon");
    }
    if (!is_linux) {
        add_advice(findings, "In a Windows guest, %s:",
                   is_bound ? "install the balloon's service"
                            : "install virtio-win's Balloon driver, then");
        add_change(findings, "blnsvr.exe -i");
    }
    if (!is_linux && !is_windows) {
        add_advice(
            findings,
            "FreeBSD's driver never sends statistics. For such a guest, set in its [vm] section:");
        add_change(findings, "reclaim = never");
    }
}

static bool lacks_statistics(const json_t *vm)
{
    return state_is(vm, STATE_NO_DRIVER) || state_is(vm, STATE_NO_STATISTICS);
}

static void check_state(const struct checked_vm *checked)
{
    const json_t *vm = checked->status;
    const char *state = text_of(vm, "state");
    g_autofree char *word = shell_word(checked->handle);
    if (lacks_statistics(vm)) {
        check_driver(checked);
    } else if (state_is(vm, STATE_HELD) || state_is(vm, STATE_RELEASED)) {
        report(checked, SEVERITY_NOTE, state, text_of(vm, "detail"));
        add_change(checked->findings, "aerostat resume %s", word);
    } else if (state_is(vm, STATE_DISTRESSED) || state_is(vm, STATE_BACKING_OFF)) {
        report(checked, SEVERITY_WARNING, state, text_of(vm, "detail"));
        add_advice(checked->findings, "If this recurs, raise its floor or min_headroom. See:");
        add_change(checked->findings, "aerostat explain %s", word);
    } else if (state_is(vm, STATE_YIELDING)) {
        report(checked, SEVERITY_WARNING, state, text_of(vm, "detail"));
        add_advice(checked->findings, "Stop the other program, or set in its [vm] section:");
        add_change(checked->findings, "reclaim = never");
    }
}

static void report_no_deflate_on_oom(const struct checked_vm *checked)
{
    const char *check = "no-deflate-on-oom";
    if (text_is(checked->status, "reclaim", "always"))
        report(checked, SEVERITY_WARNING, check,
               "It is held small with deflate-on-oom off, so a fast burst can get a process "
               "killed. A Linux guest is safer and smaller with it on.");
    else if (text_is(checked->status, "reclaim", "trim"))
        report(checked, SEVERITY_NOTE, check,
               "It is trimmed: its cold memory goes back to the host, and it keeps its full size. "
               "That needs no change. To have it held at the size that it needs, turn on "
               "deflate-on-oom.");
    else
        report(checked, SEVERITY_NOTE, check,
               "It gives up memory only when the host is short. A Linux guest is safer then with "
               "deflate-on-oom on.");
    add_remedy(checked, &add_deflate_on_oom);
}

static void report_virtio_mem(const struct checked_vm *checked)
{
    bool is_held = text_is(checked->status, "reclaim", "always");
    add_finding(checked->findings, is_held ? SEVERITY_WARNING : SEVERITY_NOTE, "virtio-mem",
                checked->handle,
                "It is sized through virtio-mem, which can take up to %s from it. %s",
                size_of(checked->facts, "pluggable_bytes").text,
                is_held ? "It is held small, and deflate-on-oom does not cover unplugged memory, "
                          "so a fast burst can get a process killed."
                        : "That needs no change.");
    int64_t base_bytes =
        bytes_of(checked->facts, "configured_bytes") - bytes_of(checked->facts, "pluggable_bytes");
    if (bytes_of(checked->facts, "least_bytes") > base_bytes) {
        report(checked, SEVERITY_NOTE, "virtio-mem-kept",
               "The guest did not unplug all that it was asked to. That does no harm.");
        add_advice(checked->findings, "To let Linux unplug more, add to its kernel command line:");
        add_change(checked->findings, "memhp_default_state=online_movable");
    }
}

static void check_balloon_features(const struct checked_vm *checked)
{
    bool is_held = text_is(checked->status, "reclaim", "always");
    if (bytes_of(checked->facts, "pluggable_bytes") > 0) {
        report_virtio_mem(checked);
    } else if (text_is(checked->facts, "system", "windows")) {
        report(checked, is_held ? SEVERITY_WARNING : SEVERITY_NOTE, "windows",
               is_held ? "It is held small, and Windows has no deflate-on-oom, so a fast burst can "
                         "exhaust its memory."
                       : "Windows has no deflate-on-oom and undoes a trim, so it gives up memory "
                         "only when the host is short.");
    } else if (flag_of(checked->facts, "several_numa_nodes")) {
        report(checked, SEVERITY_NOTE, "numa-nodes",
               "A balloon can drain one of its NUMA nodes, so it is never trimmed, and is shrunk "
               "only as a last resort.");
    } else if (!flag_of(checked->facts, "deflate_on_oom_offered")) {
        report_no_deflate_on_oom(checked);
    } else if (!flag_of(checked->facts, "deflate_on_oom") &&
               bytes_of(checked->status, "need_bytes") != UNKNOWN &&
               text_is(checked->status, "reclaim", "pressure")) {
        report(checked, SEVERITY_NOTE, "deflate-on-oom-unused",
               "Its driver is not known to use deflate-on-oom (only Linux's does), so it gives up "
               "memory only when the host is short.");
        add_advice(checked->findings, "To keep it small at all times, set in its [vm] section:");
        add_change(checked->findings, "reclaim = always");
    }
    if (text_is(checked->facts, "system", "linux") && !is_held &&
        !flag_of(checked->facts, "pinned") && !setup_has(checked, "offers_free_page_reporting")) {
        report(checked, SEVERITY_NOTE, "no-free-page-reporting",
               "Memory that it frees stays on the host until aerostat takes it. With free page "
               "reporting, Linux 5.7 and later hand it back within seconds.");
        add_remedy(checked, &add_reporting);
    }
}

static void check_cpu_clock(const struct checked_vm *checked)
{
    if (!flag_of(checked->facts, "cpu_clock_readable")) {
        report(checked, SEVERITY_WARNING, "no-cpu-clock",
               "Its CPU clock cannot be read, so it is polled, and bursts are seen late.");
        add_advice(checked->findings,
                   "Run aerostatd on the VM's own host and in its PID namespace, with no proxy "
                   "before the socket. In a container, that takes:");
        add_change(checked->findings, "--pid=host");
    }
}

static void check_vm(const struct checked_vm *checked)
{
    enum obstacle obstacle = obstacle_of(checked->facts);
    if (state_is(checked->status, STATE_HANDS_OFF)) {
        report(checked, SEVERITY_NOTE, text_of(checked->status, "state"),
               text_of(checked->status, "detail"));
    } else if (obstacle != OBSTACLE_NONE && obstacle != OBSTACLE_FIXED_MEMORY) {
        check_obstacle(checked, obstacle);
    } else {
        check_state(checked);
        if (!lacks_statistics(checked->status)) {
            check_proxmox_floor(checked, obstacle);
            check_balloon_features(checked);
        }
        check_cpu_clock(checked);
    }
}

void check_vms(json_t *findings, const json_t *vms, const struct daemon_settings *settings)
{
    bool has_uri = settings && settings->libvirt && strcmp(settings->libvirt, "auto") != 0;
    g_autofree char *uri = printable_text(has_uri ? settings->libvirt : "qemu:///system");
    for (size_t i = 0; i < json_array_size(vms); i++) {
        const json_t *vm = json_array_get(vms, i);
        check_vm(&(struct checked_vm){findings, vm, json_object_get(vm, "facts"), vm_handle(vms, i),
                                      uri});
    }
}
