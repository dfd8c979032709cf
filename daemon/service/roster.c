/* Which VMs are managed, and with what settings. */
#include "service/daemon.h"

#include "host/clock.h"
#include "text/text.h"

/* The caller frees `own`. */
static struct config_subject subject_of(const struct vm *vm)
{
    struct setting_value *own = g_new(struct setting_value, vm->setting_count);
    for (size_t i = 0; i < vm->setting_count; i++)
        own[i] = (struct setting_value){vm->settings[i].key, vm->settings[i].value,
                                        vm->settings[i].origin};
    return (struct config_subject){.name = vm->name,
                                   .id = vm->id,
                                   .configured_bytes = vm->facts.configured_bytes,
                                   .maximum_bytes = vm->facts.maximum_bytes,
                                   .own = own,
                                   .own_count = vm->setting_count};
}

void service_each_setting(const struct service *service, const struct managed_vm *vm,
                          void (*visit)(void *context, const struct setting_value *setting),
                          void *context)
{
    struct config_subject subject = subject_of(vm->vm);
    config_each(service->config, &subject, visit, context);
    g_free((void *)subject.own);
}

static void report_settings(struct steered_vm *vm, const char *problem)
{
    g_autofree char *subject = g_strconcat("settings of ", vm->managed.label, NULL);
    narrate_trouble(&vm->daemon->service, subject, problem);
}

static enum obstacle obstacle_of(struct steered_vm *vm, bool has_chosen_floor, double now_s)
{
    if (vm->pid > 0 && now_s >= vm->process_read_s + 1)
        vm->process_obstacle = process_obstacle(vm->pid);
    vm->process_read_s = now_s;

    enum obstacle obstacle = vm->managed.vm->facts.obstacle;
    if (obstacle == OBSTACLE_FIXED_MEMORY && has_chosen_floor)
        obstacle = OBSTACLE_NONE;
    return obstacle != OBSTACLE_NONE ? obstacle : vm->process_obstacle;
}

static void resolve(struct steered_vm *vm, double now_s)
{
    struct managed_vm *managed = &vm->managed;
    g_free(managed->label);
    managed->label = printable_text(managed->vm->name);

    g_autoptr(GError) error = NULL;
    struct config_subject subject = subject_of(managed->vm);
    struct vm_settings settings = config_resolve(vm->daemon->service.config, &subject, &error);
    g_free((void *)subject.own);
    report_settings(vm, error ? error->message : NULL);

    managed->policy = settings.policy;
    managed->settings_refused = error != NULL;
    managed->facts = managed->vm->facts;
    managed->facts.obstacle = obstacle_of(vm, settings.floor_from_vm_section, now_s);
    managed->facts.cpu_clock_readable = vm->alarm != NULL;
}

void roster_refresh(struct steered_vm *vm)
{
    double now_s = clock_now_s();
    resolve(vm, now_s);
    guest_update(vm->managed.guest, &vm->managed.policy, &vm->managed.facts, now_s);
    steer(vm, now_s);
}

static void manage(struct daemon *daemon, struct vm *source)
{
    double now_s = clock_now_s();
    struct steered_vm *vm = g_new0(struct steered_vm, 1);
    struct managed_vm *managed = &vm->managed;
    *managed = (struct managed_vm){.vm = source, .peak_rss_bytes = UNKNOWN};
    vm->daemon = daemon;
    vm->pid = source->pid;
    steering_start(vm);
    resolve(vm, now_s);
    managed->guest =
        guest_new(daemon->service.controller, &managed->policy, &managed->facts, now_s);
    if (!managed->guest)
        g_error("out of memory");
    saving_recall(vm);
    source->listener_data = vm;
    g_ptr_array_add(daemon->service.vms, vm);
    if (vm->pid > 0)
        host_add_process(daemon->host, vm->pid);

    if (daemon->options->job == JOB_SERVE)
        journal_log(MESSAGE_VM_FOUND, &(struct message_fields){.vm = managed->label},
                    "found through %s, with %s of memory (floor %s, ceiling %s)", source->backend,
                    size_text(managed->facts.configured_bytes).text,
                    size_text(managed->policy.floor_bytes).text,
                    size_text(managed->policy.ceiling_bytes).text);
    steer(vm, now_s);
}

static void unmanage(struct steered_vm *vm)
{
    struct daemon *daemon = vm->daemon;
    narrate_flush(&vm->narration, &daemon->service, &vm->managed);
    saving_part(vm);
    steering_stop(vm);
    if (vm->pid > 0)
        host_remove_process(daemon->host, vm->pid);
    g_ptr_array_remove(daemon->service.vms, vm);
    vm->managed.vm->listener_data = NULL;
    guest_free(vm->managed.guest);
    g_free(vm->managed.label);
    g_free(vm);
}

