/* Files that a command writes at the user's request. "-" is standard output. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

/* Refuses a path that leads, by any name, to one of the NULL-terminated `inputs`. */
FILE *output_open(const char *path, const char *const *inputs, GError **error);

/* Fails if any write did. */
bool output_close(FILE *out, const char *path, GError **error);
