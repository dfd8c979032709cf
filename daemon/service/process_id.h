/* Tells one QEMU process from any other, over restarts of the daemon and of the host. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/* All zeros if the process is unknown. */
struct process_id {
    int64_t boot; /* 63 bits of the host's boot id */
    int64_t pid;
    int64_t start_ticks;
};

/* Unknown if the process has exited, or only relays a socket. */
struct process_id process_id_read(pid_t pid);

/* Both are false if either is unknown. */
bool process_id_is_same(const struct process_id *a, const struct process_id *b);
bool process_id_is_other(const struct process_id *a, const struct process_id *b);

bool process_id_is_running(const struct process_id *id);

/* On the daemon's clock. */
double process_id_started_s(const struct process_id *id);
