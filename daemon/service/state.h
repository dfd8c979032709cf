/* What survives a restart: one versioned JSON file, written behind the event loop. */
#pragma once

#include "service/state_format.h"

#include <event2/event.h>

struct state;

/* Writes are spaced in proportion to the number of VMs, so that their cost stays small. */
enum write_urgency {
    WRITE_AT_ONCE, /* A crash must not lose this. */
    WRITE_SOON,
};

/* Creates `directory` if it is missing, and always returns a usable state. `ret_problem` (g_free)
 * gets a sentence if the file could not be read, or was damaged or newer and has been set aside.
 * A `read_only` state creates, moves and writes nothing. */
struct state *state_open(struct event_base *loop, const char *directory, bool read_only,
                         char **ret_problem);
void state_close(struct state *state); /* Flush it first. */

/* Fills in what is known of the VM with this key, and returns false if nothing is. What held only
 * for one QEMU process is zero unless `process` is that one, and another is owed nothing. */
bool state_recall(const struct state *state, const char *key, const struct process_id *process,
                  struct vm_record *ret_record, struct demand *demand);

/* In memory only. VMs that have not been seen for 30 days are dropped, and the count is bounded. */
void state_remember(struct state *state, const char *key, const struct vm_record *record,
                    const struct demand *demand);

void state_forget(struct state *state, const char *key);

/* A debt is a record with a `target_bytes`. */
bool state_owes_memory(const struct state *state);
void state_each_debt(const struct state *state,
                     void (*visit)(const void *context, const char *key,
                                   const struct vm_record *record),
                     const void *context);

/* The hold on all VMs, which new ones inherit. Setting it covers those that are shut down too. */
enum hold state_host_hold(const struct state *state);
void state_set_host_hold(struct state *state, enum hold hold);

/* Plans a write and returns: a slow disk must not delay a guest. One that fails is repeated. */
void state_write(struct state *state, enum write_urgency urgency);

/* Does a planned write now, and waits some seconds for it. Returns whether all is on disk. */
bool state_flush(struct state *state);

/* Why the last write failed, or null. */
const char *state_write_problem(const struct state *state);

/* A daemon that stops for a restart leaves a mark, and whoever opens the state next takes it. So
 * the unit's --give-back does nothing in a restart, but does if the start then fails. */
bool state_mark_restart(struct state *state);
bool state_take_restart_mark(struct state *state);
