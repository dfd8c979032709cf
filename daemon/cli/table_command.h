/* What the commands that read tables share: options and error messages. */
#pragma once

#include "trace/table.h"

/* As a file name, an argument's bytes arrive unchanged in any locale. */
#define OPTION_TEXT G_OPTION_ARG_FILENAME
#define OPTION_TEXTS G_OPTION_ARG_FILENAME_ARRAY

struct table_command {
    const char *name;
    const char *summary;     /* above the options in --help */
    const char *description; /* below them */
    const GOptionEntry *entries;
};

/* Also takes --decimal and --date-order, which fill in `style`. Exits after --help. */
bool table_parse_command(const struct table_command *command, char **argv,
                         struct table_style *style, GError **error);

/* After table_parse_command(), whose command's name it uses. */
void command_complain(const GError *error, bool point_to_help);
