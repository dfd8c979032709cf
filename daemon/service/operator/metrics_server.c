/* Serves /metrics. A scrape goes out in pieces, each made when the last has been sent. */
#include "service/operator/servers.h"

#include "service/operator/connections.h"
#include "service/operator/listener.h"
#include "service/operator/metrics.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/http.h>

#define LARGEST_HEADERS_BYTES 16384

struct metrics_server {
    const struct daemon *daemon;
    struct evhttp *http;
    struct event *rest;
    struct connections *clients;
};

struct transfer {
    struct evhttp_request *request;
    struct scrape *scrape;
    struct evbuffer *chunk;
};

static void transfer_free(struct transfer *transfer)
{
    scrape_free(transfer->scrape);
    evbuffer_free(transfer->chunk);
    g_free(transfer);
}

static void on_close(struct evhttp_connection *, void *context)
{
    struct transfer *transfer = context;
    /* libevent leaves an unfinished request to us once it has detached it. */
    if (!evhttp_request_get_connection(transfer->request))
        evhttp_request_free(transfer->request);
    transfer_free(transfer);
}

static void send_more(struct evhttp_connection *connection, void *context)
{
    struct transfer *transfer = context;
    const GString *piece = scrape_next(transfer->scrape);
    if (piece) {
        evbuffer_add(transfer->chunk, piece->str, piece->len);
        evhttp_send_reply_chunk_with_cb(transfer->request, transfer->chunk, send_more, transfer);
        return;
    }
    evhttp_connection_set_closecb(connection, nullptr, nullptr);
    evhttp_send_reply_end(transfer->request);
    transfer_free(transfer);
}

static void on_scrape(struct evhttp_request *request, void *context)
{
    struct metrics_server *server = context;
    struct evkeyvalq *headers = evhttp_request_get_output_headers(request);
    evhttp_add_header(headers, "Content-Type", "text/plain; version=0.0.4; charset=utf-8");
    evhttp_add_header(headers, "Connection", "close"); /* Its lifetime is short. */
    if (evhttp_request_get_command(request) == EVHTTP_REQ_HEAD) {
        evhttp_send_reply(request, HTTP_OK, "OK", nullptr);
        return;
    }
    struct transfer *transfer = g_new(struct transfer, 1);
    *transfer = (struct transfer){request, scrape_new(server->daemon), evbuffer_new()};
    struct evhttp_connection *connection = evhttp_request_get_connection(request);
    evhttp_connection_set_closecb(connection, on_close, transfer);
    evhttp_send_reply_start(request, HTTP_OK, "OK");
    send_more(connection, transfer);
}

static void on_other_path(struct evhttp_request *request, void *)
{
    evhttp_send_error(request, HTTP_NOTFOUND, "Not found: try /metrics");
}

static struct bufferevent *admit(struct event_base *, void *clients)
{
    return connections_admit(clients, -1);
}

static struct evconnlistener *listen_on(struct event_base *loop, const char *text)
{
    struct sockaddr_storage address;
    int length = sizeof address;
    if (evutil_parse_sockaddr_port(text, (struct sockaddr *)&address, &length) != 0) {
        errno = EINVAL;
        return nullptr;
    }
    return evconnlistener_new_bind(loop, nullptr, nullptr, LISTENER_OPTIONS | LEV_OPT_REUSEABLE,
                                   LISTENER_BACKLOG, (struct sockaddr *)&address, length);
}

struct metrics_server *metrics_server_open(const struct daemon *daemon, const char *address,
                                           GError **error)
{
    struct evconnlistener *listener = listen_on(daemon->loop, address);
    if (!listener) {
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_FAILED,
                    "cannot listen on metrics_listen %s: %s", address, g_strerror(errno));
        return nullptr;
    }
    struct metrics_server *server = g_new(struct metrics_server, 1);
    *server =
        (struct metrics_server){daemon, evhttp_new(daemon->loop), listener_rest_on_error(listener),
                                connections_new(daemon->loop)};
    evhttp_set_allowed_methods(server->http, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
    evhttp_set_max_headers_size(server->http, LARGEST_HEADERS_BYTES);
    evhttp_set_max_body_size(server->http, 0);
    evhttp_set_bevcb(server->http, admit, server->clients);
    evhttp_set_cb(server->http, "/metrics", on_scrape, server);
    evhttp_set_gencb(server->http, on_other_path, nullptr);
    evhttp_bind_listener(server->http, listener);
    return server;
}

void metrics_server_close(struct metrics_server *server)
{
    if (!server)
        return;
    listener_rest_free(server->rest);
    evhttp_free(server->http);
    connections_free(server->clients);
    g_free(server);
}
