#include "host/clock.h"
#include "hypervisor/backend.h"
#include "hypervisor/qmp/figures.h"
#include "hypervisor/qmp/monitor_state.h"
#include "workers/timer.h"

#include <math.h>

/* One reset sends two events. */
#define RESET_ECHO_S 0.2
#define LONGEST_PROBE_GAP_S 60.0

static bool is_talking(const struct monitor *monitor)
{
    return monitor->phase != PHASE_DISCONNECTED && monitor->phase != PHASE_GREETING;
}

bool requests_has_work(const struct monitor *monitor)
{
    return monitor->wants_survey || monitor->wants_state || monitor->wants_sample ||
           !resizer_settled(&monitor->resizer) || !read_limiter_settled(&monitor->read_limiter);
}

static void begin_batch(struct monitor *monitor)
{
    if (monitor->wants_survey || (monitor->wants_sample && !monitor->machine.balloon_path)) {
        monitor->wants_survey = monitor->wants_state = false;
        monitor->phase = PHASE_INVENTORY;
        machine_ask_inventory(&monitor->machine, monitor->channel);
    } else if (monitor->wants_state) {
        monitor->wants_state = false;
        monitor->phase = PHASE_DETAILS;
        machine_ask_state(&monitor->machine, monitor->channel);
    } else if (monitor->wants_sample) {
        monitor->phase = PHASE_SAMPLING;
        sampler_begin(&monitor->sampler, monitor->channel, monitor->with_disk_counters);
    }
}

/* Calls no listener, so the operations may use it. */
static void send_what_is_due(struct monitor *monitor)
{
    if (monitor->phase == PHASE_DISCONNECTED)
        monitor_connect_soon(monitor);
    if (!is_talking(monitor))
        return;
    resizer_send(&monitor->resizer, monitor->channel, monitor->machine.virtio_mem_path);
    read_limiter_send(&monitor->read_limiter, monitor->channel);
    if (monitor->phase == PHASE_IDLE)
        begin_batch(monitor);
    qmp_channel_flush(monitor->channel);
}

static void note_request(struct monitor *monitor)
{
    if (is_talking(monitor) && qmp_channel_unanswered(monitor->channel) == 0)
        monitor->heard_s = clock_now_s();
}

static void request_sample(struct vm *vm, bool with_disk_counters)
{
    struct monitor *monitor = (struct monitor *)vm;
    monitor->wants_sample = true;
    monitor->with_disk_counters = with_disk_counters;
    monitor->sample_requested_s = clock_now_s();
    timer_set(monitor->sample_timer, EXCHANGE_TIMEOUT_S);
    note_request(monitor);
    send_what_is_due(monitor);
}

static void request_resize(struct vm *vm, int64_t target_bytes)
{
    struct monitor *monitor = (struct monitor *)vm;
    resizer_set(&monitor->resizer, target_bytes,
                virtio_mem_order(&vm->virtio_mem, target_bytes, clock_now_s()));
    monitor->sampler.checked_actual_bytes = UNKNOWN; /* Our own move could hide a new DIMM's. */
    monitor->owes_resized = true;
    timer_set(monitor->resize_timer, EXCHANGE_TIMEOUT_S);
    note_request(monitor);
    send_what_is_due(monitor);
}

static void request_read_limit(struct vm *vm, int64_t bytes_per_s)
{
    struct monitor *monitor = (struct monitor *)vm;
    read_limiter_set(&monitor->read_limiter, bytes_per_s);
    vm->read_limit.is_changing = true;
    note_request(monitor);
    send_what_is_due(monitor);
}

const struct vm_operations requests_operations = {request_sample, request_resize,
                                                  request_read_limit};

static void deliver_sample(struct monitor *monitor, struct sample sample)
{
    sample.requested_s = monitor->sample_requested_s;
    sample.received_s = clock_now_s();
    system_correct_sample(monitor->vm.facts.system, &sample);
    monitor->wants_sample = false;
    event_del(monitor->sample_timer);
    monitor->listener->sampled(monitor->listener->context, &monitor->vm, &sample);
}

static void deliver_resized(struct monitor *monitor, const char *error)
{
    monitor->owes_resized = false;
    event_del(monitor->resize_timer);
    monitor->listener->resized(monitor->listener->context, &monitor->vm, error);
}

/* What the sample has gathered no longer describes the guest. If still wanted, it starts again. */
static void abandon_sample(struct monitor *monitor)
{
    if (monitor->phase == PHASE_SAMPLING || monitor->phase == PHASE_WAITING)
        monitor->phase = PHASE_DRAINING;
    event_del(monitor->reread_timer);
    sampler_forget(&monitor->sampler);
}

