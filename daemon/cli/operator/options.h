/* The command line that the operator's subcommands share. */
#pragma once

#include <glib.h>

enum vm_argument {
    TAKES_NO_VM,
    TAKES_A_VM,
    MAY_TAKE_A_VM,
    TAKES_A_SIZE, /* in place of the VM */
};

struct usage {
    const char *summary;
    enum vm_argument vm_argument;
    const GOptionEntry *own_options; /* may be null */
};

struct options {
    char *socket_path; /* from --socket or the environment; else null */
    char *config_path;
    char **overrides;
    gboolean json;
    gboolean force; /* of `release` */
    char *vm;
};

void options_clear(struct options *options);
typedef struct options command_options;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(command_options, options_clear)

/* Says what is wrong before it returns false. --help exits. */
bool options_parse(struct options *options, const struct usage *usage, int argc, char **argv);
