/* One balloon: the orders that it is sent, whether it follows them, and how fast. */
#pragma once

#include "control/controller.h"

#define BALLOON_TOLERANCE_BYTES (4 * MIB) /* measured: drivers move it in smaller batches */

enum balloon_event {
    BALLOON_AS_ORDERED,
    BALLOON_ROSE_UNASKED,
    BALLOON_FELL_UNASKED,
    BALLOON_INFLATION_STALLED,
    BALLOON_EARLIER_INFLATION, /* It obeys a smaller target from before it was found. */
};

struct balloon_position {
    int64_t actual_bytes; /* UNKNOWN until the first sample, as is the target */
    int64_t target_bytes;
    enum reason reason; /* of the last command */
    double commanded_s;
    double deflate_bytes_per_s; /* 0 until measured */
    bool has_arrived;
    bool is_inherited; /* QEMU never tells its target, and we have not set one yet. */
};

struct balloon;

struct balloon *balloon_new(void); /* g_free() it */
const struct balloon_position *balloon_position(const struct balloon *balloon);
void balloon_restore(struct balloon *balloon, int64_t target_bytes, double deflate_bytes_per_s);
int64_t balloon_last_target_bytes(const struct balloon *balloon); /* restored too; 0 if none */

void balloon_forget(struct balloon *balloon); /* The hypervisor has moved it by itself. */
void balloon_accept_size(struct balloon *balloon, double now_s); /* as its target */
void balloon_expect_boot(struct balloon *balloon, int64_t maximum_bytes);

/* The sample must have sizes. */
enum balloon_event balloon_observe(struct balloon *balloon, const struct sample *sample,
                                   int64_t maximum_bytes);

/* For the gate alone. */
void balloon_command(struct balloon *balloon, int64_t target_bytes, enum reason reason,
                     int64_t maximum_bytes, double now_s);

bool balloon_take_order(struct balloon *balloon, struct order *ret_order);
void balloon_order_failed(struct balloon *balloon, double now_s);
void balloon_tick(struct balloon *balloon, double now_s); /* repeats an order that failed */
