#include "cli/operator/doctor/checks.h"

#include "cli/operator/fields.h"

static void check_daemon(json_t *findings, const json_t *daemon)
{
    if (flag_of(daemon, "reload_failed")) {
        add_finding(findings, SEVERITY_ERROR, "reload-failed", "daemon",
                    "The last reload was refused, so the old settings are still in force.");
        add_advice(findings, "Correct the configuration, then:");
        add_change(findings, "aerostatd --check && systemctl reload aerostat");
    }
    if (!text_is(daemon, "hold", "none")) {
        add_finding(findings, SEVERITY_NOTE, "hold", "daemon", "VMs are %s, new ones too.",
                    text_of(daemon, "hold"));
        add_change(findings, "aerostat resume");
    }
}

/* Incus names a VM's folder PROJECT_NAME, or NAME in the default project. */
static void report_incus_vm(json_t *findings, const char *folder)
{
    const char *separator = strrchr(folder, '_');
    g_autofree char *project =
        separator ? g_strndup(folder, (size_t)(separator - folder)) : g_strdup("default");
    g_autofree char *setting =
        g_strdup_printf("raw.qemu=-qmp unix:/run/incus/%s/aerostat.qmp,server=on,wait=off", folder);
    g_autofree char *project_word = shell_word(project);
    g_autofree char *name_word = shell_word(separator ? separator + 1 : folder);
    g_autofree char *setting_word = shell_word(setting);
    add_finding(findings, SEVERITY_WARNING, "no-monitor", folder,
                "Incus keeps its monitor to itself, so the VM needs a second one for aerostat.");
    add_advice(findings, "Stop the VM and run this. It replaces raw.qemu, so add any that it has:");
    add_change(findings, "incus config set --project %s %s %s", project_word, name_word,
               setting_word);
    add_advice(findings, "Then start it again.");
}

static void check_troubles(json_t *findings, const json_t *troubles)
{
    for (size_t i = 0; i < json_array_size(troubles); i++) {
        const json_t *trouble = json_array_get(troubles, i);
        const char *subject = text_of(trouble, "subject");
        if (g_str_has_prefix(subject, "incus:"))
            report_incus_vm(findings, strchr(subject, ':') + 1);
        else
            add_finding(findings, SEVERITY_ERROR, "trouble", subject, "%s",
                        text_of(trouble, "problem"));
    }
}

static void suggest_budget(json_t *findings, const char *advice, int64_t least_bytes)
{
    add_advice(findings, "%s", advice);
    add_change(findings, "budget = %" G_GINT64_FORMAT "M", (least_bytes + MIB - 1) / MIB);
}

static void check_budget(json_t *findings, const json_t *host, const json_t *totals)
{
    int64_t budget_bytes = bytes_of(host, "budget_bytes");
    int64_t floors_bytes = bytes_of(totals, "floor_bytes");
    int64_t usable_bytes = bytes_of(host, "total_bytes") - bytes_of(host, "reserve_bytes");
    if (budget_bytes != UNKNOWN && floors_bytes > budget_bytes) {
        add_finding(findings, SEVERITY_ERROR, "floors-exceed-budget", "host",
                    "The VMs' floors add up to %s, so the budget of %s cannot be kept.",
                    size_text(floors_bytes).text, size_text(budget_bytes).text);
        suggest_budget(findings, "Lower some floors, or set in [daemon] at least:", floors_bytes);
    } else if (flag_of(host, "needs_exceed_capacity")) {
        add_finding(findings, SEVERITY_ERROR, "needs-exceed-capacity", "host",
                    "The VMs need %s and some headroom, but there is only %s for them.",
                    size_of(totals, "need_bytes").text, size_of(host, "capacity_bytes").text);
        add_advice(findings, "Stop or migrate a VM, or raise the budget if the host has room.");
    } else if (flag_of(host, "shortage")) {
        add_finding(findings, SEVERITY_NOTE, "shortage", "host",
                    "The host is short of memory, so VMs give up their surplus.");
    }
    if (usable_bytes > 0 && budget_bytes > bytes_of(host, "total_bytes")) {
        add_finding(findings, SEVERITY_WARNING, "budget-exceeds-host", "host",
                    "The budget of %s is more than the host's %s, so it does not protect the host.",
                    size_text(budget_bytes).text, size_of(host, "total_bytes").text);
        suggest_budget(findings, "In [daemon], set budget = auto, or at most:", usable_bytes);
    }
}

