#include "hypervisor/qmp/resizer.h"

#include <inttypes.h>

/* Growth does not wait behind an unanswered target, up to this many. */
#define MOST_IN_FLIGHT 3

void resizer_clear(struct resizer *resizer)
{
    g_free(resizer->error);
    *resizer = (struct resizer){0};
}

void resizer_set(struct resizer *resizer, int64_t target_bytes)
{
    resizer->target_bytes = target_bytes;
    resizer->unsent = true;
}

static void read_answer(void *context, struct qmp_reply reply)
{
    struct resizer *resizer = context;
    resizer->in_flight--;
    g_free(resizer->error);
    resizer->error = reply.error ? g_strdup_printf("%.200s", reply.error) : NULL;
    if (!reply.result && !reply.error && resizer->in_flight == 0)
        resizer->unsent = true;
}

void resizer_send(struct resizer *resizer, struct qmp_channel *channel)
{
    unsigned allowed = resizer->target_bytes > resizer->sent_bytes ? MOST_IN_FLIGHT : 1;
    if (!resizer->unsent || resizer->in_flight >= allowed)
        return;
    char arguments[48];
    g_snprintf(arguments, sizeof arguments, "{\"value\":%" PRId64 "}", resizer->target_bytes);
    resizer->sent_bytes = resizer->target_bytes;
    resizer->unsent = false;
    resizer->in_flight++;
    qmp_channel_ask(channel, "balloon", arguments, read_answer, resizer);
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
