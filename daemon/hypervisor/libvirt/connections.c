#include "hypervisor/libvirt/connections.h"

#include <libvirt/virterror.h>

#define MOST_IDLE_CONNECTIONS 16

struct connection_pool {
    char *uri;
    GAsyncQueue *idle;
};

static void ignore_error(void *, virErrorPtr)
{
}

/* Initialises libvirt too: that leaves state with the thread, which leaks if the thread ends while
 * the process does. */
static void *run_libvirt_events(void *ready)
{
    virInitialize();
    virSetErrorFunc(nullptr, ignore_error); /* It would print each one. */
    virEventRegisterDefaultImpl();
    g_async_queue_push(ready, ready);
    g_async_queue_unref(ready);
    while (virEventRunDefaultImpl() >= 0)
        ;
    return nullptr;
}

/* libvirt's event loop must exist before the first connection, and then runs for good. */
static void *start_libvirt(void *unused)
{
    g_autoptr(GAsyncQueue) ready = g_async_queue_new();
    g_thread_unref(g_thread_new("libvirt-events", run_libvirt_events, g_async_queue_ref(ready)));
    g_async_queue_pop(ready);
    return unused;
}

struct connection_pool *pool_new(const char *uri)
{
    struct connection_pool *pool = g_atomic_rc_box_new(struct connection_pool);
    *pool = (struct connection_pool){g_strdup(uri), g_async_queue_new()};
    return pool;
}

struct connection_pool *pool_ref(struct connection_pool *pool)
{
    return g_atomic_rc_box_acquire(pool);
}

void pool_close_idle(struct connection_pool *pool)
{
    for (virConnectPtr connection; (connection = g_async_queue_try_pop(pool->idle));)
        virConnectClose(connection);
}

static void clear(void *data)
{
    struct connection_pool *pool = data;
    pool_close_idle(pool);
    g_async_queue_unref(pool->idle);
    g_free(pool->uri);
}

void pool_unref(struct connection_pool *pool)
{
    g_atomic_rc_box_release_full(pool, clear);
}

const char *pool_uri(const struct connection_pool *pool)
{
    return pool->uri;
}

virConnectPtr pool_take(struct connection_pool *pool)
{
    static GOnce once = G_ONCE_INIT;
    g_once(&once, start_libvirt, nullptr);
    for (virConnectPtr connection; (connection = g_async_queue_try_pop(pool->idle));) {
        if (virConnectIsAlive(connection) == 1)
            return connection;
        virConnectClose(connection);
    }
    return virConnectOpen(pool->uri);
}

void pool_return(struct connection_pool *pool, virConnectPtr connection)
{
    if (g_async_queue_length(pool->idle) < MOST_IDLE_CONNECTIONS)
        g_async_queue_push(pool->idle, connection);
    else
        virConnectClose(connection);
}

virDomainPtr pool_take_domain(struct connection_pool *pool, const char *uuid)
{
    virConnectPtr connection = pool_take(pool);
    virDomainPtr domain = connection ? virDomainLookupByUUIDString(connection, uuid) : nullptr;
    if (connection && !domain) /* Not through a call that would clear the error. */
        g_async_queue_push(pool->idle, connection);
    return domain;
}

void pool_return_domain(struct connection_pool *pool, virDomainPtr domain)
{
    virConnectPtr connection = virDomainGetConnect(domain);
    virDomainFree(domain);
    pool_return(pool, connection);
}
