#include "cli/operator/options.h"

#include "text/text.h"

#include <stdio.h>

void options_clear(struct options *options)
{
    g_free(options->socket_path);
    g_free(options->config_path);
    g_strfreev(options->overrides);
    g_free(options->vm);
}

static const char *check_arguments(enum vm_argument expected, char **arguments)
{
    guint count = arguments ? g_strv_length(arguments) : 0;
    if (expected == TAKES_NO_VM && count > 0)
        return "it takes no arguments";
    if (expected == TAKES_A_SIZE && count != 1)
        return "give one size, such as 4G";
    if (expected == TAKES_A_VM && count == 0)
        return "name a VM";
    return count > 1 ? "name one VM at a time" : nullptr;
}

bool options_parse(struct options *options, const struct usage *usage, int argc, char **argv)
{
    static const char *const shapes[] = {
        [TAKES_NO_VM] = "", [TAKES_A_VM] = "VM", [MAY_TAKE_A_VM] = "[VM]", [TAKES_A_SIZE] = "SIZE"};
    /* As file names, which GLib does not recode: a VM's name is the same bytes in any locale. */
    g_auto(GStrv) arguments = nullptr;
    const GOptionEntry shared[] = {
        {"json", 0, 0, G_OPTION_ARG_NONE, &options->json, "Print JSON, for scripts", nullptr},
        {"socket", 0, 0, G_OPTION_ARG_FILENAME, &options->socket_path,
         "The daemon's control socket", "PATH"},
        {"config", 0, 0, G_OPTION_ARG_FILENAME, &options->config_path,
         "The daemon's configuration file", "FILE"},
        {"set", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->overrides,
         "Override a setting of that file", "KEY=VALUE"},
        {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &arguments, nullptr, nullptr},
        G_OPTION_ENTRY_NULL,
    };
    g_autofree char *program = g_strconcat("aerostat ", argv[0], nullptr);
    g_set_prgname(program);
    g_autoptr(GOptionContext) context = g_option_context_new(shapes[usage->vm_argument]);
    g_option_context_set_summary(context, usage->summary);
    g_option_context_set_description(
        context, "The socket is --socket, else $AEROSTAT_SOCKET, else control_socket in the\n"
                 "configuration. Exit codes: 0 done, 1 a problem, 2 wrong usage, 3 no daemon.");
    if (usage->own_options)
        g_option_context_add_main_entries(context, usage->own_options, nullptr);
    g_option_context_add_main_entries(context, shared, nullptr);

    g_autoptr(GError) error = nullptr;
    const char *problem = g_option_context_parse(context, &argc, &argv, &error)
                              ? check_arguments(usage->vm_argument, arguments)
                              : error->message;
    if (problem) {
        g_autofree char *shown = printable_text(problem);
        fprintf(stderr, "%s: %s\nTry `%s --help`.\n", program, shown, program);
        return false;
    }
    options->vm = g_strdup(arguments ? arguments[0] : nullptr);
    const char *inherited = g_getenv("AEROSTAT_SOCKET");
    if (!options->socket_path && inherited && *inherited)
        options->socket_path = g_strdup(inherited);
    return true;
}
