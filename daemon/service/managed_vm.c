#include "service/managed_vm.h"

#include "host/clock.h"
#include "service/sample_timer.h"
#include "service/state.h"
#include "service/troubles.h"
#include "service/vm_settings.h"
#include "text/text.h"

/* Disk counters and RSS cost more than the rest of a sample, and no burst waits for them. */
#define DETAIL_PERIOD_S 0.8
#define PROCESS_REREAD_S 300.0
#define SAVE_PERIOD_S 300.0
#define LEARNING_S 600.0

static bool is_serving(const struct managed_vm *vm)
{
    return vm->daemon->phase == PHASE_RUNNING && vm->daemon->options->job == JOB_SERVE;
}

static void set_trouble(const struct managed_vm *vm, const char *activity, const char *problem)
{
    g_autofree char *subject = g_strconcat(activity, " ", vm->source->name, nullptr);
    troubles_set(vm->daemon->troubles, subject, problem);
}

/* Memory stays owed until the hypervisor has taken the order that gives it back. A limit on reads
 * is a debt too, so that --give-back looks for it. */
static struct guest_memory memory_to_save(const struct managed_vm *vm)
{
    struct guest_memory memory = guest_save(vm->guest);
    bool is_limited = read_throttle_may_be_on(&vm->read_throttle, vm->source);
    if (memory.target_bytes == 0 && (vm->is_resizing || vm->has_resize_failed || is_limited))
        memory.target_bytes = vm->facts.configured_bytes;
    return memory;
}

static void save(struct managed_vm *vm, enum write_urgency urgency)
{
    struct vm_record record = {.memory = memory_to_save(vm),
                               .own_hold = vm->own_hold,
                               .configured_bytes = vm->facts.configured_bytes,
                               .pluggable_bytes = vm->facts.pluggable_bytes,
                               .process = vm->process,
                               .saved = vm->savings.saved,
                               .harm = vm->harm.totals};
    vm->is_saved_as_owed = record.memory.target_bytes > 0;
    vm->save_due_s = clock_now_s() + SAVE_PERIOD_S;
    state_remember(vm->daemon->state, vm->source->key, &record, guest_demand(vm->guest));
    state_write(vm->daemon->state, urgency);
}

void managed_vm_save(struct managed_vm *vm)
{
    save(vm, WRITE_AT_ONCE);
}

static void restore(struct managed_vm *vm, double now_s)
{
    const struct state *state = vm->daemon->state;
    struct vm_record record = {.memory.hold = state_host_hold(state)};
    if (!state_recall(state, vm->source->key, &vm->process, &record, guest_demand(vm->guest)))
        vm->forgettable_until_s = now_s + LEARNING_S;
    guest_restore(vm->guest, &record.memory);
    vm->own_hold = record.own_hold;
    vm->is_saved_as_owed = record.memory.target_bytes > 0;
    vm->save_due_s = now_s + SAVE_PERIOD_S;
    savings_init(&vm->savings, &record.saved);
    harm_init(&vm->harm, &record.harm, now_s);
}

/* A virtio-mem device does not say whose its requested size is. */
static void recall_pluggable(const struct managed_vm *vm)
{
    struct vm_record record;
    if (state_recall(vm->daemon->state, vm->source->key, &vm->process, &record, nullptr) &&
        record.pluggable_bytes > 0)
        vm_recall_pluggable(vm->source, record.memory.target_bytes ? record.pluggable_bytes : 0);
}

static void plan_sample(struct managed_vm *vm, double now_s)
{
    if (vm->is_sampling || vm->daemon->phase != PHASE_RUNNING)
        return;
    struct watch watch = guest_watch(vm->guest);
    if (!sample_timer_is_due(vm->sample_timer, &watch, now_s))
        return;
    vm->is_sample_detailed = now_s >= vm->detailed_s + DETAIL_PERIOD_S;
    if (vm->is_sample_detailed)
        vm->detailed_s = now_s;
    vm->cpu_us = sample_timer_restart(vm->sample_timer);
    vm->is_sampling = true;
    vm->source->operations->sample(vm->source, vm->is_sample_detailed);
}

