/* Connections to libvirt, for the workers.
 *
 * libvirtd serves only five requests of a connection at a time, and a call to a frozen QEMU never
 * returns. So each call has a connection to itself, and a domain that hangs holds up no other. */
#pragma once

#include <glib.h>
#include <libvirt/libvirt.h>

struct connection_pool;

/* Reference-counted, as a worker may outlive the back end. */
struct connection_pool *pool_new(const char *uri);
struct connection_pool *pool_ref(struct connection_pool *pool);
void pool_unref(struct connection_pool *pool);

const char *pool_uri(const struct connection_pool *pool);

/* These block. On null, virGetLastErrorMessage() says why. */
virConnectPtr pool_take(struct connection_pool *pool);
virDomainPtr pool_take_domain(struct connection_pool *pool, const char *uuid);
void pool_return(struct connection_pool *pool, virConnectPtr connection);
void pool_return_domain(struct connection_pool *pool, virDomainPtr domain);
void pool_close_idle(struct connection_pool *pool);
