#include "cli/operator/doctor/checks.h"

#include "cli/operator/fields.h"

/* One change to a VM's definition, in each hypervisor's terms. */
struct remedy {
    const char *verb; /* "set" or "remove" */
    const char *xml;
    const char *qemu;
    const char *qm_options;
};

struct patient {
    json_t *findings;
    const json_t *vm;
    const json_t *facts;
    const char *handle;
    const char *libvirt_uri;
};

static void report(const struct patient *patient, enum severity severity, const char *check,
                   const char *problem)
{
    add_finding(patient->findings, severity, check, patient->handle, "%s", problem);
}

static void add_qm_command(const struct patient *patient, const char *verb, const char *options)
{
    g_autofree char *id = shell_word(text_of(patient->vm, "id"));
    add_change(patient->findings, "qm %s %s%s%s", verb, id, *options ? " " : "", options);
}

static void add_virsh_edit(const struct patient *patient)
{
    /* virsh does not know our escapes, so a name that needed them gives way to the UUID. */
    const char *name = text_of(patient->vm, "name");
    const char *uuid = strchr(text_of(patient->vm, "key"), ':');
    g_autofree char *domain =
        shell_word(strcmp(name, patient->handle) == 0 || !uuid ? patient->handle : uuid + 1);
    g_autofree char *uri = shell_word(patient->libvirt_uri);
    add_change(patient->findings, "virsh -c %s edit %s", uri, domain);
}

static void prescribe(const struct patient *patient, struct remedy remedy)
{
    json_t *findings = patient->findings;
    if (text_is(patient->vm, "backend", "libvirt")) {
        add_virsh_edit(patient);
        add_advice(findings, "There, %s:", remedy.verb);
        add_change(findings, "%s", remedy.xml);
    } else if (text_is(patient->vm, "backend", "proxmox")) {
        if (g_str_has_prefix(remedy.qm_options, "--args"))
            add_advice(findings, "This replaces the VM's args, so add any that it has:");
        add_qm_command(patient, "set", remedy.qm_options);
    } else {
        add_advice(findings, "On QEMU's command line, %s:", remedy.verb);
        add_change(findings, "%s", remedy.qemu);
    }
    add_advice(findings, "Then shut the VM down and start it again.");
}

static void prescribe_balloon(const struct patient *patient, const char *qm_options)
{
    prescribe(patient, (struct remedy){"set", "<memballoon model='virtio' autodeflate='on'/>",
                                       "-device virtio-balloon-pci,deflate-on-oom=on", qm_options});
}

static char *qm_minimum_options(const json_t *vm)
{
    /* Proxmox boots a VM at its minimum, so half is safer than our own floor. */
    return g_strdup_printf("--balloon %" G_GINT64_FORMAT, bytes_of(vm, "ceiling_bytes") / 2 / MIB);
}

static enum obstacle obstacle_of(const json_t *facts)
{
    for (enum obstacle obstacle = OBSTACLE_NO_BALLOON; obstacle <= OBSTACLE_CONFIG_LOCK; obstacle++)
        if (text_is(facts, "obstacle", obstacle_name(obstacle)))
            return obstacle;
    return OBSTACLE_NONE;
}

static void check_obstacle(const struct patient *patient, enum obstacle obstacle)
{
    bool by_choice = obstacle != OBSTACLE_NO_BALLOON && obstacle != OBSTACLE_PVESTATD;
    report(patient, by_choice ? SEVERITY_NOTE : SEVERITY_WARNING, obstacle_name(obstacle),
           text_of(patient->vm, "detail"));
    g_autofree char *minimum = qm_minimum_options(patient->vm);
    switch (obstacle) {
    case OBSTACLE_NO_BALLOON:
        prescribe_balloon(patient, minimum);
        break;
    case OBSTACLE_HUGEPAGES:
        prescribe(patient, (struct remedy){"remove", "<hugepages/>", "-mem-path, or hugetlb=on",
                                           "--delete hugepages"});
        break;
    case OBSTACLE_LOCKED_MEMORY:
        prescribe(patient, (struct remedy){"remove", "<locked/>", "-overcommit mem-lock=on",
                                           "--args '-overcommit mem-lock=off'"});
        break;
    case OBSTACLE_FIXED_MEMORY:
        /* Not as one command: with shares at 0, Proxmox squeezes it to a new minimum at once. */
        add_qm_command(patient, "set", minimum);
        add_qm_command(patient, "set", "--shares 0");
        break;
    case OBSTACLE_PVESTATD:
        add_qm_command(patient, "set", "--shares 0");
        break;
    case OBSTACLE_CONFIG_LOCK:
        add_advice(patient->findings, "Only if no backup, snapshot or migration is running:");
        add_qm_command(patient, "unlock", "");
        break;
    default: /* It will pass, or cannot be helped. */
        break;
    }
}

