/* What survives a restart: one versioned JSON file, replaced atomically. */
#pragma once

#include "control/controller.h"

#include <glib.h>

struct state;

/* Creates `directory` if it is missing, and always returns a usable state. `ret_problem` (g_free)
 * gets a sentence if the file could not be read, or was damaged or newer and has been set aside.
 * A `read_only` state creates, moves and writes nothing. */
struct state *state_open(const char *directory, bool read_only, char **ret_problem);
void state_close(struct state *state);

/* Fills in what is known of the VM with this key, and returns false if nothing is. */
bool state_recall(const struct state *state, const char *key, struct guest_memory *ret_memory,
                  struct demand *demand);

/* In memory only. VMs that have not been seen for 30 days are dropped, and the count is bounded. */
void state_remember(struct state *state, const char *key, const struct guest_memory *memory,
                    const struct demand *demand);

void state_forget(struct state *state, const char *key);

/* Whether any VM has a `target_bytes`. */
bool state_owes_memory(const struct state *state);

/* The hold on all VMs, which new ones inherit. Setting it covers those that are shut down too. */
enum hold state_host_hold(const struct state *state);
void state_set_host_hold(struct state *state, enum hold hold);

/* Starts a write and returns: a slow disk must not delay a guest. A write that is asked for while
 * one is under way follows it. */
void state_write(struct state *state);

/* Waits for the writes under way. */
void state_wait(struct state *state);

/* Why the last finished write failed (g_free), or NULL. */
char *state_write_problem(struct state *state);
