/* aerostat: picks the subcommand. */
#include "cli/commands.h"

#include <glib.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>

static const struct command {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary;
} commands[] = {
    {"status", command_status, "Show the host's budget and each VM's size"},
    {"top", command_top, "The same, live"},
    {"explain", command_explain, "Say why a VM has its size"},
    {"pause", command_pause, "Stop shrinking one VM, or all"},
    {"resume", command_resume, "Undo pause or release"},
    {"release", command_release, "Give one VM, or all, its memory back until resume"},
    {"doctor", command_doctor, "Check the host and its VMs, and say what to change"},
    {"report", command_report, "Show savings, harm and a recommended size for each VM"},
    {"fits", command_fits, "Say how many more VMs of a size fit"},
    {"replay", command_replay, "Run the controller over recorded memory use"},
    {"fit", command_fit, "Fit a regression or a classifier to a table"},
};

static void print_usage(FILE *out)
{
    fputs("Usage: aerostat COMMAND [OPTION...]\n\n"
          "Watch and steer aerostatd, which sizes VMs' memory through their balloons.\n\n",
          out);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        fprintf(out, "  %-9s%s\n", commands[i].name, commands[i].summary);
    fputs("\n`aerostat COMMAND --help` lists a command's options; `aerostat --version` prints the\n"
          "version. Exit codes: 0 done, 1 a problem, 2 wrong usage, 3 no daemon.\n",
          out);
}

static int dispatch(int argc, char **argv)
{
    const char *word = argc > 1 ? argv[1] : "";
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        if (strcmp(word, commands[i].name) == 0)
            return commands[i].run(argc - 1, argv + 1);

    if (strcmp(word, "--version") == 0) {
        puts("aerostat " AEROSTAT_VERSION);
        return EXIT_OK;
    }
    if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0) {
        print_usage(stdout);
        return EXIT_OK;
    }
    if (*word) {
        g_autofree char *shown = g_strescape(word, nullptr);
        fprintf(stderr, "aerostat: unknown command \"%s\"\n\n", shown);
    }
    print_usage(stderr);
    return EXIT_USAGE;
}

int main(int argc, char **argv)
{
    setlocale(LC_CTYPE, ""); /* Not LC_NUMERIC: numbers read and print the same everywhere. */
    int code = dispatch(argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        perror("aerostat: cannot write the output");
        return EXIT_PROBLEM;
    }
    return code;
}
