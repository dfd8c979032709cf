/* The control socket and the Prometheus endpoint. */
#pragma once

#include "service/vm_list.h"

struct control_server;
struct metrics_server;

/* Replaces a dead socket, but fails if a daemon answers there. `read_group` may be null. */
struct control_server *control_server_open(const struct daemon *daemon, const char *path,
                                           const char *read_group, GError **error);
void control_server_close(struct control_server *server);

struct metrics_server *metrics_server_open(const struct daemon *daemon, const char *address,
                                           GError **error);
void metrics_server_close(struct metrics_server *server);