static void check_driver(const struct patient *patient)
{
    report(patient, SEVERITY_WARNING, text_of(patient->vm, "state"),
           text_of(patient->vm, "detail"));
    add_advice(patient->findings, "In a Linux guest:");
    add_change(patient->findings, "modprobe virtio_balloon");
    add_advice(patient->findings, "In a Windows guest, install virtio-win's Balloon driver, then:");
    add_change(patient->findings, "blnsvr.exe -i");
}

static void check_state(const struct patient *patient)
{
    const json_t *vm = patient->vm;
    const char *state = text_of(vm, "state");
    g_autofree char *word = shell_word(patient->handle);
    if (state_is(vm, STATE_NO_DRIVER) || state_is(vm, STATE_NO_STATISTICS)) {
        check_driver(patient);
    } else if (state_is(vm, STATE_HELD) || state_is(vm, STATE_RELEASED)) {
        report(patient, SEVERITY_NOTE, state, text_of(vm, "detail"));
        add_change(patient->findings, "aerostat resume %s", word);
    } else if (state_is(vm, STATE_DISTRESSED) || state_is(vm, STATE_BACKING_OFF)) {
        report(patient, SEVERITY_WARNING, state, text_of(vm, "detail"));
        add_advice(patient->findings, "If this recurs, raise its floor or min_headroom. See:");
        add_change(patient->findings, "aerostat explain %s", word);
    } else if (state_is(vm, STATE_YIELDING)) {
        report(patient, SEVERITY_WARNING, state, text_of(vm, "detail"));
        add_advice(patient->findings, "Stop the other program, or set in its [vm] section:");
        add_change(patient->findings, "reclaim = never");
    }
}

static void check_safety_nets(const struct patient *patient)
{
    if (!flag_of(patient->facts, "deflate_on_oom_offered")) {
        report(patient, SEVERITY_WARNING, "no-deflate-on-oom",
               text_is(patient->vm, "reclaim", "always")
                   ? "Its balloon has deflate-on-oom off, so it keeps a large reserve against "
                     "bursts. A Linux guest is safer and smaller with it on."
                   : "Its balloon has deflate-on-oom off, so it gives up memory only when the host "
                     "is short. A Linux guest is safer and smaller with it on.");
        prescribe_balloon(patient, "--args '-global virtio-balloon-device.deflate-on-oom=on'");
    } else if (!flag_of(patient->facts, "deflate_on_oom") &&
               bytes_of(patient->vm, "need_bytes") != UNKNOWN &&
               text_is(patient->vm, "reclaim", "pressure")) {
        report(patient, SEVERITY_NOTE, "deflate-on-oom-unused",
               "Its driver is not known to use deflate-on-oom (only Linux's does), so it gives up "
               "memory only when the host is short.");
        add_advice(patient->findings, "To keep it small at all times, set in its [vm] section:");
        add_change(patient->findings, "reclaim = always");
    }
    if (!flag_of(patient->facts, "cpu_clock_readable")) {
        report(patient, SEVERITY_WARNING, "no-cpu-clock",
               "Its CPU clock cannot be read, so it is polled, and bursts are seen late.");
        add_advice(patient->findings,
                   "Run aerostatd on the VM's own host and in its PID namespace, with no proxy "
                   "before the socket. In a container, that takes:");
        add_change(patient->findings, "--pid=host");
    }
}

static void check_vm(const struct patient *patient)
{
    enum obstacle obstacle = obstacle_of(patient->facts);
    if (state_is(patient->vm, STATE_HANDS_OFF)) {
        report(patient, SEVERITY_NOTE, text_of(patient->vm, "state"),
               text_of(patient->vm, "detail"));
    } else if (obstacle != OBSTACLE_NONE) {
        check_obstacle(patient, obstacle);
    } else {
        check_state(patient);
        check_safety_nets(patient);
    }
}

void check_vms(json_t *findings, const json_t *vms, const struct daemon_settings *settings)
{
    bool has_uri = settings && settings->libvirt && strcmp(settings->libvirt, "auto") != 0;
    g_autofree char *uri = printable_text(has_uri ? settings->libvirt : "qemu:///system");
    for (size_t i = 0; i < json_array_size(vms); i++) {
        const json_t *vm = json_array_get(vms, i);
        check_vm(
            &(struct patient){findings, vm, json_object_get(vm, "facts"), vm_handle(vms, i), uri});
    }
}
