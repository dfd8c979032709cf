/* How operators reach the running daemon: the control socket and the Prometheus endpoint. */
#pragma once

#include "service/daemon.h"

struct endpoints;

/* Fails without the control socket. A metrics address that cannot be had is only a trouble, and
 * is tried again: at boot it may come late. */
struct endpoints *endpoints_open(const struct daemon *daemon, GError **error);
void endpoints_close(struct endpoints *endpoints); /* accepts null */

/* Reopens those for which `settings` differ from the daemon's. On failure nothing changes. */
bool endpoints_reconfigure(struct endpoints *endpoints, const struct daemon_settings *settings,
                           GError **error);