static void on_sample_timer(void *vm)
{
    plan_sample(vm, clock_now_s());
}

static void resize(struct managed_vm *vm, int64_t target_bytes)
{
    vm->is_resizing = true;
    vm->source->operations->resize(vm->source, target_bytes);
}

static void send_order(struct managed_vm *vm, const struct order *order)
{
    if (vm->daemon->is_dry_run) {
        dry_run_take_order(&vm->dry_run, order->target_bytes);
    } else {
        resize(vm, order->target_bytes);
        savings_note_order(&vm->savings, order->from_bytes, order->target_bytes);
    }
    vm->counts.grows += order->target_bytes > order->from_bytes;
    vm->counts.shrinks += order->target_bytes < order->from_bytes;
}

void managed_vm_limit_reads(struct managed_vm *vm, int64_t bytes_per_s, double now_s)
{
    if (!vm->daemon->is_dry_run)
        read_throttle_follow(&vm->read_throttle, vm->source, bytes_per_s, now_s);
}

void managed_vm_act(struct managed_vm *vm, double now_s)
{
    struct order order;
    bool has_order = guest_take_order(vm->guest, &order);
    if (has_order)
        send_order(vm, &order);
    plan_sample(vm, now_s);

    struct guest_report report = guest_report(vm->guest);
    managed_vm_limit_reads(vm, is_serving(vm) ? report.read_limit_bytes_per_s : 0, now_s);
    vm->counts.distresses += report.state == STATE_DISTRESSED && !vm->is_distressed;
    vm->is_distressed = report.state == STATE_DISTRESSED;
    if (is_serving(vm))
        vm_log_update(&vm->log, vm, &report, now_s);
    if (has_order)
        vm_log_order(&vm->log, vm, &report, &order, now_s);

    bool is_owed = memory_to_save(vm).target_bytes > 0;
    if (is_owed && !vm->is_saved_as_owed)
        save(vm, WRITE_AT_ONCE);
    else if (has_order || is_owed != vm->is_saved_as_owed || now_s >= vm->save_due_s)
        save(vm, WRITE_SOON);
}

static void watch_process(struct managed_vm *vm, double now_s)
{
    const struct daemon *daemon = vm->daemon;
    vm->pid = vm->source->pid;
    vm->process = process_id_read(vm->pid);
    vm->process_read_s = 0;
    vm->booted_s = vm->process.pid > 0 ? process_id_started_s(&vm->process) : now_s;
    vm->sample_timer =
        sample_timer_new(daemon->loop, daemon->cpu_alarms, vm->pid, on_sample_timer, vm);
    if (vm->pid > 0)
        host_add_process(daemon->host, vm->pid);
}

static void unwatch_process(struct managed_vm *vm)
{
    sample_timer_free(vm->sample_timer);
    if (vm->pid > 0)
        host_remove_process(vm->daemon->host, vm->pid);
}

/* Its pid was found late, or QEMU was restarted unseen. */
static void change_process(struct managed_vm *vm, double now_s)
{
    unwatch_process(vm);
    watch_process(vm, now_s);
    savings_init(&vm->savings, &(struct saved_memory){});
    harm_init(&vm->harm, &(struct harm_totals){}, now_s);
}

static enum obstacle find_obstacle(struct managed_vm *vm, bool has_explicit_floor, double now_s)
{
    if (vm->pid > 0 && now_s >= vm->process_read_s + 1)
        vm->process_obstacle = process_obstacle(vm->pid);
    vm->process_read_s = now_s;

    /* QEMU refuses to lock memory beside virtio-mem, so passthrough has pinned it. */
    if (vm->facts.pluggable_bytes > 0 && (vm->process_obstacle == OBSTACLE_PASSTHROUGH ||
                                          vm->process_obstacle == OBSTACLE_LOCKED_MEMORY)) {
        vm->facts.is_pinned = true;
        return vm->source->facts.obstacle;
    }
    enum obstacle obstacle = vm->source->facts.obstacle;
    if (obstacle != OBSTACLE_NONE && obstacle != OBSTACLE_FIXED_MEMORY)
        return obstacle;
    return vm->process_obstacle != OBSTACLE_NONE || has_explicit_floor ? vm->process_obstacle
                                                                       : obstacle;
}