static void check_kernel(json_t *findings, const json_t *host)
{
    if (bytes_of(host, "available_bytes") == UNKNOWN) {
        add_finding(findings, SEVERITY_ERROR, "host-unreadable", "host",
                    "The daemon cannot read /proc/meminfo, so it cannot see a shortage.");
        add_advice(findings, "Run `systemctl edit aerostat`, and under [Service] set:");
        add_change(findings, "ProcSubset=all");
    }
    g_autofree char *pressure = nullptr;
    if (!g_file_get_contents("/proc/pressure/memory", &pressure, nullptr, nullptr)) {
        add_finding(findings, SEVERITY_NOTE, "no-psi", "host",
                    "The kernel does not report memory pressure, so a shortage is judged by "
                    "available memory alone.");
        add_advice(findings, "If it was built with CONFIG_PSI, add to its command line:");
        add_change(findings, "psi=1");
    }
}

/* Null if the kernel has no transparent huge pages. */
static char *huge_page_setting(const char *name)
{
    const char *root = g_getenv("AEROSTAT_HOST_ROOT");
    g_autofree char *path =
        g_strconcat(root ? root : "", "/sys/kernel/mm/transparent_hugepage/", name, nullptr);
    char *text = nullptr;
    return g_file_get_contents(path, &text, nullptr, nullptr) ? g_strstrip(text) : nullptr;
}

static void check_huge_pages(json_t *findings)
{
    g_autofree char *enabled = huge_page_setting("enabled");
    g_autofree char *most_holes = huge_page_setting("khugepaged/max_ptes_none");
    if (!enabled || !most_holes || strstr(enabled, "[never]") || g_str_equal(most_holes, "0"))
        return;
    add_finding(findings, SEVERITY_NOTE, "huge-pages-refill", "host",
                "Transparent huge pages will slowly refill the memory that guests give up.");
    add_advice(findings, "The service prevents that while it runs, unless tune_host = no, it is a "
                         "dry run, or it is in a container. To do it yourself:");
    add_change(findings, "echo 0 > /sys/kernel/mm/transparent_hugepage/khugepaged/max_ptes_none");
}

static void report_no_vms(json_t *findings, const struct daemon_settings *settings)
{
    static const char *const modes[] = {
        [SWITCH_AUTO] = "auto", [SWITCH_ON] = "on", [SWITCH_OFF] = "off"};
    g_autofree char *qmp = printable_text(settings->qmp ? settings->qmp : "none");
    g_autofree char *libvirt = printable_text(settings->libvirt ? settings->libvirt : "off");
    add_finding(findings, SEVERITY_WARNING, "no-vms", "host",
                "No running VM was found with libvirt = %s, proxmox = %s and qmp = %s.", libvirt,
                modes[settings->proxmox], qmp);
    add_advice(findings, "For plain QEMU, give each VM a socket for aerostat alone:");
    add_change(findings, "-qmp unix:/run/qemu/NAME.qmp,server=on,wait=off");
    add_advice(findings, "and set in [daemon]:");
    add_change(findings, "qmp = /run/qemu/*.qmp");
}

void check_host(json_t *findings, const json_t *status, const struct daemon_settings *settings)
{
    const json_t *host = json_object_get(status, "host");
    check_daemon(findings, json_object_get(status, "daemon"));
    check_troubles(findings, json_object_get(status, "troubles"));
    check_budget(findings, host, json_object_get(status, "totals"));
    check_kernel(findings, host);
    check_huge_pages(findings);
    if (settings && json_array_size(json_object_get(status, "vms")) == 0)
        report_no_vms(findings, settings);
}
