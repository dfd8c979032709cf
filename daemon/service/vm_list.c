#include "service/vm_list.h"

#include "host/clock.h"
#include "service/state.h"
#include "service/troubles.h"

static struct managed_vm *vm_at(const struct vm_list *list, unsigned index)
{
    return g_ptr_array_index(list->vms, index);
}

static void manage(struct vm_list *list, struct vm *source)
{
    source->listener_data = managed_vm_new(list->daemon, source);
    g_ptr_array_add(list->vms, source->listener_data);
}

static void unmanage(struct vm_list *list, struct managed_vm *vm)
{
    g_ptr_array_remove(list->vms, vm);
    vm->source->listener_data = nullptr;
    managed_vm_free(vm);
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
    struct vm_list *list = context;
    for (unsigned i = 0; i < list->vms->len; i++) {
        struct vm *incumbent = vm_at(list, i)->source;
        if (!is_same_vm(source, incumbent))
            continue;
        if (!knows_more(source, incumbent)) {
            g_ptr_array_add(list->duplicates, source);
            return;
        }
        managed_vm_limit_reads(vm_at(list, i), 0, clock_now_s()); /* libvirt could not see it */
        unmanage(list, vm_at(list, i));
        g_ptr_array_add(list->duplicates, incumbent);
        break;
    }
    manage(list, source);
}

static void on_vanished(void *context, struct vm *source)
{
    struct vm_list *list = context;
    if (g_ptr_array_remove(list->duplicates, source))
        return;
    managed_vm_vanished(source->listener_data);
    unmanage(list, source->listener_data);

    for (unsigned i = 0; i < list->duplicates->len; i++)
        if (is_same_vm(source, g_ptr_array_index(list->duplicates, i))) {
            manage(list, g_ptr_array_steal_index(list->duplicates, i));
            break;
        }
}

/* A duplicate has no `listener_data`, so these four ignore it. */
static void on_changed(void *, struct vm *source)
{
    if (source->listener_data)
        managed_vm_refresh(source->listener_data);
}

static void on_happened(void *, struct vm *source, enum vm_event event)
{
    if (source->listener_data)
        managed_vm_notify(source->listener_data, event, clock_now_s());
}

static void on_sampled(void *, struct vm *source, const struct sample *sample)
{
    if (source->listener_data)
        managed_vm_observe(source->listener_data, sample);
}

static void on_resized(void *, struct vm *source, const char *error)
{
    if (source->listener_data)
        managed_vm_resized(source->listener_data, error);
}

static void on_troubled(void *context, const char *subject, const char *problem)
{
    struct vm_list *list = context;
    troubles_set(list->daemon->troubles, subject, problem);
}

static void free_backend(void *backend)
{
    hypervisor_free(backend);
}

struct vm_list *vm_list_new(const struct daemon *daemon)
{
    struct vm_list *list = g_new(struct vm_list, 1);
    *list = (struct vm_list){.daemon = daemon,
                             .vms = g_ptr_array_new(),
                             .duplicates = g_ptr_array_new(),
                             .backends = g_ptr_array_new_with_free_func(free_backend),
                             .listener = {.context = list,
                                          .appeared = on_appeared,
                                          .changed = on_changed,
                                          .happened = on_happened,
                                          .sampled = on_sampled,
                                          .resized = on_resized,
                                          .vanished = on_vanished,
                                          .troubled = on_troubled}};
    return list;
}

void vm_list_free(struct vm_list *list)
{
    g_ptr_array_unref(list->backends);
    g_ptr_array_unref(list->duplicates);
    g_ptr_array_unref(list->vms);
    g_free(list);
}

void vm_list_connect(struct vm_list *list)
{
    struct event_base *loop = list->daemon->loop;
    const struct daemon_settings *settings = config_daemon(list->daemon->config);
    const char *root = g_getenv("AEROSTAT_ROOT");
    if (settings->qmp)
        g_ptr_array_add(list->backends, qmp_open(loop, &list->listener, settings->qmp));
    if (settings->libvirt)
        g_ptr_array_add(list->backends, libvirt_open(loop, &list->listener, settings->libvirt));
    if (settings->proxmox != SWITCH_OFF)
        g_ptr_array_add(list->backends, proxmox_open(loop, &list->listener, root ? root : "",
                                                     settings->proxmox == SWITCH_ON));
    if (settings->incus)
        g_ptr_array_add(list->backends, incus_open(loop, &list->listener, root ? root : ""));
}

