/* What the daemon offers to the outside: its control socket, its metrics and its recordings. */
#pragma once

#include "service/interfaces.h"
#include "trace/recorder.h"

struct outlets {
    struct control_server *control;
    struct metrics_server *metrics;
    struct recorder *recorder;
};

/* Reopens those whose settings differ from `before`, which is NULL at the start. On failure the
 * outlets are as `before` says. */
bool outlets_configure(struct outlets *outlets, struct service *service,
                       const struct daemon_settings *before, const struct daemon_settings *after,
                       GError **error);

void outlets_close(struct outlets *outlets);
