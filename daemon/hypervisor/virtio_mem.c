#include "hypervisor/virtio_mem.h"

#include <math.h>

/* Whatever the block size, older Linux kernels on x86 unplug no less than this. */
#define LEAST_STEP_BYTES (4 * MIB)
#define LINUX_BLOCK_BYTES (128 * MIB) /* on x86, in a guest of under 64 GiB */
#define EVENT_DELAY_S 1.5             /* QEMU sends at most one size a second */
/* Less than the controller gives an inflation, so that it never takes this for distress. */
#define UNPLUG_STALL_S 1.5
#define FIRST_KEPT_WAIT_S 120.0          /* assumed */
#define LONGEST_KEPT_WAIT_S (6 * 3600.0) /* assumed */

void virtio_mem_observe(struct virtio_mem *memory, const struct virtio_mem_reading *device)
{
    if (device->block_bytes == 0) {
        *memory = (struct virtio_mem){.balloon_facts = memory->balloon_facts};
        return;
    }
    if (device->read_s <= memory->device.read_s)
        return;
    int64_t found_bytes = device->requested_bytes;
    bool is_ours = found_bytes >= memory->lowest_bytes && found_bytes <= memory->highest_bytes;
    if (!is_ours)
        memory->configured_bytes = found_bytes;
    bool is_settled = device->read_s > memory->answered_s;
    memory->lowest_bytes = is_settled ? found_bytes : min_bytes(memory->lowest_bytes, found_bytes);
    memory->highest_bytes =
        is_settled ? found_bytes : max_bytes(memory->highest_bytes, found_bytes);

    if (memory->device.block_bytes > 0 && (found_bytes != memory->device.requested_bytes ||
                                           device->plugged_bytes != memory->device.plugged_bytes))
        memory->moved_s = device->read_s;
    memory->has_driver |= device->plugged_bytes > 0;
    memory->device = *device;
}

void virtio_mem_recall(struct virtio_mem *memory, int64_t configured_bytes)
{
    if (memory->device.block_bytes == 0)
        return;
    memory->has_driver |= configured_bytes > memory->device.requested_bytes;
    memory->configured_bytes = max_bytes(configured_bytes, memory->device.requested_bytes);
}

bool virtio_mem_is_driven(const struct virtio_mem *memory)
{
    return memory->has_driver && memory->configured_bytes > 0;
}

void virtio_mem_describe_balloon(struct virtio_mem *memory, const struct vm_facts *facts,
                                 enum obstacle unpinned_obstacle)
{
    memory->balloon_facts = *facts;
    memory->unpinned_obstacle = unpinned_obstacle;
}

struct vm_facts virtio_mem_facts(const struct virtio_mem *memory)
{
    struct vm_facts facts = memory->balloon_facts;
    if (!virtio_mem_is_driven(memory))
        return facts;
    int64_t configured_bytes = memory->configured_bytes;
    int64_t kept_bytes = memory->is_keeping ? min_bytes(memory->kept_bytes, configured_bytes) : 0;
    facts.pluggable_bytes = configured_bytes;
    facts.step_bytes = max_bytes(memory->device.block_bytes, LEAST_STEP_BYTES);
    facts.least_bytes = facts.configured_bytes + kept_bytes;
    facts.configured_bytes += configured_bytes;
    facts.maximum_bytes += configured_bytes;
    facts.virtio_mem_bytes = 0;
    /* A guest that runs out cannot plug more by itself. */
    facts.deflate_on_oom = facts.deflate_on_oom_offered = false;
    /* QEMU lets only devices that unpin what is unplugged sit beside virtio-mem. */
    facts.is_pinned = facts.obstacle == OBSTACLE_PASSTHROUGH;
    if (facts.is_pinned)
        facts.obstacle = memory->unpinned_obstacle;
    return facts;
}

/* A size and statistics of different moments would give a wrong need: libvirt learns the size late,
 * and QEMU counts a block before the guest does. Linux's total follows each block. */
static int64_t estimate_plugged(struct virtio_mem *memory, const struct sample *sample)
{
    bool is_moving = sample->requested_s < memory->moved_s + EVENT_DELAY_S;
    int64_t reported_bytes = memory->device.plugged_bytes;
    bool follows = memory->balloon_facts.system == SYSTEM_LINUX && sample->total_bytes > 0 &&
                   sample->actual_after_bytes == memory->balloon_bytes;
    if (!follows)
        memory->offset_bytes = 0;
    else if (!is_moving && sample->freshness == SAMPLE_FRESH)
        memory->offset_bytes = sample->total_bytes - reported_bytes;
    if (memory->offset_bytes == 0 || !is_moving)
        return reported_bytes;
    int64_t block_bytes = memory->device.block_bytes;
    int64_t bytes =
        min_bytes(sample->total_bytes, LARGEST_SIZE_BYTES) - memory->offset_bytes + block_bytes / 2;
    return clamp_bytes(bytes / block_bytes * block_bytes, 0,
                       max_bytes(memory->configured_bytes, reported_bytes));
}

