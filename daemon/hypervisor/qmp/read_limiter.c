#include "hypervisor/qmp/read_limiter.h"

#include "hypervisor/backend.h"
#include "hypervisor/qmp/figures.h"

#include <string.h>

void read_limiter_set(struct read_limiter *limiter, int64_t bytes_per_s)
{
    limiter->wanted_bytes_per_s = bytes_per_s;
    limiter->unsent = true;
}

static void count_reply(struct read_limiter *limiter, struct qmp_reply reply)
{
    limiter->in_flight--;
    limiter->result.has_failed |= !reply.result;
}

static void read_answer(void *context, struct qmp_reply reply)
{
    struct read_limiter *limiter = context;
    count_reply(limiter, reply);
    if (reply.result)
        limiter->result.bytes_per_s = limiter->sent_bytes_per_s;
}

/* QEMU names a group only for a disk that has limits. A drive's limit would outlast its medium. */
static bool is_ours_to_set(const json_t *disk, const char *device, int64_t bytes_per_s)
{
    const json_t *medium = json_object_get(disk, "inserted");
    if (!device || !medium || strstr(device, "flash") ||
        json_is_true(json_object_get(disk, "removable")))
        return false;
    return json_object_get(medium, "group") ? qmp_figure(medium, "bps_rd") % MIB == 1
                                            : bytes_per_s > 0;
}

static void limit_disk(struct read_limiter *limiter, const char *device)
{
    json_t *limits = json_pack("{ss sI si si si si si}", "id", device, "bps_rd",
                               (json_int_t)marked_read_limit(limiter->sent_bytes_per_s), "bps", 0,
                               "bps_wr", 0, "iops", 0, "iops_rd", 0, "iops_wr", 0);
    g_autofree char *arguments = json_dumps(limits, JSON_COMPACT);
    json_decref(limits);
    limiter->in_flight++;
    qmp_channel_ask(limiter->channel, "block_set_io_throttle", arguments, read_answer, limiter);
}

static void read_disks(void *context, struct qmp_reply reply)
{
    struct read_limiter *limiter = context;
    count_reply(limiter, reply);
    for (size_t i = 0; i < MIN(json_array_size(reply.result), MOST_LIMITED_DISKS); i++) {
        const json_t *disk = json_array_get(reply.result, i);
        const char *device = json_string_value(json_object_get(disk, "qdev"));
        if (is_ours_to_set(disk, device, limiter->sent_bytes_per_s))
            limit_disk(limiter, device);
    }
}

void read_limiter_send(struct read_limiter *limiter, struct qmp_channel *channel)
{
    if (!limiter->unsent || limiter->in_flight > 0)
        return;
    *limiter = (struct read_limiter){.wanted_bytes_per_s = limiter->wanted_bytes_per_s,
                                     .sent_bytes_per_s = limiter->wanted_bytes_per_s,
                                     .in_flight = 1,
                                     .channel = channel};
    qmp_channel_ask(channel, "query-block", nullptr, read_disks, limiter);
}

void read_limiter_disconnected(struct read_limiter *limiter)
{
    limiter->unsent |= limiter->in_flight > 0;
    limiter->in_flight = 0;
}

bool read_limiter_settled(const struct read_limiter *limiter)
{
    return !limiter->unsent && limiter->in_flight == 0;
}
