/* Files that a command writes at the user's request. "-" is standard output. */
#pragma once

#include <glib.h>
#include <stdio.h>

/* The files that must not be overwritten, by whatever name they are reached. */
GHashTable *protected_files_new(void);
void protect_file(GHashTable *protected_files, const char *path);

/* Refuses a protected file, and protects the one that it opens. */
FILE *output_open(const char *path, GHashTable *protected_files, GError **error);

/* Fails if any write did. */
bool output_close(FILE *out, const char *path, GError **error);
