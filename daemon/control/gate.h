/* The one gate that every target passes, whichever adviser, budget or command proposed it. */
#pragma once

#include "control/advisers/adviser.h"

enum proposal_kind {
    PROPOSE_GROWTH,   /* within its bounds; never a shrink */
    PROPOSE_RESTORE,  /* likewise, but past a ceiling too, and sent even if it seems unchanged */
    PROPOSE_ROUTINE,  /* A shrink goes slowly. */
    PROPOSE_PROBE,    /* It goes through free pages at once, and then in steps of any size. */
    PROPOSE_SHORTAGE, /* Likewise, and it may take the margin. */
};

struct proposal {
    enum proposal_kind kind;
    int64_t size_bytes;
    enum reason reason;
};

/* The target that the rules allow, given a fresh sample. The one in force means no change. */
int64_t gate_target_bytes(const struct situation *now, const struct proposal *proposal);

/* Commands the balloon. Returns whether a shrink was allowed, if only on a fresher sample. */
bool gate_pass(struct balloon *balloon, const struct situation *now,
               const struct proposal *proposal);