void vm_list_disconnect(struct vm_list *list)
{
    while (list->vms->len > 0)
        unmanage(list, vm_at(list, 0));
    g_ptr_array_set_size(list->duplicates, 0);
    g_ptr_array_set_size(list->backends, 0);
}

bool vm_list_is_surveyed(const struct vm_list *list)
{
    for (unsigned i = 0; i < list->backends->len; i++)
        if (list->backends->pdata[i] && !hypervisor_surveyed(list->backends->pdata[i]))
            return false;
    for (unsigned i = 0; i < list->vms->len; i++) {
        const struct managed_vm *vm = vm_at(list, i);
        struct guest_report report = guest_report(vm->guest);
        bool undecided = report.state == STATE_WARMING_UP && report.need_bytes == UNKNOWN;
        if (vm->counts.samples == 0 || (undecided && list->daemon->options->job == JOB_SURVEY))
            return false;
    }
    return true;
}

bool vm_list_is_resizing(const struct vm_list *list)
{
    for (unsigned i = 0; i < list->vms->len; i++)
        if (vm_at(list, i)->is_resizing || vm_at(list, i)->source->read_limit.is_changing)
            return true;
    return false;
}

struct host_reading vm_list_imagined_host(const struct vm_list *list)
{
    struct host_reading host = list->daemon->host_reading;
    for (unsigned i = 0; i < list->vms->len && list->daemon->is_dry_run; i++)
        dry_run_credit_host(&vm_at(list, i)->dry_run, vm_at(list, i)->facts.limit_mask, &host);
    return host;
}

void vm_list_hold(struct vm_list *list, struct managed_vm *vm, enum hold hold)
{
    if (vm) {
        managed_vm_hold(vm, (struct vm_holds){.in_force = hold, .own = hold});
        return;
    }
    struct state *state = list->daemon->state;
    enum hold host_hold = state_host_hold(state);
    state_set_host_hold(state, hold);
    state_write(state, WRITE_AT_ONCE);
    for (unsigned i = 0; i < list->vms->len; i++) {
        struct managed_vm *each = vm_at(list, i);
        managed_vm_hold(each, holds_after_host_command(each->own_hold, host_hold, hold));
    }
}

void vm_list_refresh(struct vm_list *list)
{
    for (unsigned i = 0; i < list->vms->len; i++)
        managed_vm_refresh(vm_at(list, i));
}

void vm_list_notify(struct vm_list *list, enum vm_event event, double now_s)
{
    for (unsigned i = 0; i < list->vms->len; i++)
        managed_vm_notify(vm_at(list, i), event, now_s);
}

void vm_list_update_limits(struct vm_list *list, double now_s)
{
    for (unsigned i = 0; i < list->vms->len; i++)
        managed_vm_update_limits(vm_at(list, i), now_s);
}

/* What a dry run gave this VM and it has not touched: the host still shows that as available. */
static int64_t untouched_raise_bytes(const struct managed_vm *vm)
{
    return clamp_bytes(vm->facts.configured_bytes - vm->real_rss_bytes, 0, vm->raised_bytes);
}

static void raise_vms_from_minimum(struct vm_list *list)
{
    const struct daemon *daemon = list->daemon;
    int64_t room_bytes = daemon->host_reading.available_bytes - daemon->policy.reserve_bytes;
    for (unsigned i = 0; i < list->vms->len; i++)
        room_bytes -= untouched_raise_bytes(vm_at(list, i));
    for (unsigned i = 0; i < list->vms->len; i++) {
        struct managed_vm *vm = vm_at(list, i);
        int64_t before_bytes = vm->raised_bytes;
        managed_vm_raise_from_minimum(vm, room_bytes);
        room_bytes -= vm->raised_bytes - before_bytes;
    }
}

void vm_list_tick(struct vm_list *list, double now_s)
{
    for (unsigned i = 0; i < list->vms->len; i++)
        managed_vm_tick(vm_at(list, i), now_s);
    if (list->daemon->is_dry_run && list->daemon->options->job == JOB_SERVE)
        raise_vms_from_minimum(list);
}

void vm_list_act(struct vm_list *list, double now_s)
{
    for (unsigned i = 0; i < list->vms->len; i++)
        managed_vm_act(vm_at(list, i), now_s);
}

void vm_list_save(struct vm_list *list)
{
    for (unsigned i = 0; i < list->vms->len; i++)
        managed_vm_save(vm_at(list, i));
}
