/* One running domain, on the event loop. It calls the listener itself. */
#pragma once

#include "hypervisor/hypervisor.h"
#include "hypervisor/libvirt/connections.h"
#include "workers/workers.h"

struct domain;

/* What all of a back end's domains share. */
struct domain_context {
    struct event_base *loop;
    struct hypervisor_listener listener;
    struct workers *workers;
    struct connection_pool *pool;
};

struct domain *domain_new(struct domain_context *context, const char *uuid);
void domain_free(void *data); /* takes a domain, and calls no listener */
void domain_retire(struct domain *domain);

/* Its definition or its state may have changed. */
void domain_recheck(struct domain *domain);
void domain_notify(struct domain *domain, enum vm_event event);

/* About once a second: repeats what failed. */
void domain_poll(struct domain *domain);

/* Its first description has ended, one way or the other. */
bool domain_tried(const struct domain *domain);
