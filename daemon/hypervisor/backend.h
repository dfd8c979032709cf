/* What the back ends have in common. */
#pragma once

#include "hypervisor/hypervisor.h"

/* How long a sample or a resize waits for the hypervisor. */
#define EXCHANGE_TIMEOUT_S 2.0

#define MOST_LIMITED_DISKS 128

/* Our limits on reads are one byte over a whole MiB. By that, any later daemon tells them from the
 * operator's, who may replace one at any time. */
static inline int64_t marked_read_limit(int64_t bytes_per_s)
{
    return bytes_per_s > 0 ? round_up_to_mib(bytes_per_s) + 1 : 0;
}

/* The first member of each back end's own structure. */
struct hypervisor {
    bool (*surveyed)(const struct hypervisor *hypervisor);
    void (*free)(struct hypervisor *hypervisor);
};

/* Frees what `vm` points to. */
void vm_clear(struct vm *vm);

/* Each returns whether that changed anything. */
bool vm_set_name(struct vm *vm, const char *name);
bool vm_set_facts(struct vm *vm, const struct vm_facts *facts);
bool vm_set_settings(struct vm *vm, const struct vm_setting *settings, size_t count);

/* Takes a `struct vm_setting *`, as the clear function of a GArray. */
void vm_setting_clear(void *setting);

/* Tells the listener if `problem`, which may be null, differs from `*reported`, and keeps a copy
 * there. */
void report_trouble(const struct hypervisor_listener *listener, const char *subject,
                    char **reported, const char *problem);
