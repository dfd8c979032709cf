/* One connection to a QMP socket: framing, pipelined commands, and replies matched to them. */
#pragma once

#include <event2/event.h>
#include <glib.h>
#include <jansson.h>
#include <sys/types.h>

/* Longer messages are skipped. The longest real one, query-blockstats, takes 2 KiB a disk. */
#define QMP_MESSAGE_LIMIT_BYTES ((size_t)1024 * 1024)

struct qmp_channel;

/* With neither member set, the reply was lost: the server skipped it or garbled it. */
struct qmp_reply {
    const json_t *result;
    const char *error;
};

/* It must not close the channel. Numbers arrive as reals: see qmp_figure(). */
typedef void qmp_reply_handler(void *context, struct qmp_reply reply);

struct qmp_channel_owner {
    void (*greeted)(void *owner);
    void (*event)(void *owner, const char *name, const json_t *data);
    /* Only these two may close the channel. */
    void (*input_handled)(void *owner);
    void (*hung_up)(void *owner);
};

/* Null, with errno set, if the socket cannot be reached now. */
struct qmp_channel *qmp_channel_open(struct event_base *loop, const char *path,
                                     const struct qmp_channel_owner *callbacks, void *owner);

/* Calls no handler. */
void qmp_channel_close(struct qmp_channel *channel);

/* 0 if unknown. */
pid_t qmp_channel_peer(const struct qmp_channel *channel);

/* Queues a command. `arguments` is the text of a JSON object; it and `handler` may be null. */
void qmp_channel_ask(struct qmp_channel *channel, const char *command, const char *arguments,
                     qmp_reply_handler *handler, void *context);

/* Sends all that is queued in one write. A failure shows later, as `hung_up`. */
void qmp_channel_flush(struct qmp_channel *channel);

unsigned qmp_channel_unanswered(const struct qmp_channel *channel);