static void resolve_settings(struct managed_vm *vm, double now_s)
{
    g_free(vm->label);
    vm->label = printable_text(vm->source->name);

    g_autoptr(GError) error = nullptr;
    struct vm_settings settings = vm_settings_resolve(vm->daemon->config, vm->source, &error);
    set_trouble(vm, "settings of", error ? error->message : nullptr);
    vm->policy = settings.policy;
    if (vm->is_bystander)
        vm->policy.reclaim = RECLAIM_NEVER;
    vm->own_floor_bytes = settings.own_floor_bytes;
    vm->has_bad_settings = error != nullptr;

    vm->facts = vm->source->facts;
    vm->facts.obstacle = find_obstacle(vm, settings.has_explicit_floor, now_s);
    vm->facts.cpu_clock_readable = sample_timer_has_cpu_clock(vm->sample_timer);
    vm->facts.limit_mask = host_limit_mask(vm->daemon->host, vm->pid);
}

struct managed_vm *managed_vm_new(const struct daemon *daemon, struct vm *source)
{
    double now_s = clock_now_s();
    struct managed_vm *vm = g_new(struct managed_vm, 1);
    *vm = (struct managed_vm){
        .daemon = daemon, .source = source, .real_size_bytes = UNKNOWN, .real_rss_bytes = UNKNOWN};
    vm->escaped_key = g_uri_escape_string(source->key, "/:", FALSE);
    dry_run_init(&vm->dry_run);
    watch_process(vm, now_s);
    recall_pluggable(vm);
    resolve_settings(vm, now_s);
    vm->guest = guest_new(daemon->controller, &vm->policy, &vm->facts, now_s);
    restore(vm, now_s);
    vm->is_bystander = daemon->options->job == JOB_GIVE_BACK && !vm->is_saved_as_owed;
    if (vm->is_bystander)
        managed_vm_refresh(vm);
    if (is_serving(vm))
        vm_log_found(&vm->log, vm);
    managed_vm_act(vm, now_s);
    return vm;
}

/* On a host of short-lived VMs, each with a new name, the state would else grow with every one. */
static bool is_worth_keeping(const struct managed_vm *vm)
{
    bool has_exited = vm->process.pid > 0 && !process_id_is_running(&vm->process);
    return !has_exited || clock_now_s() >= vm->forgettable_until_s ||
           guest_save(vm->guest).hold != state_host_hold(vm->daemon->state) ||
           vm->own_hold != HOLD_NONE;
}

void managed_vm_free(struct managed_vm *vm)
{
    vm_log_flush(&vm->log, vm);
    save(vm, WRITE_SOON);
    if (!is_worth_keeping(vm))
        state_forget(vm->daemon->state, vm->source->key);
    unwatch_process(vm);
    guest_free(vm->guest);
    g_free(vm->label);
    g_free(vm->escaped_key);
    g_free(vm);
}

void managed_vm_refresh(struct managed_vm *vm)
{
    double now_s = clock_now_s();
    bool is_new_process = vm->source->pid != vm->pid;
    bool is_replugged = vm->source->facts.pluggable_bytes != vm->facts.pluggable_bytes;
    if (is_new_process)
        change_process(vm, now_s);
    resolve_settings(vm, now_s);
    guest_update(vm->guest, &vm->policy, &vm->facts, now_s);
    if (is_new_process || is_replugged)
        save(vm, WRITE_AT_ONCE);
    managed_vm_act(vm, now_s);
}

static struct sample with_process_figures(const struct managed_vm *vm, struct sample sample)
{
    if (sample.freshness != SAMPLE_FAILED)
        sample.cpu_us = vm->cpu_us;
    if (vm->pid > 0 && vm->is_sample_detailed) {
        sample.rss_bytes = process_rss_bytes(vm->pid);
        sample.ksm_bytes = process_ksm_bytes(vm->pid);
    }
    return sample;
}

