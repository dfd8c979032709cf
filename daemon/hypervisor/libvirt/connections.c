#include "hypervisor/libvirt/connections.h"

#include <libvirt/virterror.h>

#define MOST_IDLE_CONNECTIONS 16

struct connections {
    char *uri;
    GAsyncQueue *idle;
};

static void *run_libvirt_events(void *unused)
{
    while (virEventRunDefaultImpl() >= 0)
        ;
    return unused;
}

static void ignore_error(void *context G_GNUC_UNUSED, virErrorPtr error G_GNUC_UNUSED)
{
}

/* libvirt's event loop must exist before the first connection, and then runs for good. */
static void *start_libvirt(void *unused)
{
    virInitialize();
    virSetErrorFunc(NULL, ignore_error); /* It would print each one. */
    virEventRegisterDefaultImpl();
    g_thread_unref(g_thread_new("libvirt-events", run_libvirt_events, NULL));
    return unused;
}

struct connections *connections_new(const char *uri)
{
    struct connections *connections = g_atomic_rc_box_new(struct connections);
    *connections = (struct connections){g_strdup(uri), g_async_queue_new()};
    return connections;
}

struct connections *connections_ref(struct connections *connections)
{
    return g_atomic_rc_box_acquire(connections);
}

void connections_close_idle(struct connections *connections)
{
    for (virConnectPtr connection; (connection = g_async_queue_try_pop(connections->idle));)
        virConnectClose(connection);
}

static void clear(void *data)
{
    struct connections *connections = data;
    connections_close_idle(connections);
    g_async_queue_unref(connections->idle);
    g_free(connections->uri);
}

void connections_unref(struct connections *connections)
{
    g_atomic_rc_box_release_full(connections, clear);
}

const char *connections_uri(const struct connections *connections)
{
    return connections->uri;
}

virConnectPtr connections_take(struct connections *connections)
{
    static GOnce once = G_ONCE_INIT;
    g_once(&once, start_libvirt, NULL);
    for (virConnectPtr connection; (connection = g_async_queue_try_pop(connections->idle));) {
        if (virConnectIsAlive(connection) == 1)
            return connection;
        virConnectClose(connection);
    }
    return virConnectOpen(connections->uri);
}

void connections_return(struct connections *connections, virConnectPtr connection)
{
    if (g_async_queue_length(connections->idle) < MOST_IDLE_CONNECTIONS)
        g_async_queue_push(connections->idle, connection);
    else
        virConnectClose(connection);
}

virDomainPtr connections_take_domain(struct connections *connections, const char *uuid)
{
    virConnectPtr connection = connections_take(connections);
    virDomainPtr domain = connection ? virDomainLookupByUUIDString(connection, uuid) : NULL;
    if (connection && !domain) /* Not through a call that would clear the error. */
        g_async_queue_push(connections->idle, connection);
    return domain;
}

void connections_return_domain(struct connections *connections, virDomainPtr domain)
{
    virConnectPtr connection = virDomainGetConnect(domain);
    virDomainFree(domain);
    connections_return(connections, connection);
}
