#include "hypervisor/qmp/sampler.h"

#include "hypervisor/qmp/figures.h"

/* An outgoing migration sends no event. Samples ask about it, but not each of the many that watch a
 * busy guest. */
#define ROUTINE_CHECK_GAP_S 0.5

static void read_size_before(void *context, struct qmp_reply reply)
{
    struct sampler *sampler = context;
    sampler->sample.actual_before_bytes = machine_read_actual(sampler->machine, reply);
}

static void read_size_after(void *context, struct qmp_reply reply)
{
    struct sampler *sampler = context;
    sampler->sample.actual_after_bytes = machine_read_actual(sampler->machine, reply);
}

static void read_baseline(void *context, struct qmp_reply reply)
{
    struct sampler *sampler = context;
    struct statistics statistics = qmp_statistics(reply.result);
    if (reply.result)
        freshness_baseline(&sampler->tracker, &statistics);
    else
        freshness_forget(&sampler->tracker);
}

static void note_refresh(void *context, struct qmp_reply)
{
    struct sampler *sampler = context;
    freshness_refreshed(&sampler->tracker, moment_now());
}

static void read_statistics(void *context, struct qmp_reply reply)
{
    struct sampler *sampler = context;
    sampler->reading = qmp_statistics(reply.result);
    sampler->has_reading = true;
    /* Were it judged, the next reading would look like a change. */
    if (!json_is_object(json_object_get(reply.result, "stats"))) {
        sampler->result = (struct freshness_result){.reached = true, .freshness = SAMPLE_STALE};
        freshness_forget(&sampler->tracker);
    }
}

static void read_disks(void *context, struct qmp_reply reply)
{
    struct sampler *sampler = context;
    sampler->sample.disk_read_bytes = qmp_disk_total(reply.result, "rd_bytes");
    sampler->sample.disk_read_requests = qmp_disk_total(reply.result, "rd_operations");
    sampler->sample.disk_written_bytes = qmp_disk_total(reply.result, "wr_bytes");
}

static void note_memory_checked(void *context, struct qmp_reply reply)
{
    struct sampler *sampler = context;
    read_size_after(sampler, reply);
    sampler->checked_actual_bytes = sampler->sample.actual_after_bytes;
}

static int64_t wanted_interval_s(const struct sampler *sampler)
{
    int64_t found_s = sampler->machine->polling_interval_s;
    return found_s > 0 ? found_s : sampler->default_interval_s;
}

static void set_interval(struct sampler *sampler, struct qmp_channel *channel,
                         qmp_reply_handler *handler)
{
    sampler->interval_set_s = wanted_interval_s(sampler);
    machine_set_polling_interval(sampler->machine, channel, sampler->interval_set_s, handler,
                                 sampler);
}

static void ask_state(struct sampler *sampler, struct qmp_channel *channel)
{
    machine_ask_state(sampler->machine, channel);
    sampler->state_checked = true;
}

/* A new DIMM moves `actual` and may send no event, so any move calls for a look at the memory. */
static void ask_size_after(struct sampler *sampler, struct qmp_channel *channel, bool check_memory)
{
    qmp_channel_ask(channel, "query-balloon", nullptr,
                    check_memory ? note_memory_checked : read_size_after, sampler);
    if (machine_virtio_mem(sampler->machine).block_bytes > 0)
        machine_ask_memory_devices(sampler->machine, channel);
    else if (check_memory)
        machine_ask_memory_size(sampler->machine, channel);
    sampler->size_follows_reading = true;
}

void sampler_forget(struct sampler *sampler)
{
    freshness_forget(&sampler->tracker);
    sampler->guest_answers = false;
    sampler->checked_actual_bytes = UNKNOWN;
}

void sampler_read(struct sampler *sampler, struct qmp_channel *channel)
{
    machine_ask_statistics(sampler->machine, channel, read_statistics, sampler);
    sampler->size_follows_reading = false;
    /* The first reading is usually the last. */
    if (sampler->tracker.readings == 0)
        ask_size_after(sampler, channel,
                       sampler->checked_actual_bytes == UNKNOWN || sampler->misses_events);
}

