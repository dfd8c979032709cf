/* aerostat pause, resume and release: one request, with three words. */
#include "cli/commands.h"
#include "cli/operator/client.h"
#include "cli/operator/fields.h"

static void print_outcome(const json_t *reply)
{
    const char *outcome = "resumed";
    if (text_is(reply, "hold", "paused"))
        outcome = "paused; no shrinking until `aerostat resume`";
    else if (text_is(reply, "hold", "released"))
        outcome = "released; back to the configured size until `aerostat resume`";
    const char *vm = text_of(reply, "vm");
    printf("%s: %s%s\n", *vm ? vm : "All VMs", outcome,
           flag_of(reply, "dry_run") ? " (dry run: no balloon moves)" : "");
    if (!*vm && text_is(reply, "hold", "none") && number_of(reply, "own_holds") > 0)
        printf("Still paused or released by name: %.0f. To end that too, run `aerostat resume` "
               "again.\n",
               number_of(reply, "own_holds"));
}

static int change_hold(const char *summary, int argc, char **argv)
{
    const char *command = argv[0];
    g_auto(command_options) options = {};
    const GOptionEntry release_options[] = {
        {"force", 0, 0, G_OPTION_ARG_NONE, &options.force,
         "Release even if that overruns the host or the budget", nullptr},
        G_OPTION_ENTRY_NULL,
    };
    const struct usage usage = {summary, MAY_TAKE_A_VM,
                                strcmp(command, "release") == 0 ? release_options : nullptr};
    if (!options_parse(&options, &usage, argc, argv))
        return EXIT_USAGE;
    return ask_and_print(&options, command, print_outcome);
}

int command_pause(int argc, char **argv)
{
    return change_hold(
        "Stop shrinking one VM, or all, until `aerostat resume`. A guest that needs\n"
        "memory still gets it. The pause outlasts a restart of the daemon.",
        argc, argv);
}

int command_resume(int argc, char **argv)
{
    return change_hold("Undo `aerostat pause` or `aerostat release`, for one VM or all.", argc,
                       argv);
}

int command_release(int argc, char **argv)
{
    return change_hold("Give one VM, or all, its configured size, and leave it there until\n"
                       "`aerostat resume`. The release outlasts a restart of the daemon.",
                       argc, argv);
}
