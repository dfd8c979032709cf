/* aerostatd: reads its options and its configuration, then runs the daemon. */
#include "service/config_copy.h"
#include "service/daemon.h"
#include "service/host_tuning.h"
#include "text/text.h"

#include <locale.h>
#include <sys/resource.h>

#define EXIT_USAGE 2

struct arguments {
    char *config_path;
    char **overrides;
    gboolean check;
    gboolean dry_run;
    gboolean give_back;
    gboolean for_good;
    gboolean survey;
    gboolean version;
    gboolean help;
};

static void print_help(GOptionContext *context)
{
    g_autofree char *help = g_option_context_get_help(context, TRUE, nullptr);
    fputs(help, stdout);
    config_print_help(stdout);
}

static bool parse_arguments(struct arguments *out, int argc, char **argv)
{
    const GOptionEntry entries[] = {
        {"config", 'c', 0, G_OPTION_ARG_FILENAME, &out->config_path,
         "Read FILE and FILE.d/*.conf, not " DEFAULT_CONFIG_PATH, "FILE"},
        {"set", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &out->overrides,
         "Set a [daemon] or [defaults] key", "KEY=VALUE"},
        {"check", 0, 0, G_OPTION_ARG_NONE, &out->check,
         "Check the configuration, print it and exit", nullptr},
        {"dry-run", 0, 0, G_OPTION_ARG_NONE, &out->dry_run, "Decide and log, but move no balloon",
         nullptr},
        {"give-back", 0, 0, G_OPTION_ARG_NONE, &out->give_back,
         "Return the memory that a crashed daemon took, and exit", nullptr},
        {"for-good", 0, 0, G_OPTION_ARG_NONE, &out->for_good,
         "With --give-back: no daemon will follow, so ignore the budget", nullptr},
        {"survey", 0, 0, G_OPTION_ARG_NONE, &out->survey,
         "Look at each VM once, print the status as JSON and exit", nullptr},
        {"version", 0, 0, G_OPTION_ARG_NONE, &out->version, "Print the version", nullptr},
        {"help", 'h', 0, G_OPTION_ARG_NONE, &out->help, "Print this help", nullptr},
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(GOptionContext) context = g_option_context_new(nullptr);
    g_option_context_set_summary(context, "Size each VM's memory through its balloon driver.");
    g_option_context_set_help_enabled(context, FALSE);
    g_option_context_add_main_entries(context, entries, nullptr);

    g_autoptr(GError) error = nullptr;
    if (g_option_context_parse(context, &argc, &argv, &error) && argc > 1)
        g_set_error(&error, G_OPTION_ERROR, G_OPTION_ERROR_FAILED, "Unexpected argument %s",
                    argv[1]);
    if (!error && out->for_good && !out->give_back)
        g_set_error(&error, G_OPTION_ERROR, G_OPTION_ERROR_FAILED, "--for-good needs --give-back");
    if (error) {
        g_autofree char *shown = printable_text(error->message);
        fprintf(stderr, "aerostatd: %s; see aerostatd --help\n", shown);
    } else if (out->help) {
        print_help(context);
    }
    return !error;
}

/* Each VM takes a descriptor, and the usual soft limit is 1,024. */
static void allow_all_descriptors(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

/* As ExecStopPost=, systemd says how the daemon ended. It is not started again after a clean stop,
 * or after the exit status of a failed start. */
static bool has_service_ended(void)
{
    return g_strcmp0(g_getenv("SERVICE_RESULT"), "success") == 0 ||
           g_strcmp0(g_getenv("EXIT_STATUS"), "1") == 0;
}

/* A restart keeps sizes, but the new settings may no longer reach the VMs that are small. */
static void give_back_dropped_vms(const struct config *config, struct event_base *loop,
                                  struct journal *journal)
{
    static const struct daemon_options options = {.job = JOB_GIVE_BACK,
                                                  .departure = DEPARTURE_FOR_GOOD};
    struct config *before = config_copy_load();
    if (before && config_drops_vms(before, config))
        daemon_run(&options, before, loop, journal);
    else
        config_free(before);
}

static int run(const struct arguments *arguments, struct event_base *loop, struct journal *journal)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    if (arguments->overrides)
        g_strv_builder_addv(builder, (const char **)arguments->overrides);
    if (arguments->dry_run)
        g_strv_builder_add(builder, "dry_run=yes");
    g_auto(GStrv) overrides = g_strv_builder_end(builder);

    g_autoptr(GError) error = nullptr;
    struct config *config =
        arguments->give_back && !arguments->dry_run ? config_copy_load() : nullptr;
    if (!config)
        config = config_load(arguments->config_path, overrides, &error);
    if (!config) {
        journal_log(journal, MESSAGE_CANNOT_START, nullptr, "%s", error->message);
        return EXIT_FAILURE;
    }
    if (arguments->check) {
        config_dump(config, stdout);
        config_free(config);
        return EXIT_SUCCESS;
    }

    struct daemon_options options = {.departure = DEPARTURE_FOR_GOOD,
                                     .config_path = arguments->config_path,
                                     .overrides = overrides};
    if (arguments->survey) {
        options.job = JOB_SURVEY;
        journal_mute(journal);
    } else if (arguments->give_back) {
        options.job = JOB_GIVE_BACK;
        options.skips_restart = !arguments->for_good;
        if (!arguments->for_good && !has_service_ended())
            options.departure = DEPARTURE_CRASH;
        host_tuning_undo(journal);
    } else {
        give_back_dropped_vms(config, loop, journal);
    }
    return daemon_run(&options, config, loop, journal);
}

static int run_with_loop(const struct arguments *arguments)
{
    daemon_block_signals();
    allow_all_descriptors();
    struct event_base *loop = event_base_new();
    if (!loop) {
        perror("aerostatd: cannot make an event loop");
        return EXIT_FAILURE;
    }
    struct journal *journal = journal_open(loop);
    int code = run(arguments, loop, journal);
    journal_close(journal);
    event_base_free(loop);
    return code;
}

int main(int argc, char **argv)
{
    setlocale(LC_CTYPE, "");
    setenv("LIBVIRT_AUTOSTART", "0", false); /* or each retry would start a session's libvirtd */
    struct arguments arguments = {};
    int code = EXIT_SUCCESS;
    if (!parse_arguments(&arguments, argc, argv))
        code = EXIT_USAGE;
    else if (arguments.version)
        puts("aerostatd " AEROSTAT_VERSION);
    else if (!arguments.help)
        code = run_with_loop(&arguments);
    g_free(arguments.config_path);
    g_strfreev(arguments.overrides);
    return code;
}