void sampler_begin(struct sampler *sampler, struct qmp_channel *channel, bool with_disk_counters)
{
    struct machine *machine = sampler->machine;
    struct moment now = moment_now();
    bool routine_check = now.steady_s - sampler->routine_check_s >= ROUTINE_CHECK_GAP_S;
    sampler->sample = blank_sample(SAMPLE_FAILED, now.steady_s);
    sampler->result = (struct freshness_result){.wait_s = sampler->tracker.first_wait_s};
    sampler->has_reading = false;
    sampler->state_checked = false;

    qmp_channel_ask(channel, "query-balloon", nullptr, read_size_before, sampler);
    if (routine_check)
        sampler->routine_check_s = now.steady_s;
    /* Every time: the refresh overwrites whatever another client has set since the last. */
    machine_ask_polling_interval(machine, channel);
    if (freshness_begin(&sampler->tracker, wanted_interval_s(sampler), now))
        machine_ask_statistics(machine, channel, read_baseline, sampler);
    machine_set_polling_interval(machine, channel, 0, nullptr, nullptr);
    set_interval(sampler, channel, note_refresh);

    /* These fill the time that the guest takes to answer. */
    if (sampler->misses_events || !sampler->guest_answers)
        ask_state(sampler, channel);
    else if (routine_check)
        machine_ask_migration(machine, channel);
    if (with_disk_counters)
        qmp_channel_ask(channel, "query-blockstats", nullptr, read_disks, sampler);
    if (sampler->result.wait_s == 0)
        sampler_read(sampler, channel);
}

/* Asks for whatever the result has left open. */
static void ask_remainder(struct sampler *sampler, struct qmp_channel *channel)
{
    const struct sample *sample = &sampler->sample;
    bool moved = sample->actual_after_bytes != sampler->checked_actual_bytes;
    if (sampler->interval_set_s != wanted_interval_s(sampler))
        set_interval(sampler, channel, nullptr);
    if (sampler->result.freshness == SAMPLE_STALE && !sampler->state_checked)
        ask_state(sampler, channel);
    if (!sampler->size_follows_reading) {
        ask_size_after(sampler, channel, moved);
    } else if (moved && sample->actual_after_bytes != UNKNOWN) {
        machine_ask_memory_size(sampler->machine, channel);
        sampler->checked_actual_bytes = sample->actual_after_bytes;
    }
}

static void finish(struct sampler *sampler)
{
    struct sample *sample = &sampler->sample;
    if (sample->actual_before_bytes == UNKNOWN || sample->actual_after_bytes == UNKNOWN) {
        *sample = blank_sample(SAMPLE_FAILED, sample->requested_s);
        sampler_forget(sampler);
        return;
    }
    sample->freshness = sampler->result.freshness;
    statistics_copy_to_sample(&sampler->reading, sample);
    system_observe(&sampler->machine->detector, &sampler->reading,
                   sample->freshness == SAMPLE_FRESH);
    sampler->guest_answers =
        sample->freshness != SAMPLE_STALE && sampler->machine->driver != DRIVER_ABSENT;
}

enum sampler_step sampler_continue(struct sampler *sampler, struct qmp_channel *channel)
{
    const struct machine *machine = sampler->machine;
    if (sampler->has_reading && !sampler->result.reached) {
        bool can_answer =
            machine->run_state == RUN_STATE_RUNNING && machine->driver != DRIVER_ABSENT;
        sampler->result =
            freshness_check(&sampler->tracker, &sampler->reading, can_answer, moment_now());
        sampler->has_reading = false;
    }
    if (!sampler->result.reached)
        return SAMPLER_WAITS;
    ask_remainder(sampler, channel);
    if (qmp_channel_unanswered(channel) > 0)
        return SAMPLER_ASKED;
    finish(sampler);
    return SAMPLER_DONE;
}
