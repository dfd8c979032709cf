/* Gets the latest limit on reads to each disk that has no limits of the operator's. */
#pragma once

#include "hypervisor/hypervisor.h"
#include "hypervisor/qmp/channel.h"

/* Starts zeroed. */
struct read_limiter {
    struct read_limit result; /* of the exchange under way, or else of the last */
    int64_t wanted_bytes_per_s;
    int64_t sent_bytes_per_s;
    bool unsent;
    unsigned in_flight;
    struct qmp_channel *channel; /* while any are */
};

void read_limiter_set(struct read_limiter *limiter, int64_t bytes_per_s);

/* Queues the limit, if it is due. */
void read_limiter_send(struct read_limiter *limiter, struct qmp_channel *channel);

/* What was in flight must be sent again. */
void read_limiter_disconnected(struct read_limiter *limiter);
bool read_limiter_settled(const struct read_limiter *limiter);
