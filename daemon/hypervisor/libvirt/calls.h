/* The blocking calls on one domain. Workers run them. */
#pragma once

#include "hypervisor/freshness.h"
#include "hypervisor/libvirt/definition.h"

#include <libvirt/libvirt.h>
#include <sys/types.h>

struct description {
    char *name;
    unsigned id;
    pid_t pid; /* 0 if unknown */
    int64_t configured_bytes;
    struct definition live;
};

struct sample_request {
    struct freshness_tracker *tracker;
    bool can_answer;
    bool with_disk_counters;
};

bool describe_domain(virDomainPtr domain, const char *uri, struct description *ret_description);
void description_clear(struct description *description);

/* OBSTACLE_PAUSED, OBSTACLE_MIGRATING or OBSTACLE_NONE. */
enum obstacle domain_activity(virDomainPtr domain);

/* The times are left to the caller. */
struct sample sample_domain(virDomainPtr domain, const struct sample_request *request);
