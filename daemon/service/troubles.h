/* What the daemon cannot use right now, such as a socket or a directory. */
#pragma once

#include "service/journal.h"

struct troubles {
    struct journal *journal;
    GHashTable *problems; /* subject -> problem, both printable */
};

struct troubles *troubles_new(struct journal *journal);
void troubles_free(struct troubles *troubles);

/* Logs when a problem starts, changes or ends (null). Both texts may be untrusted. */
void troubles_set(struct troubles *troubles, const char *subject, const char *problem);

/* Drops them all without a word. */
void troubles_forget(struct troubles *troubles);
