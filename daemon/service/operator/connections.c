#include "service/operator/connections.h"

#include "host/clock.h"

#include <event2/event.h>
#include <glib.h>

#define MOST_CLIENTS 64
#define CLIENT_LIFETIME_S 10.0
#define MOST_UNREAD_BYTES 32768 /* evhttp goes on reading while it replies */

/* evhttp does not say when it drops a client that sent no request. So we hold a reference to each
 * stream, and know a freed one by its cleared callbacks. */
struct connection {
    struct bufferevent *stream;
    double deadline_s;
};

struct connections {
    struct event *timer;
    GQueue open; /* oldest first */
};

static gboolean is_freed(const struct connection *connection)
{
    bufferevent_event_cb on_event = nullptr;
    bufferevent_getcb(connection->stream, nullptr, nullptr, &on_event, nullptr);
    return on_event == nullptr;
}

static void end(struct connections *connections, struct connection *connection)
{
    g_queue_remove(&connections->open, connection);
    bufferevent_trigger_event(connection->stream, BEV_EVENT_READING | BEV_EVENT_TIMEOUT, 0);
    bufferevent_decref(connection->stream);
    g_free(connection);
}

void connections_sweep(struct connections *connections)
{
    for (GList *link = connections->open.head, *next; link; link = next) {
        next = link->next;
        if (is_freed(link->data))
            end(connections, link->data);
    }
}

static void watch(struct connections *connections)
{
    static const struct timeval period = {.tv_sec = 1};
    if (connections->open.length > 0 && !evtimer_pending(connections->timer, nullptr))
        evtimer_add(connections->timer, &period);
}

static void end_overdue(evutil_socket_t, short, void *context)
{
    struct connections *connections = context;
    struct connection *oldest;
    while ((oldest = g_queue_peek_head(&connections->open)) && oldest->deadline_s < clock_now_s())
        end(connections, oldest);
    connections_sweep(connections);
    watch(connections);
}

struct connections *connections_new(struct event_base *loop)
{
    struct connections *connections = g_new0(struct connections, 1);
    connections->timer = evtimer_new(loop, end_overdue, connections);
    return connections;
}

void connections_free(struct connections *connections)
{
    while (connections->open.length > 0)
        end(connections, g_queue_peek_head(&connections->open));
    event_free(connections->timer);
    g_free(connections);
}

struct bufferevent *connections_admit(struct connections *connections, evutil_socket_t fd)
{
    connections_sweep(connections);
    if (connections->open.length >= MOST_CLIENTS)
        end(connections, g_queue_peek_head(&connections->open));

    struct bufferevent *stream =
        bufferevent_socket_new(event_get_base(connections->timer), fd, BEV_OPT_CLOSE_ON_FREE);
    if (!stream)
        return nullptr;
    struct connection *connection = g_new(struct connection, 1);
    *connection = (struct connection){stream, clock_now_s() + CLIENT_LIFETIME_S};
    bufferevent_setwatermark(stream, EV_READ, 0, MOST_UNREAD_BYTES);
    bufferevent_incref(stream);
    g_queue_push_tail(&connections->open, connection);
    watch(connections);
    return stream;
}