/* Blocks that hold the kernel's own pages stay plugged. They count as the VM's least size for a
 * while, and for twice as long each time. */
static void watch_unplugging(struct virtio_mem *memory, const struct sample *sample,
                             int64_t plugged_bytes)
{
    double now_s = sample->received_s;
    bool is_stuck = plugged_bytes > memory->device.requested_bytes &&
                    plugged_bytes == memory->plugged_bytes && sample->freshness != SAMPLE_STALE;
    double latency_s = sample->received_s - sample->requested_s;
    memory->is_keeping &= now_s < memory->kept_until_s;
    if (!is_stuck) {
        memory->progress_s = now_s;
    } else if (sample->requested_s - 5 * latency_s >= memory->progress_s + UNPLUG_STALL_S &&
               !(memory->is_keeping && memory->kept_bytes >= plugged_bytes)) {
        memory->is_keeping = true;
        memory->kept_bytes = plugged_bytes;
        memory->kept_wait_s =
            fmin(fmax(2 * memory->kept_wait_s, FIRST_KEPT_WAIT_S), LONGEST_KEPT_WAIT_S);
        memory->kept_until_s = now_s + memory->kept_wait_s;
    }
}

/* Linux empties a whole block of its own before it unplugs any of it. Meanwhile that block looks
 * like a sudden rise in need, which would end each trim as it starts. */
static void discount_emptied_block(struct virtio_mem *memory, struct sample *sample)
{
    if (sample->available_bytes == UNKNOWN || sample->free_bytes == UNKNOWN)
        return;
    int64_t need_bytes = sample->actual_after_bytes - sample->available_bytes;
    int64_t leaving_bytes = memory->plugged_bytes - memory->device.requested_bytes;
    if (leaving_bytes <= 0 || memory->need_bytes <= 0) {
        memory->need_bytes = need_bytes;
        return;
    }
    int64_t most_bytes = min_bytes(min_bytes(leaving_bytes, LINUX_BLOCK_BYTES),
                                   sample->total_bytes - sample->available_bytes);
    int64_t emptied_bytes = max_bytes(min_bytes(need_bytes - memory->need_bytes, most_bytes), 0);
    sample->available_bytes += emptied_bytes;
    sample->free_bytes += emptied_bytes;
}

void virtio_mem_complete_sample(struct virtio_mem *memory, struct sample *sample)
{
    if (!virtio_mem_is_driven(memory) || sample->actual_after_bytes == UNKNOWN)
        return;
    if (memory->balloon_bytes == 0)
        memory->balloon_bytes = sample->actual_after_bytes;
    int64_t plugged_bytes = estimate_plugged(memory, sample);
    watch_unplugging(memory, sample, plugged_bytes);
    memory->balloon_bytes = sample->actual_after_bytes;
    memory->plugged_bytes = plugged_bytes;
    /* More is plugged only while the guest follows a cut by the operator. */
    int64_t counted_bytes = min_bytes(plugged_bytes, memory->configured_bytes);
    sample->actual_before_bytes += counted_bytes;
    sample->actual_after_bytes += counted_bytes;
    discount_emptied_block(memory, sample);
}

struct memory_order virtio_mem_order(struct virtio_mem *memory, int64_t target_bytes, double now_s)
{
    if (!virtio_mem_is_driven(memory))
        return (struct memory_order){target_bytes, UNKNOWN};
    const struct vm_facts *balloon = &memory->balloon_facts;
    int64_t block_bytes = memory->device.block_bytes;
    int64_t whole_bytes = round_up_to_mib(target_bytes); /* The boot nudge is the balloon's. */
    int64_t base_bytes = max_bytes(
        min_bytes(whole_bytes - memory->device.requested_bytes, balloon->configured_bytes),
        memory->balloon_bytes > 0 ? memory->balloon_bytes : balloon->configured_bytes);
    int64_t requested_bytes = clamp_bytes(whole_bytes - base_bytes, 0, memory->configured_bytes) /
                              block_bytes * block_bytes;
    int64_t balloon_bytes = min_bytes(target_bytes - requested_bytes, balloon->maximum_bytes);

    memory->lowest_bytes = min_bytes(memory->lowest_bytes, requested_bytes);
    memory->highest_bytes = max_bytes(memory->highest_bytes, requested_bytes);
    memory->answered_s = INFINITY;
    memory->moved_s = memory->progress_s = now_s;
    return (struct memory_order){balloon_bytes > memory->balloon_bytes ? balloon_bytes : UNKNOWN,
                                 requested_bytes};
}

void virtio_mem_answered(struct virtio_mem *memory, double now_s)
{
    memory->answered_s = fmin(memory->answered_s, now_s);
}

void virtio_mem_note_reset(struct virtio_mem *memory, double now_s)
{
    memory->moved_s = now_s;
    memory->offset_bytes = 0;
    memory->kept_wait_s = memory->kept_until_s = 0;
}
