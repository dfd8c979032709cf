/* A VM's recording is a run of numbered files: STEM.000001.rec.csv, STEM.000002.rec.csv, ... */
#pragma once

#include <stdint.h>

/* Each returns a string for g_free(). */

/* A harmless file name that no other VM's name leads to. */
char *recording_stem(const char *untrusted_vm_name);

char *recording_file_name(const char *stem, uint64_t number);

/* All that precedes the number, any directory included. Null if `path` is not a recording's. */
char *recording_split_path(const char *path, uint64_t *ret_number);