static bool is_same_vm(const struct vm *a, const struct vm *b)
{
    return a->pid > 0 && a->pid == b->pid &&
           (strcmp(a->backend, b->backend) != 0 || process_kind(a->pid) == PROCESS_QEMU);
}

/* libvirt and Proxmox know a VM's configured size and own settings; a bare socket does not. */
static bool knows_more(const struct vm *candidate, const struct vm *incumbent)
{
    return strcmp(incumbent->backend, "qmp") == 0 && strcmp(candidate->backend, "qmp") != 0;
}

static void on_appeared(void *context, struct vm *source)
{
    struct daemon *daemon = context;
    for (unsigned i = 0; i < daemon->service.vms->len; i++) {
        struct vm *incumbent = vm_at(daemon, i)->managed.vm;
        if (!is_same_vm(source, incumbent))
            continue;
        if (!knows_more(source, incumbent)) {
            g_ptr_array_add(daemon->doubles, source);
            return;
        }
        unmanage(vm_at(daemon, i));
        g_ptr_array_add(daemon->doubles, incumbent);
        break;
    }
    manage(daemon, source);
}

static void on_changed(void *context G_GNUC_UNUSED, struct vm *source)
{
    struct steered_vm *vm = source->listener_data;
    if (!vm)
        return;
    if (source->pid != vm->pid) { /* found late, or QEMU was restarted unseen */
        struct daemon *daemon = vm->daemon;
        steering_stop(vm);
        host_remove_process(daemon->host, vm->pid);
        vm->pid = source->pid;
        vm->timer_s = vm->process_read_s = 0;
        host_add_process(daemon->host, vm->pid);
        steering_start(vm);
    }
    roster_refresh(vm);
}

static void on_vanished(void *context, struct vm *source)
{
    struct daemon *daemon = context;
    struct steered_vm *vm = source->listener_data;
    if (!vm) {
        g_ptr_array_remove(daemon->doubles, source);
        return;
    }
    narrate_flush(&vm->narration, &daemon->service, &vm->managed);
    journal_log(MESSAGE_VM_GONE, &(struct message_fields){.vm = vm->managed.label},
                "gone: it has stopped or moved away");
    report_settings(vm, NULL);
    unmanage(vm);

    for (unsigned i = 0; i < daemon->doubles->len; i++)
        if (is_same_vm(source, g_ptr_array_index(daemon->doubles, i))) {
            manage(daemon, g_ptr_array_steal_index(daemon->doubles, i));
            break;
        }
}

static void on_troubled(void *context, const char *subject, const char *problem)
{
    struct daemon *daemon = context;
    narrate_trouble(&daemon->service, subject, problem);
}

void roster_open(struct daemon *daemon)
{
    struct hypervisor_listener *listener = &daemon->listener;
    *listener = (struct hypervisor_listener){.context = daemon,
                                             .appeared = on_appeared,
                                             .changed = on_changed,
                                             .vanished = on_vanished,
                                             .troubled = on_troubled};
    steering_listen(listener);
    daemon->doubles = g_ptr_array_new();

    struct event_base *loop = daemon->service.loop;
    const struct daemon_settings *settings = config_daemon(daemon->service.config);
    const char *root = g_getenv("AEROSTAT_ROOT");
    if (settings->qmp)
        daemon->backends[BACKEND_QMP] = qmp_open(loop, listener, settings->qmp);
    if (settings->libvirt)
        daemon->backends[BACKEND_LIBVIRT] = libvirt_open(loop, listener, settings->libvirt);
    if (settings->proxmox != SWITCH_OFF)
        daemon->backends[BACKEND_PROXMOX] =
            proxmox_open(loop, listener, root ? root : "", settings->proxmox == SWITCH_ON);
}

void roster_close(struct daemon *daemon)
{
    while (daemon->service.vms->len > 0)
        unmanage(vm_at(daemon, 0));
    for (int i = 0; i < BACKEND_COUNT; i++)
        g_clear_pointer(&daemon->backends[i], hypervisor_free);
    g_clear_pointer(&daemon->doubles, g_ptr_array_unref);
}

bool roster_is_surveyed(const struct daemon *daemon)
{
    for (int i = 0; i < BACKEND_COUNT; i++)
        if (daemon->backends[i] && !hypervisor_surveyed(daemon->backends[i]))
            return false;
    for (unsigned i = 0; i < daemon->service.vms->len; i++) {
        const struct managed_vm *vm = &vm_at(daemon, i)->managed;
        struct guest_report report = guest_report(vm->guest);
        bool undecided = report.state == STATE_WARMING_UP && report.need_bytes == UNKNOWN;
        if (vm->sample_count == 0 || (undecided && daemon->options->job == JOB_SURVEY))
            return false;
    }
    return true;
}
