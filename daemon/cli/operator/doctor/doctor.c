/* aerostat doctor */
#include "cli/commands.h"
#include "cli/operator/client.h"
#include "cli/operator/doctor/checks.h"
#include "cli/operator/doctor/survey.h"
#include "cli/operator/fields.h"

static struct config *check_configuration(json_t *findings, const struct options *options)
{
    g_autoptr(GError) error = nullptr;
    struct config *config = config_load(options->config_path, options->overrides, &error);
    if (!config) {
        add_finding(findings, SEVERITY_ERROR, "configuration", "configuration", "%s",
                    error->message);
        add_advice(findings, "The daemon will not start or reload until this is corrected.");
    }
    return config;
}

static void report_dry_run(json_t *findings)
{
    add_finding(findings, SEVERITY_NOTE, "dry-run", "daemon", "It is a dry run: no balloon moves.");
    add_advice(findings, "To let it act, start it without --dry-run, and set in [daemon]:");
    add_change(findings, "dry_run = no");
}

/* From the daemon if it runs, else from a survey. Null if neither can be had. */
static json_t *obtain_status(json_t *findings, struct options *options, bool may_survey)
{
    if (!find_socket(options, nullptr))
        return nullptr; /* The configuration is bad, and has been reported. */
    g_autoptr(GError) error = nullptr;
    json_t *status = ask_daemon(options->socket_path, "status", nullptr, PATIENCE_S, &error);
    if (flag_of(json_object_get(status, "daemon"), "dry_run"))
        report_dry_run(findings);
    if (g_error_matches(error, CLIENT_ERROR, CLIENT_DAEMON_ABSENT)) {
        g_clear_error(&error);
        add_finding(findings, SEVERITY_NOTE, "not-running", "daemon", "aerostatd is not running.");
        add_change(findings, "systemctl enable --now aerostat");
        status = may_survey ? run_survey(options, &error) : nullptr;
    }
    if (error)
        add_finding(findings, SEVERITY_ERROR, "no-status", "daemon",
                    "The host and its VMs were not checked: %s", error->message);
    return status;
}

static void print_tally(const json_t *findings, const json_t *status)
{
    size_t vm_count = json_array_size(json_object_get(status, "vms"));
    if (status)
        printf("Checked the configuration, the host and %zu VM%s. ", vm_count,
               vm_count == 1 ? "" : "s");
    if (json_array_size(findings) == 0)
        puts("All is well.");
    else
        printf("Errors %zu, warnings %zu, notes %zu.\n", count_findings(findings, SEVERITY_ERROR),
               count_findings(findings, SEVERITY_WARNING), count_findings(findings, SEVERITY_NOTE));
}

int command_doctor(int argc, char **argv)
{
    const struct usage usage = {
        "Check the configuration, the host and each VM, and print the change that fixes\n"
        "each finding. It changes nothing, and works with the daemon stopped.\n"
        "An error or a warning gives exit code 1; a note does not.",
        TAKES_NO_VM, nullptr};
    g_auto(command_options) options = {};
    if (!options_parse(&options, &usage, argc, argv))
        return EXIT_USAGE;

    json_auto_t *findings = json_array();
    struct config *config = check_configuration(findings, &options);
    json_auto_t *status = obtain_status(findings, &options, config != nullptr);
    const json_t *vms = json_object_get(status, "vms");
    if (status) {
        const struct daemon_settings *settings = config ? config_daemon(config) : nullptr;
        check_host(findings, status, settings);
        check_vms(findings, vms, settings);
    }
    g_clear_pointer(&config, config_free);

    bool healthy = count_findings(findings, SEVERITY_NOTE) == json_array_size(findings);
    if (options.json) {
        json_auto_t *report = json_pack("{sb si sO}", "healthy", healthy, "vms_checked",
                                        (int)json_array_size(vms), "findings", findings);
        json_dumpf(report, stdout, JSON_COMPACT);
        putchar('\n');
    } else {
        print_findings(findings);
        print_tally(findings, status);
    }
    return healthy ? EXIT_OK : EXIT_PROBLEM;
}
