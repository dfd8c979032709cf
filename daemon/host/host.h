/* Reads the host's memory and its QEMU processes. */
#pragma once

#include "control/observation.h"

#include <sys/types.h>

struct host;

/* `root` prefixes /proc and /sys; it is "" outside tests. */
struct host *host_new(const char *root);
void host_free(struct host *host);

/* From now on, the limits of this process's cgroup and its ancestors count too. A limit that only
 * binds one VM does not: the host is not short because of it. */
void host_add_process(struct host *host, pid_t pid);
void host_remove_process(struct host *host, pid_t pid);

/* Cheap enough for every tick. Keeps its files open, so it works when descriptors run out. */
struct host_reading host_read(struct host *host);

enum process_kind {
    PROCESS_OTHER,
    PROCESS_QEMU,
    PROCESS_RELAY, /* It only passes a socket on, so its CPU time says nothing of the guest. */
};

/* By its name. */
enum process_kind process_kind(pid_t pid);

/* UNKNOWN if the process cannot be read. */
int64_t process_rss_bytes(pid_t pid);

/* What /proc shows of locked memory, hugepages and passthrough; else OBSTACLE_NONE. */
enum obstacle process_obstacle(pid_t pid);
