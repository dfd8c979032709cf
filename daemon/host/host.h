/* Reads the host's memory and its QEMU processes. */
#pragma once

#include "control/observation.h"

#include <sys/types.h>

struct host;

/* `root` prefixes /proc and /sys; it is "" outside tests. */
struct host *host_new(const char *root);
void host_free(struct host *host);

/* From now on, the limits of this process's cgroup and its ancestors count too. A limit that only
 * binds one VM does not: there is nobody to share it with. */
void host_add_process(struct host *host, pid_t pid);
void host_remove_process(struct host *host, pid_t pid);

/* Cheap enough for every tick. Keeps its files open, so it works when descriptors run out.
 *
 * Each limit that binds two VMs or more, or a VM and the daemon, keeps one slot of `limits` for as
 * long as it does. Past MOST_LIMITS, a limit is ignored until a slot comes free. The limit of a
 * container that holds the daemon and every VM takes no slot: it narrows the host's own figures. */
struct host_reading host_read(struct host *host);

/* The slots of the last reading that bind this process; 0 if it was not added. Reads no file. */
uint64_t host_limit_mask(struct host *host, pid_t pid);

enum process_kind {
    PROCESS_OTHER,
    PROCESS_QEMU,
    PROCESS_RELAY, /* It only passes a socket on, so its CPU time says nothing of the guest. */
};

/* By its name. */
enum process_kind process_kind(pid_t pid);

/* UNKNOWN if the process cannot be read. */
int64_t process_rss_bytes(pid_t pid);

/* The part of its RSS that KSM has merged. UNKNOWN before Linux 5.19, or if it cannot be read. */
int64_t process_ksm_bytes(pid_t pid);

/* What /proc shows of locked memory, hugepages and passthrough; else OBSTACLE_NONE. */
enum obstacle process_obstacle(pid_t pid);
