/* QMP, libvirt, Proxmox and Incus behind one operations table. Units and quirks end here.
 *
 * Nothing blocks. Every callback runs on the event loop, and never from inside a call that the
 * listener made, bar hypervisor_free(), which makes none. */
#pragma once

#include "control/observation.h"
#include "hypervisor/virtio_mem.h"

#include <event2/event.h>
#include <sys/types.h>

struct hypervisor;
struct vm;

struct vm_operations {
    /* Asks for fresh statistics. Exactly one `sampled` follows, within a timeout, unless the VM
     * vanishes first. The listener waits for it before it asks again. */
    void (*sample)(struct vm *vm, bool with_disk_counters);
    /* Never waits for a sample that is under way. A newer target replaces an unsent one, and one
     * `resized` follows the last. */
    void (*resize)(struct vm *vm, int64_t target_bytes);
    /* On each of its fixed disks, bar those with limits of the operator's. 0 lifts ours, whichever
     * daemon set it. No callback follows: see the VM's `read_limit`. */
    void (*limit_reads)(struct vm *vm, int64_t bytes_per_s);
};

struct read_limit {
    int64_t bytes_per_s; /* that some disk took when last asked; else 0 */
    bool is_changing;
    bool has_failed; /* so an earlier limit may still be in force */
};

/* A setting that the VM carries in its libvirt metadata or its Proxmox file. */
struct vm_setting {
    char *key;
    char *value;
    char *origin; /* "/etc/pve/qemu-server/100.conf:4", "libvirt metadata" */
};

/* For advice to the operator; it sizes nothing, and a change calls no listener. */
struct vm_setup {
    bool offers_free_page_reporting;
    /* Changes to its definition that take effect when it next starts. */
    bool awaits_deflate_on_oom;
    bool awaits_free_page_reporting;
    bool awaits_end_of_obstacle;
};

/* Owned by its hypervisor; valid from `appeared` to `vanished`. Its texts are untrusted. */
struct vm {
    const struct vm_operations *operations;
    const char *backend; /* "qmp", "libvirt", "proxmox" or "incus" */
    char *key;           /* the same over restarts: "qmp:PATH", "libvirt:UUID", "proxmox:ID" */
    char *name;
    char *id;              /* Proxmox's; else null */
    struct vm_facts facts; /* bar `cpu_clock_readable` and `limit_mask` */
    struct vm_setup setup;
    pid_t pid;                    /* QEMU's; 0 if unknown */
    struct virtio_mem virtio_mem; /* the back end's */
    struct read_limit read_limit;
    struct vm_setting *settings;
    size_t setting_count;
    void *listener_data;
};

/* For a listener that knew this QEMU before: `pluggable_bytes` as it was if the VM is owed memory,
 * else 0. Changes the facts, and calls no listener. */
void vm_recall_pluggable(struct vm *vm, int64_t pluggable_bytes);

struct hypervisor_listener {
    void *context;
    void (*appeared)(void *context, struct vm *vm); /* with its facts known */
    /* Its name, facts or settings. Comes before the sample that revealed the change. */
    void (*changed)(void *context, struct vm *vm);
    void (*happened)(void *context, struct vm *vm, enum vm_event event);
    /* The figures of the QEMU process are left UNKNOWN. */
    void (*sampled)(void *context, struct vm *vm, const struct sample *sample);
    void (*resized)(void *context, struct vm *vm, const char *error); /* Null: it was taken */
    void (*vanished)(void *context, struct vm *vm);
    /* A socket or a connection is unusable (`problem` says why and what to do), or is no longer so
     * (null). Called when that changes, not on each retry. */
    void (*troubled)(void *context, const char *subject, const char *problem);
};

/* Each starts looking for VMs at once, and keeps looking and reconnecting. */
struct hypervisor *qmp_open(struct event_base *loop, const struct hypervisor_listener *listener,
                            const char *socket_glob);

/* `uri` may be "auto": qemu:///system, quietly, whenever its socket is there. */
struct hypervisor *libvirt_open(struct event_base *loop, const struct hypervisor_listener *listener,
                                const char *uri);

/* `root` prefixes Proxmox's paths. Unless `required`, a host without Proxmox is no trouble. */
struct hypervisor *proxmox_open(struct event_base *loop, const struct hypervisor_listener *listener,
                                const char *root, bool required);

/* `root` prefixes Incus's paths. A VM without a monitor for us is the trouble "incus:FOLDER". */
struct hypervisor *incus_open(struct event_base *loop, const struct hypervisor_listener *listener,
                              const char *root);

/* True once every VM that was there at the start has appeared, or failed to. */
bool hypervisor_surveyed(const struct hypervisor *hypervisor);

/* Frees its VMs too, and restores any polling interval that another client had set. */
void hypervisor_free(struct hypervisor *hypervisor);
