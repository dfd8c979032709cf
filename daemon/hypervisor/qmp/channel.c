#include "hypervisor/qmp/channel.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* One read a turn of the loop, so that a flood delays no other VM. */
#define READ_BYTES 16384

/* QEMU reads commands a byte at a time, so every byte costs it CPU: ids are short, and wrap. */
#define ID_COUNT 1000
#define MOST_UNANSWERED 200

struct request {
    unsigned id;
    qmp_reply_handler *handler;
    void *context;
};

struct qmp_channel {
    int socket;
    struct event *readable;
    const struct qmp_channel_owner *callbacks;
    void *owner;
    bool greeted;
    bool skipping;    /* the rest of an oversized message */
    GString *partial; /* the start of a message; else null */
    GString *output;  /* else null */
    GArray *requests; /* unanswered, oldest first */
    unsigned next_id;
};

static void discard(GString **buffer)
{
    if (*buffer)
        g_string_free(g_steal_pointer(buffer), true);
}

static void answer_oldest(struct qmp_channel *channel, struct qmp_reply reply)
{
    struct request request = g_array_index(channel->requests, struct request, 0);
    g_array_remove_index(channel->requests, 0);
    if (request.handler)
        request.handler(request.context, reply);
}

/* Replies come in order, so those before the one that `id` names will never come. */
static void handle_reply(struct qmp_channel *channel, const json_t *id, struct qmp_reply reply)
{
    for (unsigned i = 0; i < channel->requests->len; i++) {
        if (id && (!json_is_number(id) ||
                   json_number_value(id) != g_array_index(channel->requests, struct request, i).id))
            continue;
        for (; i > 0; i--)
            answer_oldest(channel, (struct qmp_reply){});
        answer_oldest(channel, reply);
        return;
    }
}

static void handle_message(struct qmp_channel *channel, const char *text, size_t length)
{
    /* QEMU sends a missing statistic as 2^64 - 1, which jansson refuses as an integer. */
    json_t *message = json_loadb(text, length, JSON_DECODE_INT_AS_REAL, nullptr);
    const json_t *member = nullptr;
    if (!channel->greeted) {
        channel->greeted = json_object_get(message, "QMP") != nullptr;
        if (channel->greeted)
            channel->callbacks->greeted(channel->owner);
    } else if ((member = json_object_get(message, "return"))) {
        handle_reply(channel, json_object_get(message, "id"), (struct qmp_reply){.result = member});
    } else if ((member = json_object_get(message, "error"))) {
        const char *error = json_string_value(json_object_get(member, "desc"));
        handle_reply(channel, json_object_get(message, "id"),
                     (struct qmp_reply){.error = error ? error : "QEMU gave no reason"});
    } else if (json_is_string(member = json_object_get(message, "event"))) {
        channel->callbacks->event(channel->owner, json_string_value(member),
                                  json_object_get(message, "data"));
    }
    json_decref(message);
}

static void keep_partial(struct qmp_channel *channel, const char *bytes, size_t length)
{
    if (channel->skipping)
        return;
    if (!channel->partial)
        channel->partial = g_string_new(nullptr);
    channel->skipping = channel->partial->len + length >= QMP_MESSAGE_LIMIT_BYTES;
    if (channel->skipping)
        discard(&channel->partial);
    else
        g_string_append_len(channel->partial, bytes, (gssize)length);
}

static void handle_line_end(struct qmp_channel *channel, const char *bytes, size_t length)
{
    if (!channel->partial && !channel->skipping) {
        handle_message(channel, bytes, length);
        return;
    }
    keep_partial(channel, bytes, length);
    if (channel->partial)
        handle_message(channel, channel->partial->str, channel->partial->len);
    discard(&channel->partial);
    channel->skipping = false;
}

static void on_readable(evutil_socket_t socket, short, void *context)
{
    struct qmp_channel *channel = context;
    char bytes[READ_BYTES];
    ssize_t count = recv(socket, bytes, sizeof bytes, 0);
    if (count < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    if (count <= 0) {
        channel->callbacks->hung_up(channel->owner);
        return;
    }
    const char *start = bytes;
    const char *end = bytes + count;
    for (const char *newline; (newline = memchr(start, '\n', (size_t)(end - start)));
         start = newline + 1)
        handle_line_end(channel, start, (size_t)(newline - start));
    if (start < end)
        keep_partial(channel, start, (size_t)(end - start));
    channel->callbacks->input_handled(channel->owner);
}

static int connect_to(const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (g_strlcpy(address.sun_path, path, sizeof address.sun_path) >= sizeof address.sun_path) {
        errno = ENAMETOOLONG;
        return -1;
    }
    int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (connection < 0 || connect(connection, (struct sockaddr *)&address, sizeof address) == 0)
        return connection;
    int cause = errno;
    close(connection);
    errno = cause;
    return -1;
}

struct qmp_channel *qmp_channel_open(struct event_base *loop, const char *path,
                                     const struct qmp_channel_owner *callbacks, void *owner)
{
    int connection = connect_to(path);
    if (connection < 0)
        return nullptr;
    struct qmp_channel *channel = g_new(struct qmp_channel, 1);
    *channel = (struct qmp_channel){
        .socket = connection,
        .readable = event_new(loop, connection, EV_READ | EV_PERSIST, on_readable, channel),
        .callbacks = callbacks,
        .owner = owner,
        .requests = g_array_new(false, false, sizeof(struct request)),
    };
    event_add(channel->readable, nullptr);
    return channel;
}

void qmp_channel_close(struct qmp_channel *channel)
{
    if (!channel)
        return;
    event_free(channel->readable);
    close(channel->socket);
    discard(&channel->partial);
    discard(&channel->output);
    g_array_unref(channel->requests);
    g_free(channel);
}

pid_t qmp_channel_peer(const struct qmp_channel *channel)
{
    struct ucred peer = {};
    socklen_t size = sizeof peer;
    return getsockopt(channel->socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 ? peer.pid : 0;
}

void qmp_channel_ask(struct qmp_channel *channel, const char *command, const char *arguments,
                     qmp_reply_handler *handler, void *context)
{
    if (channel->requests->len >= MOST_UNANSWERED)
        answer_oldest(channel, (struct qmp_reply){});
    struct request request = {channel->next_id, handler, context};
    channel->next_id = (channel->next_id + 1) % ID_COUNT;
    g_array_append_val(channel->requests, request);

    char ending[32];
    g_snprintf(ending, sizeof ending, ",\"id\":%u}\n", request.id);
    if (!channel->output)
        channel->output = g_string_sized_new(1000);
    g_string_append(channel->output, "{\"execute\":\"");
    g_string_append(channel->output, command);
    g_string_append(channel->output, arguments ? "\",\"arguments\":" : "\"");
    g_string_append(channel->output, arguments ? arguments : "");
    g_string_append(channel->output, ending);
}

void qmp_channel_flush(struct qmp_channel *channel)
{
    GString *output = channel->output;
    if (!output)
        return;
    /* We never have more than a few KiB unanswered, so a socket that is full has a server that
     * replies without reading. It gets a new connection. */
    if (send(channel->socket, output->str, output->len, MSG_NOSIGNAL) != (ssize_t)output->len)
        shutdown(channel->socket, SHUT_RDWR);
    discard(&channel->output);
}

unsigned qmp_channel_unanswered(const struct qmp_channel *channel)
{
    return channel->requests->len;
}
