/* aerostatd: ties the hypervisors, the host and the configuration to the controller. */
#pragma once

#include "config/config.h"
#include "control/controller.h"
#include "hypervisor/hypervisor.h"

#include <glib.h>

/* A VM as the operator's interfaces see it. */
struct managed_vm {
    struct vm *vm;
    char *label; /* its name, as printable text */
    struct guest *guest;
    struct vm_facts facts; /* as the controller has them */
    struct vm_policy policy;
    bool settings_refused;
    int64_t peak_rss_bytes; /* the highest seen; UNKNOWN if none */
    uint64_t sample_count;
    uint64_t grow_count;
    uint64_t shrink_count;
    uint64_t distress_count;
};

/* The daemon as the operator's interfaces see it. */
struct service {
    struct event_base *loop;
    struct config *config;
    struct controller *controller;
    struct host_policy policy;
    struct host_reading host;
    GPtrArray *vms;       /* of struct managed_vm */
    GHashTable *troubles; /* subject -> problem, both printable: what is wrong right now */
    enum hold hold;       /* on all VMs */
    bool reload_failed;   /* the last one */
    double started_s;
    double ticked_s;
    double tick_duration_s;
    uint64_t tick_count;
};

/* Pauses, resumes or releases one VM, or all if given NULL. Logged, and kept over restarts. */
void service_hold(struct service *service, struct managed_vm *managed, enum hold hold);

/* Visits each setting in force for this VM. */
void service_each_setting(const struct service *service, const struct managed_vm *vm,
                          void (*visit)(void *context, const struct setting_value *setting),
                          void *context);

/* One printable sentence on the VM's state: why, and what to do about it. The caller frees it. */
char *describe_state(const struct managed_vm *vm, const struct guest_report *report, double now_s);
