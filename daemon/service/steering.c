/* Samples in and orders out, for each managed VM. */
#include "service/daemon.h"

#include "host/clock.h"

/* Disk counters and RSS cost more than the rest of a sample, and no burst waits for them. */
#define DETAIL_PERIOD_S 0.8
#define PROCESS_REREAD_S 300.0
#define TIMER_SLACK_S 0.002

static void request_sample(struct steered_vm *vm, double now_s)
{
    vm->detailed = now_s >= vm->detailed_s + DETAIL_PERIOD_S;
    if (vm->detailed)
        vm->detailed_s = now_s;
    if (vm->alarm)
        cpu_alarm_restart(vm->alarm);
    vm->has_run = false;
    vm->sampling = true;
    vm->managed.vm->operations->sample(vm->managed.vm, vm->detailed);
}

static void schedule_sample(struct steered_vm *vm, double now_s)
{
    if (vm->sampling || vm->daemon->phase == PHASE_STOPPING)
        return;
    struct watch watch = guest_watch(vm->managed.guest);
    double due_s = vm->has_run ? watch.earliest_s : watch.latest_s;
    if (due_s <= now_s + TIMER_SLACK_S) {
        request_sample(vm, now_s);
        return;
    }
    if (vm->alarm && !vm->has_run)
        cpu_alarm_set(vm->alarm, watch.cpu_s);
    if (due_s != vm->timer_s) {
        struct timeval wait = timeval_of(due_s - now_s);
        evtimer_add(vm->timer, &wait);
        vm->timer_s = due_s;
    }
}

static void on_timer(evutil_socket_t fd G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *context)
{
    struct steered_vm *vm = context;
    vm->timer_s = 0;
    schedule_sample(vm, clock_now_s());
}

static void on_alarm(void *context)
{
    struct steered_vm *vm = context;
    if (vm->sampling)
        return; /* left over from before the restart */
    vm->has_run = true;
    schedule_sample(vm, clock_now_s());
}

static void send_order(struct steered_vm *vm, const struct order *order)
{
    struct managed_vm *managed = &vm->managed;
    if (!vm->daemon->service.policy.dry_run) {
        vm->resizing = true;
        managed->vm->operations->resize(managed->vm, order->target_bytes);
    }
    managed->grow_count += order->target_bytes > order->from_bytes;
    managed->shrink_count += order->target_bytes < order->from_bytes;
}

void steer(struct steered_vm *vm, double now_s)
{
    struct order order;
    bool ordered = guest_take_order(vm->managed.guest, &order);
    if (ordered)
        send_order(vm, &order);
    schedule_sample(vm, now_s);

    struct service *service = &vm->daemon->service;
    if (vm->daemon->phase == PHASE_RUNNING && vm->daemon->options->job == JOB_SERVE)
        narrate_vm(&vm->narration, service, &vm->managed, now_s);
    if (ordered)
        narrate_order(&vm->narration, service, &vm->managed, &order, now_s);
    saving_note_debt(vm);
}

void steer_all(struct daemon *daemon, double now_s)
{
    for (unsigned i = 0; i < daemon->service.vms->len; i++)
        steer(vm_at(daemon, i), now_s);
}

static void on_sampled(void *context G_GNUC_UNUSED, struct vm *source, const struct sample *sample)
{
    struct steered_vm *vm = source->listener_data;
    if (!vm)
        return;
    vm->sampling = false;
    if (vm->daemon->phase == PHASE_STOPPING)
        return;

    struct sample full = *sample;
    if (vm->pid > 0 && vm->detailed)
        full.rss_bytes = process_rss_bytes(vm->pid);
    vm->managed.peak_rss_bytes = max_bytes(vm->managed.peak_rss_bytes, full.rss_bytes);
    vm->managed.sample_count++;
    guest_observe(vm->managed.guest, &full);

    double now_s = clock_now_s();
    steer(vm, now_s);
    if (now_s >= vm->process_read_s + PROCESS_REREAD_S)
        roster_refresh(vm);
}

static void on_happened(void *context G_GNUC_UNUSED, struct vm *source, enum vm_event event)
{
    struct steered_vm *vm = source->listener_data;
    if (!vm)
        return;
    double now_s = clock_now_s();
    guest_notify(vm->managed.guest, event, now_s);
    steer(vm, now_s);
}

static void report_resize(struct steered_vm *vm, const char *error)
{
    if (!error && !vm->resize_failed)
        return;
    vm->resize_failed = error != NULL;
    g_autofree char *subject = g_strconcat("resizing ", vm->managed.vm->name, NULL);
    narrate_trouble(&vm->daemon->service, subject, error);
}

static void on_resized(void *context G_GNUC_UNUSED, struct vm *source, const char *error)
{
    struct steered_vm *vm = source->listener_data;
    if (!vm)
        return;
    vm->resizing = false;
    report_resize(vm, error);
    if (error)
        guest_order_failed(vm->managed.guest, clock_now_s());
}

void steering_listen(struct hypervisor_listener *listener)
{
    listener->sampled = on_sampled;
    listener->happened = on_happened;
    listener->resized = on_resized;
}

void steering_start(struct steered_vm *vm)
{
    vm->timer = evtimer_new(vm->daemon->service.loop, on_timer, vm);
    vm->alarm = process_kind(vm->pid) == PROCESS_RELAY
                    ? NULL
                    : cpu_alarm_new(vm->daemon->alarms, vm->pid, on_alarm, vm);
}

void steering_stop(struct steered_vm *vm)
{
    if (vm->daemon->phase == PHASE_RUNNING)
        report_resize(vm, NULL);
    event_free(vm->timer);
    cpu_alarm_free(vm->alarm);
}
