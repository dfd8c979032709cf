/* The history's SQLite file. Every call blocks. docs/history.md describes the format. */
#pragma once

#include "history/period.h"

#include <glib.h>
#include <stdint.h>

#define HISTORY_FILE "history.db"
#define HOST_ID 0 /* in place of a VM's id */

#define STORE_ERROR g_quark_from_static_string("aerostat-history")

enum store_error {
    STORE_FAILED,
    STORE_MISSING,
    STORE_DAMAGED,
};

enum tier {
    TIER_FINE,
    TIER_HOURS,
    TIER_DAYS,
    TIER_COUNT,
};

struct tier_kind {
    int span_s;
    int kept_periods;
};

extern const struct tier_kind tier_kinds[TIER_COUNT];

/* Its texts are printable. */
struct stored_vm {
    char *key;
    char *name;
    double configured_mib;
    double ceiling_mib;
};

void stored_vm_clear(struct stored_vm *vm);

struct batch_row {
    struct stored_vm vm; /* with a null key for the host */
    struct period period;
};

struct store;

/* Creates the file if need be, and brings an older format up to date. */
struct store *store_open_to_write(const char *path, GError **error);
struct store *store_open_to_read(const char *path, GError **error);
void store_close(struct store *store);
typedef struct store history_store;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(history_store, store_close)

/* Merges the rows into each tier's period that holds `wall_s`: all of them, or none. */
bool store_add(struct store *store, const struct batch_row *rows, size_t count, int64_t wall_s,
               GError **error);

/* Drops what has aged out, and then the oldest and finest periods until the file fits. */
bool store_prune(struct store *store, int64_t wall_s, int64_t limit_bytes, GError **error);

/* Moves a damaged file to PATH.damaged, and starts a new one with all that can still be read.
 * Adds what it did to `damage`. */
bool store_salvage(const char *path, int64_t wall_s, GError **damage);

/* Visits the periods that start from `from_s` to `to_s`, newest first. */
struct scan {
    enum tier tier;
    int64_t from_s;
    int64_t to_s;
    const enum column *columns; /* The others are NAN. Null means all. */
    size_t column_count;
    void (*visit)(void *context, int64_t vm_id, int64_t start_s, const struct period *period);
    void *context;
};

bool store_scan(struct store *store, const struct scan *scan, GError **error);

/* `vm` lasts only for the call. */
bool store_each_vm(struct store *store,
                   void (*visit)(void *context, int64_t vm_id, const struct stored_vm *vm),
                   void *context, GError **error);
