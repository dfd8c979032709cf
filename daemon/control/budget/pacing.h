/* A guest can fill its cache from disk faster than any balloon frees memory. So while balloons are
 * on their way, and only then, reads that would use up a pool's room first are slowed. */
#pragma once

#include "control/claim.h"

#include <stddef.h>

/* Sets a limit in the account of each of a pool's guests that calls for one. */
void pace_reads(const struct claim *const *claims, size_t count, int64_t room_bytes, double now_s);
