/* The VMs that the back ends show, each managed once. */
#pragma once

#include "service/managed_vm.h"

/* Only vm_list.c writes this. */
struct vm_list {
    const struct daemon *daemon;
    GPtrArray *vms;        /* of struct managed_vm */
    GPtrArray *duplicates; /* of struct vm: those that another back end shows too */
    GPtrArray *backends;   /* of struct hypervisor */
    struct hypervisor_listener listener;
};

struct vm_list *vm_list_new(const struct daemon *daemon);
void vm_list_free(struct vm_list *list);

/* Opens the configured back ends; closes them, and saves and drops their VMs. */
void vm_list_connect(struct vm_list *list);
void vm_list_disconnect(struct vm_list *list);

/* Whether each VM that was there at the start has been sampled. */
bool vm_list_is_surveyed(const struct vm_list *list);
bool vm_list_is_resizing(const struct vm_list *list);

/* The host's last reading, with the memory that a dry run would have freed. */
struct host_reading vm_list_imagined_host(const struct vm_list *list);

/* Pauses, resumes or releases one VM, or all if given null. It is kept over restarts. */
void vm_list_hold(struct vm_list *list, struct managed_vm *vm, enum hold hold);

/* These do for each VM what their namesakes in managed_vm.h do for one. */
void vm_list_refresh(struct vm_list *list);
void vm_list_notify(struct vm_list *list, enum vm_event event, double now_s);
void vm_list_update_limits(struct vm_list *list, double now_s);
void vm_list_tick(struct vm_list *list, double now_s);
void vm_list_act(struct vm_list *list, double now_s);
void vm_list_save(struct vm_list *list);
