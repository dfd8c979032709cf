/* The host memory that our shrinks of one VM have freed, and that is still free.
 *
 * RSS also falls through KSM, swap and free page reporting. So only a fall of unshared RSS counts,
 * only while the balloon inflates on our order, and by no more than it inflates. */
#pragma once

#include "control/observation.h"

/* The part that outlasts a restart. */
struct saved_memory {
    int64_t bytes;
    /* RSS above this is memory regained. It stays up when the guest reports pages free again, as
     * that would have happened without us. */
    int64_t regain_level_bytes;
};

struct savings {
    struct saved_memory saved;
    int64_t target_bytes;  /* of the shrink under way; else UNKNOWN */
    int64_t actual_bytes;  /* These three are the last seen, or UNKNOWN. */
    int64_t private_bytes; /* RSS less KSM's pages */
    int64_t evicted_bytes;
    int64_t uncredited_inflation_bytes;
    int64_t uncredited_eviction_bytes;
    bool has_inflated; /* since RSS was last read */
};

void savings_init(struct savings *savings, const struct saved_memory *saved);
void savings_note_order(struct savings *savings, int64_t from_bytes, int64_t target_bytes);

/* `evicted_bytes` is the controller's count, with this sample taken in. A guest that reports its
 * free pages would have returned them itself, so there only evicted cache counts. */
void savings_observe(struct savings *savings, const struct sample *sample, int64_t evicted_bytes,
                     bool has_free_page_reporting);

/* UNKNOWN until RSS has been read. */
int64_t savings_bytes(const struct savings *savings);
