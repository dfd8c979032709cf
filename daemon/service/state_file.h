/* The state on disk: read once, replaced atomically, and never written over when it is not ours. */
#pragma once

#include "service/state_format.h"

struct state_file;

/* Reference-counted, as a write that hangs outlives its state. */
struct state_file *state_file_new(const char *directory);
struct state_file *state_file_ref(struct state_file *file);
void state_file_unref(struct state_file *file);

/* These return a printable sentence (g_free) on a problem, and else null. */
char *state_file_load(struct state_file *file, bool read_only, struct state_snapshot *snapshot);
char *state_file_save(struct state_file *file, const struct state_snapshot *snapshot);

/* An empty file beside it. Each returns whether it was made, or was there. */
bool state_file_mark_restart(const struct state_file *file);
bool state_file_take_restart_mark(const struct state_file *file);
