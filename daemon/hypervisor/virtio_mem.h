/* Makes a VM's balloon and its virtio-mem device look like one balloon, for both back ends.
 *
 * The VM's size is the balloon's plus what is plugged. A shrink only unplugs. Growth first deflates
 * a balloon that someone else inflated, and never plugs more than the operator requested. */
#pragma once

#include "control/observation.h"

/* What a hypervisor says of the device. All zero unless the VM has exactly one. */
struct virtio_mem_reading {
    int64_t block_bytes;
    int64_t requested_bytes;
    int64_t plugged_bytes;
    double read_s;
};

/* Starts zeroed. Only virtio_mem.c writes its members. */
struct virtio_mem {
    struct virtio_mem_reading device;
    bool has_driver;
    int64_t configured_bytes; /* the operator's requested size */
    int64_t lowest_bytes;     /* the span of requested sizes that may be our own */
    int64_t highest_bytes;
    double answered_s; /* INFINITY while an order is on its way */
    double moved_s;    /* the last order, or change in the device */

    struct vm_facts balloon_facts;
    enum obstacle unpinned_obstacle;
    int64_t balloon_bytes; /* its size in the last sample, or 0 */
    int64_t plugged_bytes; /* likewise */
    int64_t offset_bytes;  /* the guest's total less what is plugged, at rest; else 0 */
    int64_t need_bytes;    /* when it was last not unplugging */

    double progress_s;
    int64_t kept_bytes; /* what the guest last failed to unplug */
    double kept_wait_s;
    double kept_until_s;
    bool is_keeping;
};

/* Either may be UNKNOWN, for a device that is to be left as it is. */
struct memory_order {
    int64_t balloon_bytes;
    int64_t requested_bytes;
};

void virtio_mem_observe(struct virtio_mem *memory, const struct virtio_mem_reading *device);

/* The requested size that was found is ours, if it is less than this. */
void virtio_mem_recall(struct virtio_mem *memory, int64_t configured_bytes);

/* If not, the rest change nothing, and the balloon sizes the VM. */
bool virtio_mem_is_driven(const struct virtio_mem *memory);

/* `unpinned_obstacle` is the one that the VM would have without its passthrough devices. */
void virtio_mem_describe_balloon(struct virtio_mem *memory, const struct vm_facts *facts,
                                 enum obstacle unpinned_obstacle);
struct vm_facts virtio_mem_facts(const struct virtio_mem *memory);

/* Adds what is plugged to the sizes of a sample that has its times, and may change the facts. */
void virtio_mem_complete_sample(struct virtio_mem *memory, struct sample *sample);

struct memory_order virtio_mem_order(struct virtio_mem *memory, int64_t target_bytes, double now_s);

/* The hypervisor has answered every order. */
void virtio_mem_answered(struct virtio_mem *memory, double now_s);

/* A reset unplugs everything, and the new kernel plugs the requested size again. */
void virtio_mem_note_reset(struct virtio_mem *memory, double now_s);
