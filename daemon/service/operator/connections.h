/* Bounds how many clients are served at once, and for how long. The oldest makes way for a new one,
 * so stuck clients lock nobody out. A client is ended by a timeout sent to its event callback,
 * which must free its bufferevent. */
#pragma once

#include <event2/bufferevent.h>

struct connections;

struct connections *connections_new(struct event_base *loop);
void connections_free(struct connections *connections); /* ends those that are left */

/* Makes the bufferevent for a new client. It owns `fd`, which may be -1 and set later. */
struct bufferevent *connections_admit(struct connections *connections, evutil_socket_t fd);

/* Closes the sockets of freed bufferevents now, rather than within a second. */
void connections_sweep(struct connections *connections);
