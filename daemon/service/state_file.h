/* The state on disk: read once, replaced atomically, and never written over when it is not ours. */
#pragma once

#include "service/state_format.h"

struct state_file {
    char *directory;
    char *path;
    enum state_verdict verdict; /* on what is at `path` */
};

void state_file_init(struct state_file *file, const char *directory);
void state_file_clear(struct state_file *file);

/* These return a printable sentence (g_free) on a problem, and else NULL. */
char *state_file_load(struct state_file *file, bool read_only, struct state_snapshot *snapshot);
char *state_file_save(struct state_file *file, const struct state_snapshot *snapshot);
