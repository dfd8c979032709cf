/* Turns the command's arguments into traces to read: the files of one recording go together. */
#pragma once

#include <glib.h>

struct source {
    char *name;       /* for the report: the path, or a recording's VM */
    char *vm_name;    /* for settings and output files, unless the file itself names its VM */
    GPtrArray *paths; /* oldest first, ended by null */
};

/* Of struct source, in the order given. A directory stands for its .csv and .json files. */
GPtrArray *sources_find(char *const *arguments, GError **error);
