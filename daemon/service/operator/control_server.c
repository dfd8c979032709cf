/* Serves the control socket: one request and one reply a connection. */
#include "service/operator/servers.h"

#include "service/operator/connections.h"
#include "service/operator/control_socket.h"
#include "service/operator/listener.h"
#include "service/operator/request.h"
#include "text/text.h"

#include <errno.h>
#include <event2/buffer.h>
#include <grp.h>
#include <sys/stat.h>
#include <unistd.h>

struct control_server {
    const struct daemon *daemon;
    char *path;
    struct stat file;
    gid_t read_group;
    struct evconnlistener *listener;
    struct event *rest;
    struct connections *operators;
    struct connections *readers; /* apart, so that they cannot crowd an operator out */
};

struct client {
    const struct daemon *daemon;
    struct connections *peers;
    struct bufferevent *stream;
    bool may_change;
    struct reply *reply;
};

static void client_free(struct client *client)
{
    bufferevent_free(client->stream);
    connections_sweep(client->peers);
    reply_free(client->reply);
    g_free(client);
}

static void send_more(struct bufferevent *stream, void *context)
{
    struct client *client = context;
    if (!client->reply)
        return;
    const GString *piece = reply_next(client->reply);
    if (!piece || bufferevent_write(stream, piece->str, piece->len) != 0)
        client_free(client);
}

static void on_reply_ready(void *context)
{
    struct client *client = context;
    send_more(client->stream, client);
}

static void answer(struct client *client, size_t length)
{
    struct evbuffer *input = bufferevent_get_input(client->stream);
    const char *text = length > 0 ? (const char *)evbuffer_pullup(input, (ssize_t)length) : "";
    bufferevent_disable(client->stream, EV_READ);
    client->reply = answer_request(client->daemon, text, length, client->may_change);
    if (!reply_waits(client->reply, on_reply_ready, client))
        send_more(client->stream, client);
}

static void on_input(struct bufferevent *stream, void *client)
{
    struct evbuffer *input = bufferevent_get_input(stream);
    ssize_t line_length = evbuffer_search_eol(input, nullptr, nullptr, EVBUFFER_EOL_LF).pos;
    if (line_length >= 0)
        answer(client, (size_t)line_length);
    else if (evbuffer_get_length(input) > LARGEST_REQUEST_BYTES)
        answer(client, evbuffer_get_length(input));
}

static void on_event(struct bufferevent *stream, short what, void *client)
{
    size_t unended_length = evbuffer_get_length(bufferevent_get_input(stream));
    if (what == (BEV_EVENT_READING | BEV_EVENT_EOF) && unended_length > 0)
        answer(client, unended_length);
    else
        client_free(client);
}

static void turn_away(int fd)
{
    static const char refusal[] = "{\"error\":\"permission denied: only root, the daemon's own "
                                  "user and members of control_group may ask\"}\n";
    send(fd, refusal, sizeof refusal - 1, MSG_NOSIGNAL);
    close(fd);
}

static void on_accept(struct evconnlistener *, evutil_socket_t fd, struct sockaddr *, int,
                      void *context)
{
    struct control_server *server = context;
    enum access access = peer_access(fd, server->read_group);
    if (access == ACCESS_NONE) {
        turn_away(fd);
        return;
    }
    struct connections *peers = access == ACCESS_CHANGE ? server->operators : server->readers;
    struct bufferevent *stream = connections_admit(peers, fd);
    if (!stream) {
        close(fd);
        return;
    }
    struct client *client = g_new(struct client, 1);
    *client = (struct client){server->daemon, peers, stream, access == ACCESS_CHANGE, nullptr};
    bufferevent_setcb(stream, on_input, send_more, on_event, client);
    bufferevent_enable(stream, EV_READ);
}

static bool find_group(const char *name, gid_t *ret_group, GError **error)
{
    const struct group *group = getgrnam(name);
    if (!group) {
        g_autofree char *shown = printable_text(name);
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_NOENT, "control_group: no such group: %s",
                    shown);
        return false;
    }
    *ret_group = group->gr_gid;
    return true;
}

struct control_server *control_server_open(const struct daemon *daemon, const char *path,
                                           const char *read_group, GError **error)
{
    g_autofree struct control_server *server = g_new0(struct control_server, 1);
    server->read_group = NO_GROUP;
    if (read_group && !find_group(read_group, &server->read_group, error))
        return nullptr;
    int fd = control_socket_bind(path, server->read_group, error);
    if (fd < 0)
        return nullptr;
    server->listener =
        evconnlistener_new(daemon->loop, on_accept, server, LISTENER_OPTIONS, LISTENER_BACKLOG, fd);
    if (!server->listener) {
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_FAILED, "cannot listen on control_socket: %s",
                    g_strerror(errno));
        close(fd);
        return nullptr;
    }
    lstat(path, &server->file);
    server->daemon = daemon;
    server->path = g_strdup(path);
    server->rest = listener_rest_on_error(server->listener);
    server->operators = connections_new(daemon->loop);
    server->readers = connections_new(daemon->loop);
    return g_steal_pointer(&server);
}

void control_server_close(struct control_server *server)
{
    if (!server)
        return;
    /* By now the path may be another daemon's. */
    struct stat file;
    if (lstat(server->path, &file) == 0 && file.st_dev == server->file.st_dev &&
        file.st_ino == server->file.st_ino)
        unlink(server->path);
    connections_free(server->operators);
    connections_free(server->readers);
    listener_rest_free(server->rest);
    evconnlistener_free(server->listener);
    g_free(server->path);
    g_free(server);
}
