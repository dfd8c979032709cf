/* How many more VMs of a size fit on the host. docs/history.md states the assumptions. */
#pragma once

#include "history/reading.h"
#include "history/store.h"

struct running_vm {
    char *key;
    struct vm_reading reading;
};

struct fits_query {
    int64_t wall_s;
    int64_t size_bytes; /* at least a MiB */
    struct host_figures host;
    const struct running_vm *vms;
    size_t vm_count;
};

/* One line of JSON in ASCII. A null store is an empty one. */
GString *compose_fits(struct store *store, const struct fits_query *query, GError **error);