static void observe_virtio_mem(struct monitor *monitor)
{
    struct virtio_mem_reading device = machine_virtio_mem(&monitor->machine);
    virtio_mem_observe(&monitor->vm.virtio_mem, &device);
}

static void finish_sample(struct monitor *monitor)
{
    bool has_arrived = monitor->was_arriving && monitor->machine.run_state != RUN_STATE_ARRIVING;
    if (machine_needs_survey(&monitor->machine) || has_arrived) {
        monitor->wants_survey = true;
        abandon_sample(monitor);
        return;
    }
    struct sample sample = monitor->sampler.sample;
    sample.requested_s = monitor->sample_requested_s;
    sample.received_s = clock_now_s();
    observe_virtio_mem(monitor);
    virtio_mem_complete_sample(&monitor->vm.virtio_mem, &sample);
    /* The phase still holds back any batch that the listener's calls would start. */
    notify_facts(monitor);
    monitor->phase = PHASE_IDLE;
    monitor->wants_survey |= sample.freshness == SAMPLE_FAILED;
    deliver_sample(monitor, sample);
}

static void continue_sample(struct monitor *monitor)
{
    switch (sampler_continue(&monitor->sampler, monitor->channel)) {
    case SAMPLER_ASKED:
        break;
    case SAMPLER_WAITS:
        monitor->phase = PHASE_WAITING;
        timer_set(monitor->reread_timer, monitor->sampler.result.wait_s);
        break;
    case SAMPLER_DONE:
        finish_sample(monitor);
        break;
    }
}

static void finish_survey(struct monitor *monitor)
{
    bool owes_sample = monitor->wants_sample && !monitor->machine.balloon_path;
    sampler_forget(&monitor->sampler);
    observe_virtio_mem(monitor);
    /* A server that gives no size at all is no VM that we can describe. */
    if (monitor->appeared || machine_facts(&monitor->machine).maximum_bytes > 0)
        notify_facts(monitor);
    monitor->phase = PHASE_IDLE;
    if (owes_sample) {
        struct sample sample = blank_sample(SAMPLE_STALE, 0);
        sample.actual_before_bytes = sample.actual_after_bytes = monitor->vm.facts.maximum_bytes;
        deliver_sample(monitor, sample);
    }
}

static void finish_batch(struct monitor *monitor)
{
    if (monitor->phase == PHASE_INVENTORY) {
        monitor->phase = PHASE_DETAILS;
        machine_ask_details(&monitor->machine, monitor->channel);
    } else if (monitor->phase == PHASE_DETAILS) {
        finish_survey(monitor);
    } else if (monitor->phase == PHASE_SAMPLING) {
        continue_sample(monitor);
    }
    if (monitor->phase == PHASE_DRAINING && qmp_channel_unanswered(monitor->channel) == 0) {
        sampler_forget(&monitor->sampler);
        monitor->phase = PHASE_IDLE;
    }
}

void requests_advance(void *context)
{
    struct monitor *monitor = context;
    if (!is_talking(monitor))
        return;
    bool batch_answered = qmp_channel_unanswered(monitor->channel) <=
                          monitor->resizer.in_flight + monitor->read_limiter.in_flight;
    if (qmp_channel_unanswered(monitor->channel) == 0)
        monitor->heard_s = clock_now_s();
    if (resizer_settled(&monitor->resizer))
        virtio_mem_answered(&monitor->vm.virtio_mem, clock_now_s());
    if (read_limiter_settled(&monitor->read_limiter))
        monitor->vm.read_limit = monitor->read_limiter.result;
    if (batch_answered)
        finish_batch(monitor);
    notify_events(monitor);
    if (monitor->owes_resized && resizer_settled(&monitor->resizer))
        deliver_resized(monitor, monitor->resizer.error);
    send_what_is_due(monitor);
    if (monitor->shared && monitor->phase == PHASE_IDLE && !requests_has_work(monitor))
        monitor_disconnect(monitor);
}

void requests_greeted(void *context)
{
    struct monitor *monitor = context;
    monitor->phase = PHASE_IDLE;
    monitor->heard_s = clock_now_s();
    qmp_channel_ask(monitor->channel, "qmp_capabilities", nullptr, nullptr, nullptr);
}

static void handle_reset(struct monitor *monitor)
{
    double now_s = clock_now_s();
    if (now_s - monitor->reset_s > RESET_ECHO_S) {
        monitor->reset_s = now_s;
        note_event(monitor, EVENT_RESET);
    }
    system_note_reset(&monitor->machine.detector);
    virtio_mem_note_reset(&monitor->vm.virtio_mem, now_s);
}

