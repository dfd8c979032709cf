/* Gets the latest target to QEMU, however long that takes, without piling up requests. */
#pragma once

#include "hypervisor/qmp/channel.h"
#include "hypervisor/virtio_mem.h"

#include <stdint.h>

/* Starts zeroed. */
struct resizer {
    int64_t target_bytes;
    struct memory_order order; /* that brings it about */
    int64_t sent_bytes;
    bool unsent;
    unsigned in_flight;
    char *error; /* QEMU's answer to the last target, if it refused */
};

void resizer_clear(struct resizer *resizer);
void resizer_set(struct resizer *resizer, int64_t target_bytes, struct memory_order order);

/* Queues the target, if it is due. The path is a JSON string, or null. */
void resizer_send(struct resizer *resizer, struct qmp_channel *channel,
                  const char *virtio_mem_path);

/* What was in flight must be sent again. */
void resizer_disconnected(struct resizer *resizer);

/* QEMU has answered the latest target. */
bool resizer_settled(const struct resizer *resizer);
