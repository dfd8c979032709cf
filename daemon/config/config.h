/* The configuration: files, drop-ins and --set, checked against one table of settings. */
#pragma once

#include "control/policy.h"

#include <glib.h>
#include <stdio.h>

#define DEFAULT_CONFIG_PATH "/etc/aerostat/aerostat.conf"

enum switch_mode {
    SWITCH_AUTO,
    SWITCH_ON,
    SWITCH_OFF,
};

/* [daemon]. A null text means off. */
struct daemon_settings {
    char *qmp;
    char *libvirt; /* a URI or "auto" */
    enum switch_mode proxmox;
    bool incus;
    bool tunes_host; /* never in a dry run */
    bool dry_run;
    char *control_socket;
    char *control_group; /* may read through the control socket */
    char *state_dir;
    char *metrics_listen; /* checked: evutil_parse_sockaddr_port() takes it */
    char *record_dir;
    int64_t record_limit_bytes;
    int64_t history_limit_bytes; /* 0 for off */
};

struct setting_value {
    const char *key;
    const char *value;
    const char *origin; /* "FILE:LINE", "--set", "default", "libvirt metadata" */
    bool is_default;    /* in value, wherever it was set */
};

/* The VM whose settings are wanted. */
struct config_subject {
    const char *name;
    const char *id; /* may be null */
    int64_t configured_bytes;
    int64_t maximum_bytes;
    const struct setting_value *own; /* rank above [defaults] and below [vm] sections */
    size_t own_count;
};

struct vm_settings {
    struct vm_policy policy;
    bool has_explicit_floor;
    int64_t own_floor_bytes; /* among the VM's own settings, even if overridden; else UNKNOWN */
};

struct config;

/* A null `path` means the default file, which may be missing. Drop-ins are PATH.d/ *.conf.
 * `overrides` is a null-terminated list of KEY=VALUE, or null. An error is printable text. */
struct config *config_load(const char *path, char *const *overrides, GError **error);
void config_free(struct config *config);

const struct daemon_settings *config_daemon(const struct config *config);
struct host_policy config_host_policy(const struct config *config, int64_t host_total_bytes);

/* Whether a daemon under `after` may leave VMs small that one under `before` has shrunk. */
bool config_drops_vms(const struct config *before, const struct config *after);

/* Always gives usable settings. If one of the VM's own is bad, `error` says which, and the policy
 * is hands off: it may have been the floor. */
struct vm_settings config_resolve(const struct config *config, const struct config_subject *vm,
                                  GError **error);

/* Visits each setting in force: the VM's, or with a null `vm` those of [daemon] and [defaults]. */
void config_each(const struct config *config, const struct config_subject *vm,
                 void (*visit)(void *context, const struct setting_value *setting), void *context);

/* The effective settings, as a file that loads again, for --check. */
void config_dump(const struct config *config, FILE *out);

/* Each key with its default and meaning, for --help. */
void config_print_help(FILE *out);
