/* The blocking calls on one domain. Workers run them. */
#pragma once

#include "hypervisor/freshness.h"
#include "hypervisor/hypervisor.h"
#include "hypervisor/libvirt/definition.h"

#include <libvirt/libvirt.h>
#include <sys/types.h>

struct description {
    char *name;
    unsigned id;
    pid_t pid; /* 0 if unknown */
    int64_t configured_bytes;
    int64_t defined_requested_bytes; /* of its virtio-mem device, at its next start */
    struct vm_setup setup;
    struct definition live;
};

struct sample_request {
    struct freshness_tracker *tracker;
    int64_t resting_bytes; /* the size, if nothing is known to have moved the balloon; else 0 */
    bool can_answer;
    bool with_disk_counters;
};

bool describe_domain(virDomainPtr domain, const char *uri, struct description *ret_description);
void description_clear(struct description *description);

struct activity {
    enum obstacle obstacle; /* paused, migrating or none */
    bool ends_silently;     /* no event may tell of its end */
};

struct activity domain_activity(virDomainPtr domain);

/* The times are left to the caller. */
struct sample sample_domain(virDomainPtr domain, const struct sample_request *request);

/* Leaves `ret_device` alone if the call fails. */
void read_virtio_mem(virDomainPtr domain, struct virtio_mem_reading *ret_device);

/* Returns null, or why it failed (g_free). */
char *resize_domain(virDomainPtr domain, struct memory_order order);

struct read_limit limit_domain_reads(virDomainPtr domain, int64_t bytes_per_s);

/* Does the first half of the next refresh ahead of time. Setting a period is the slowest call of a
 * sample, as libvirtd saves the domain's status for it. */
void clear_own_period(virDomainPtr domain);
