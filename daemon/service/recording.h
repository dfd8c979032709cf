/* Records each VM's need in record_dir, a row a tick. A worker does the writing, so a slow disk
 * costs rows and never delays a guest. */
#pragma once

#include "service/daemon.h"

struct recording;

/* Returns the recording that the daemon's settings ask for: `current`, a new one in its place, or
 * null. A directory that cannot be used is a trouble, and is tried again each tick. */
struct recording *recording_configure(struct recording *current, const struct daemon *daemon);
void recording_close(struct recording *recording); /* accepts null */

void recording_tick(struct recording *recording, const GPtrArray *vms);

uint64_t recording_dropped_rows(const struct recording *recording); /* accepts null */