void requests_event(void *context, const char *name, const json_t *data)
{
    static const char *const of_state[] = {"RESET",  "STOP",      "RESUME",         "SUSPEND",
                                           "WAKEUP", "MIGRATION", "GUEST_PANICKED", nullptr};
    static const char *const of_devices[] = {"DEVICE_DELETED", "ACPI_DEVICE_OST",
                                             "MEMORY_DEVICE_SIZE_CHANGE", nullptr};
    struct monitor *monitor = context;
    if (g_str_equal(name, "RESET"))
        handle_reset(monitor);
    else if (g_str_equal(name, "POWERDOWN"))
        note_event(monitor, EVENT_POWERDOWN);
    else if (g_str_equal(name, "BALLOON_CHANGE") &&
             qmp_figure(data, "actual") != monitor->sampler.sample.actual_after_bytes)
        note_event(monitor, EVENT_BALLOON_MOVED);

    /* Each sample reads a device that we drive. */
    if (g_str_equal(name, "MEMORY_DEVICE_SIZE_CHANGE") &&
        virtio_mem_is_driven(&monitor->vm.virtio_mem)) {
        note_event(monitor, EVENT_BALLOON_MOVED);
        return;
    }
    if (g_strv_contains(of_state, name))
        monitor->wants_state = true;
    else if (g_strv_contains(of_devices, name))
        monitor->wants_survey = true;
    else
        return;
    abandon_sample(monitor);
}

/* A frozen QEMU answers everything when it thaws, but a server that lost our commands never will,
 * and only a later reply can tell the two apart. The gap between these probes keeps doubling. */
static void probe_if_silent(struct monitor *monitor)
{
    double now_s = clock_now_s();
    double gap_s = fmax(monitor->probed_s - monitor->heard_s, EXCHANGE_TIMEOUT_S);
    if (now_s - fmax(monitor->probed_s, monitor->heard_s) < fmin(gap_s, LONGEST_PROBE_GAP_S))
        return;
    monitor->probed_s = now_s;
    qmp_channel_ask(monitor->channel, "query-status", nullptr, nullptr, nullptr);
}

void requests_poll(struct monitor *monitor)
{
    enum obstacle obstacle = monitor->vm.facts.is_pinned
                                 ? machine_unpinned_obstacle(&monitor->machine)
                                 : machine_facts(&monitor->machine).obstacle;
    /* The end of a migration may send no event, and on a shared socket nothing does. */
    monitor->wants_state |=
        obstacle == OBSTACLE_MIGRATING || (monitor->shared && obstacle == OBSTACLE_PAUSED);
    if (is_talking(monitor) && qmp_channel_unanswered(monitor->channel) > 0)
        probe_if_silent(monitor);
    if (requests_has_work(monitor))
        note_request(monitor);
    if (monitor->channel || requests_has_work(monitor))
        send_what_is_due(monitor);
}

static void on_reread(evutil_socket_t, short, void *context)
{
    struct monitor *monitor = context;
    monitor->phase = PHASE_SAMPLING;
    sampler_read(&monitor->sampler, monitor->channel);
    qmp_channel_flush(monitor->channel);
}

static void on_sample_timeout(evutil_socket_t, short, void *context)
{
    struct monitor *monitor = context;
    abandon_sample(monitor);
    deliver_sample(monitor, blank_sample(SAMPLE_FAILED, 0));
    requests_advance(monitor);
}

static void on_resize_timeout(evutil_socket_t, short, void *context)
{
    deliver_resized(context, "QEMU does not answer; it gets the target when it does");
}

void requests_init(struct monitor *monitor)
{
    monitor->sample_timer = evtimer_new(monitor->loop, on_sample_timeout, monitor);
    monitor->reread_timer = evtimer_new(monitor->loop, on_reread, monitor);
    monitor->resize_timer = evtimer_new(monitor->loop, on_resize_timeout, monitor);
    requests_forget(monitor);
}

void requests_forget(struct monitor *monitor)
{
    event_del(monitor->sample_timer);
    event_del(monitor->resize_timer);
    abandon_sample(monitor);
    machine_clear(&monitor->machine);
    resizer_clear(&monitor->resizer);
    monitor->read_limiter = (struct read_limiter){};
    monitor->vm.read_limit = (struct read_limit){};
    monitor->vm.virtio_mem = (struct virtio_mem){};
    monitor->wants_survey = true;
    monitor->wants_state = monitor->wants_sample = monitor->owes_resized = false;
    monitor->untold_events = 0;
    monitor->was_arriving = false;
}

void requests_clear(struct monitor *monitor)
{
    requests_forget(monitor);
    event_free(monitor->sample_timer);
    event_free(monitor->reread_timer);
    event_free(monitor->resize_timer);
}
