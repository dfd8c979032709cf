/* The VM behind one QMP socket, through its comings and goings. It calls the listener itself. */
#pragma once

#include "hypervisor/hypervisor.h"

struct monitor;

struct monitor_options {
    const char *path;
    const char *backend;
    const char *key;
    const char *id;             /* may be null */
    pid_t pid;                  /* 0: the socket's peer */
    bool shared;                /* Others need the socket too: hold it only while there is work. */
    int64_t polling_interval_s; /* unless another client has set one */
};

/* What a management layer says of the VM. It ranks above what QEMU says. */
struct monitor_overrides {
    const char *name;         /* or null */
    int64_t configured_bytes; /* or 0 */
    enum obstacle obstacle;
    bool is_windows;
    bool starts_at_minimum;
    bool defines_deflate_on_oom; /* from its next start on, if not yet */
    bool awaits_end_of_obstacle;
    const struct vm_setting *settings;
    size_t setting_count;
};

/* Does nothing until it is polled. */
struct monitor *monitor_new(struct event_base *loop, const struct hypervisor_listener *listener,
                            const struct monitor_options *options);

/* Calls no listener. */
void monitor_free(struct monitor *monitor);

/* Tells the listener that the VM and its trouble are gone. */
void monitor_retire(struct monitor *monitor);

void monitor_override(struct monitor *monitor, const struct monitor_overrides *overrides);

/* Call about once a second. Connects, if need be; sends nothing to a VM that is well. */
void monitor_poll(struct monitor *monitor);

bool monitor_has_vm(const struct monitor *monitor);

/* Its first attempt to attach has ended, one way or the other. */
bool monitor_tried(const struct monitor *monitor);
