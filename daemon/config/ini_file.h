/* Reads one INI file with inih, and keeps from it the lines that it would silently misread. */
#pragma once

#include <glib.h>

#define LARGEST_INI_FILE_BYTES ((size_t)4 * 1024 * 1024)

/* A callback that refuses its line sets `error`; the reader adds the file and the line. */
struct ini_visitor {
    bool (*heading)(void *context, char *heading, GError **error);
    bool (*entry)(void *context, const char *key, const char *value, const char *origin,
                  GError **error);
    void *context;
};

bool read_ini_file(const char *path, const struct ini_visitor *visitor, GError **error);

/* Whether `text`, written as a value or in a heading, would be read back the same. */
bool fits_in_file(const char *text);