void managed_vm_observe(struct managed_vm *vm, const struct sample *sample)
{
    vm->is_sampling = false;
    if (vm->daemon->phase != PHASE_RUNNING)
        return;

    struct sample real = with_process_figures(vm, *sample);
    if (real.actual_after_bytes != UNKNOWN)
        vm->real_size_bytes = min_bytes(real.actual_after_bytes, vm->facts.maximum_bytes);
    if (real.rss_bytes != UNKNOWN)
        vm->real_rss_bytes = real.rss_bytes;
    vm->counts.samples++;

    struct sample shown = vm->daemon->is_dry_run ? dry_run_imagine(&vm->dry_run, &real) : real;
    guest_observe(vm->guest, &shown);
    savings_observe(&vm->savings, &real, guest_report(vm->guest).evicted_bytes,
                    vm->facts.has_free_page_reporting);

    double now_s = clock_now_s();
    managed_vm_act(vm, now_s);
    if (now_s >= vm->process_read_s + PROCESS_REREAD_S)
        managed_vm_refresh(vm);
}

void managed_vm_notify(struct managed_vm *vm, enum vm_event event, double now_s)
{
    if (event == EVENT_RESET)
        vm->booted_s = now_s;
    /* The new kernel reports all its free pages, so the host would have them without us. */
    if (event == EVENT_RESET && vm->facts.has_free_page_reporting)
        savings_init(&vm->savings, &(struct saved_memory){});
    guest_notify(vm->guest, event, now_s);
    managed_vm_act(vm, now_s);
}

void managed_vm_resized(struct managed_vm *vm, const char *error)
{
    if (error || vm->has_resize_failed)
        set_trouble(vm, "resizing", error);
    vm->is_resizing = false;
    vm->has_resize_failed = error != nullptr;
    if (error && vm->daemon->is_dry_run)
        vm->raised_bytes = 0;
    else if (error)
        guest_order_failed(vm->guest, clock_now_s());
}

void managed_vm_vanished(struct managed_vm *vm)
{
    vm_log_gone(&vm->log, vm);
    set_trouble(vm, "settings of", nullptr);
    set_trouble(vm, "resizing", nullptr);
}

void managed_vm_update_limits(struct managed_vm *vm, double now_s)
{
    uint64_t limit_mask = host_limit_mask(vm->daemon->host, vm->pid);
    if (limit_mask == vm->facts.limit_mask)
        return;
    vm->facts.limit_mask = limit_mask;
    guest_update(vm->guest, &vm->policy, &vm->facts, now_s);
}

void managed_vm_tick(struct managed_vm *vm, double now_s)
{
    if (!vm->daemon->is_dry_run) {
        struct guest_report report = guest_report(vm->guest);
        harm_count(&vm->harm, &report, now_s);
    }
    managed_vm_act(vm, now_s);
}

void managed_vm_hold(struct managed_vm *vm, struct vm_holds holds)
{
    double now_s = clock_now_s();
    vm->own_hold = holds.own;
    guest_hold(vm->guest, holds.in_force, now_s);
    managed_vm_act(vm, now_s);
    save(vm, WRITE_AT_ONCE);
}

void managed_vm_raise_from_minimum(struct managed_vm *vm, int64_t room_bytes)
{
    int64_t raise_bytes = vm->facts.configured_bytes - vm->real_size_bytes;
    bool is_at_minimum = vm->facts.starts_at_minimum && vm->own_floor_bytes != UNKNOWN &&
                         llabs(vm->real_size_bytes - vm->own_floor_bytes) <= MIB;
    if (!is_at_minimum || vm->raised_bytes > 0 || raise_bytes <= MIB || raise_bytes > room_bytes ||
        vm->facts.obstacle == OBSTACLE_PVESTATD)
        return;
    vm->raised_bytes = raise_bytes;
    resize(vm, vm->facts.configured_bytes);
    vm_log_raised(&vm->log, vm);
}
