/* The state file's JSON. */
#pragma once

#include "service/harm.h"
#include "service/hold.h"
#include "service/process_id.h"
#include "service/savings.h"

#include <glib.h>
#include <stdio.h>

#define LARGEST_STATE_FILE_BYTES (64 * MIB)

/* All that is kept of a VM, beside what its demand has learned. */
struct vm_record {
    struct guest_memory memory;
    enum hold own_hold;
    int64_t configured_bytes;
    int64_t pluggable_bytes;
    struct process_id process; /* `memory.run` and the next two hold for this one only */
    struct saved_memory saved;
    struct harm_totals harm;
};

/* One VM. It is reference-counted and never changes once stored, so the writer shares it. */
struct saved_vm {
    char *key;
    int64_t seen_unix_s;
    struct vm_record record;
    bool has_demand;
    float demand[]; /* demand_memory_length() of them */
};

struct state_snapshot {
    enum hold hold;
    GPtrArray *vms; /* of struct saved_vm */
};

enum state_verdict {
    VERDICT_SOUND,
    VERDICT_DAMAGED,
    VERDICT_NEWER,
    VERDICT_UNREADABLE,
};

/* `demand` may be null. */
struct saved_vm *saved_vm_new(const char *key, const struct vm_record *record,
                              const struct demand *demand);
struct saved_vm *saved_vm_with_holds(const struct saved_vm *old, struct vm_holds holds);
void saved_vm_unref(void *vm);

struct state_snapshot *state_snapshot_new(enum hold hold);
void state_snapshot_free(struct state_snapshot *snapshot); /* accepts null */

/* Adds what is sound to `snapshot`, even if the rest is damaged. */
enum state_verdict state_parse(FILE *in, struct state_snapshot *snapshot);

/* One VM at a time, so that a large state needs no more memory than a small one. */
bool state_print(const struct state_snapshot *snapshot, FILE *out);
