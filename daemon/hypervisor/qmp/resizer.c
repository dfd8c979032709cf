#include "hypervisor/qmp/resizer.h"

#include <inttypes.h>

/* Growth does not wait behind an unanswered target, up to this many. */
#define MOST_IN_FLIGHT 3

void resizer_clear(struct resizer *resizer)
{
    g_free(resizer->error);
    *resizer = (struct resizer){};
}

void resizer_set(struct resizer *resizer, int64_t target_bytes, struct memory_order order)
{
    resizer->order = order;
    resizer->target_bytes = target_bytes;
    resizer->unsent = true;
}

static void read_answer(void *context, struct qmp_reply reply)
{
    struct resizer *resizer = context;
    resizer->in_flight--;
    g_free(resizer->error);
    resizer->error = reply.error ? g_strdup_printf("%.200s", reply.error) : nullptr;
    if (!reply.result && !reply.error && resizer->in_flight == 0)
        resizer->unsent = true;
}

static void ask(struct resizer *resizer, struct qmp_channel *channel, const char *command,
                const char *other_arguments, int64_t value_bytes)
{
    g_autofree char *arguments =
        g_strdup_printf("{%s\"value\":%" PRId64 "}", other_arguments, value_bytes);
    resizer->in_flight++;
    qmp_channel_ask(channel, command, arguments, read_answer, resizer);
}

void resizer_send(struct resizer *resizer, struct qmp_channel *channel, const char *virtio_mem_path)
{
    unsigned allowed = resizer->target_bytes > resizer->sent_bytes ? MOST_IN_FLIGHT : 1;
    if (!resizer->unsent || resizer->in_flight >= allowed)
        return;
    resizer->sent_bytes = resizer->target_bytes;
    resizer->unsent = false;
    if (resizer->order.balloon_bytes != UNKNOWN)
        ask(resizer, channel, "balloon", "", resizer->order.balloon_bytes);
    if (resizer->order.requested_bytes != UNKNOWN && virtio_mem_path) {
        g_autofree char *property =
            g_strdup_printf("\"path\":%s,\"property\":\"requested-size\",", virtio_mem_path);
        ask(resizer, channel, "qom-set", property, resizer->order.requested_bytes);
    }
}

void resizer_disconnected(struct resizer *resizer)
{
    resizer->unsent |= resizer->in_flight > 0;
    resizer->in_flight = 0;
}

bool resizer_settled(const struct resizer *resizer)
{
    return !resizer->unsent && resizer->in_flight == 0;
}
