/* Connections to libvirt, for the workers.
 *
 * libvirtd serves only five requests of a connection at a time, and a call to a frozen QEMU never
 * returns. So each call has a connection to itself, and a domain that hangs holds up no other. */
#pragma once

#include <glib.h>
#include <libvirt/libvirt.h>

struct connections;

/* Reference-counted, as a worker may outlive the back end. */
struct connections *connections_new(const char *uri);
struct connections *connections_ref(struct connections *connections);
void connections_unref(struct connections *connections);

const char *connections_uri(const struct connections *connections);

/* These block. On NULL, virGetLastErrorMessage() says why. */
virConnectPtr connections_take(struct connections *connections);
virDomainPtr connections_take_domain(struct connections *connections, const char *uuid);
void connections_return(struct connections *connections, virConnectPtr connection);
void connections_return_domain(struct connections *connections, virDomainPtr domain);
void connections_close_idle(struct connections *connections);
