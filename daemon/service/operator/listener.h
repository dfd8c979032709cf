/* A listening socket that rests while accept() fails, as when descriptors run out. */
#pragma once

#include <event2/listener.h>

#define LISTENER_OPTIONS (LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC)
#define LISTENER_BACKLOG 16

/* Returns the timer that wakes it again. Pass that to listener_rest_free() before the listener
 * is freed. */
struct event *listener_rest_on_error(struct evconnlistener *listener);
void listener_rest_free(struct event *timer);
