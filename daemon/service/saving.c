/* What is written to the state file and the recordings, and when. */
#include "service/daemon.h"

#include "host/clock.h"

#include <errno.h>
#include <unistd.h>

#define SAVE_PERIOD_S 300.0
#define RETRY_PERIOD_S 10.0
#define LEARNING_S 600.0
#define GATHER_S 0.02 /* so that many changes make one write */

static const char state_subject[] = "state_dir";

static void on_state_due(evutil_socket_t fd G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *context)
{
    struct daemon *daemon = context;
    state_write(daemon->state);
}

void saving_open(struct daemon *daemon)
{
    struct service *service = &daemon->service;
    g_autofree char *problem = NULL;
    daemon->state =
        state_open(config_daemon(service->config)->state_dir, service->policy.dry_run, &problem);
    daemon->state_due = evtimer_new(service->loop, on_state_due, daemon);
    daemon->state_saved_s = clock_now_s();
    service->hold = state_host_hold(daemon->state);
    if (problem)
        journal_log(MESSAGE_TROUBLE, NULL, "%s", problem);
}

static void report_write_problem(struct daemon *daemon)
{
    g_autofree char *problem = state_write_problem(daemon->state);
    narrate_trouble(&daemon->service, state_subject, problem);
}

void saving_close(struct daemon *daemon)
{
    if (!daemon->state)
        return;
    if (evtimer_pending(daemon->state_due, NULL))
        state_write(daemon->state);
    state_wait(daemon->state);
    report_write_problem(daemon);
    g_clear_pointer(&daemon->state_due, event_free);
    g_clear_pointer(&daemon->state, state_close);
}

static void write_soon(struct daemon *daemon)
{
    struct timeval wait = timeval_of(GATHER_S);
    if (!evtimer_pending(daemon->state_due, NULL))
        evtimer_add(daemon->state_due, &wait);
}

void saving_recall(struct steered_vm *vm)
{
    struct guest *guest = vm->managed.guest;
    struct guest_memory memory = {0};
    if (!state_recall(vm->daemon->state, vm->managed.vm->key, &memory, guest_demand(guest))) {
        memory.hold = vm->daemon->service.hold;
        vm->forgettable_until_s = clock_now_s() + LEARNING_S;
    }
    guest_restore(guest, &memory);
    vm->saved_as_owed = memory.target_bytes > 0;
}

void saving_remember(struct steered_vm *vm)
{
    struct guest *guest = vm->managed.guest;
    struct guest_memory memory = guest_save(guest);
    if (memory.target_bytes == 0 && (vm->resizing || vm->resize_failed))
        memory.target_bytes = vm->managed.facts.configured_bytes; /* Not given back yet. */
    vm->saved_as_owed = memory.target_bytes > 0;
    state_remember(vm->daemon->state, vm->managed.vm->key, &memory, guest_demand(guest));
    write_soon(vm->daemon);
}

/* On a host of short-lived VMs, each with a new name, the state would else grow with every one. */
void saving_part(struct steered_vm *vm)
{
    struct daemon *daemon = vm->daemon;
    saving_remember(vm);
    bool exited = vm->pid > 0 && (process_rss_bytes(vm->pid) == 0 || /* a zombie */
                                  (getpgid(vm->pid) < 0 && errno == ESRCH));
    if (exited && clock_now_s() < vm->forgettable_until_s &&
        guest_save(vm->managed.guest).hold == daemon->service.hold)
        state_forget(daemon->state, vm->managed.vm->key);
}

/* A guest is owed its memory from its first statistics on, well before its first shrink. */
void saving_note_debt(struct steered_vm *vm)
{
    bool owed = guest_save(vm->managed.guest).target_bytes > 0;
    if (owed != vm->saved_as_owed && (owed || !(vm->resizing || vm->resize_failed)))
        saving_remember(vm);
}

void service_hold(struct service *service, struct managed_vm *managed, enum hold hold)
{
    struct daemon *daemon = (struct daemon *)service;
    double now_s = clock_now_s();
    if (!managed) {
        service->hold = hold;
        state_set_host_hold(daemon->state, hold);
        write_soon(daemon);
    }
    for (unsigned i = 0; i < service->vms->len; i++) {
        struct steered_vm *vm = vm_at(daemon, i);
        if (managed && managed != &vm->managed)
            continue;
        guest_hold(vm->managed.guest, hold, now_s);
        steer(vm, now_s);
        saving_remember(vm);
    }
}

static void record(struct daemon *daemon)
{
    double unix_time_s = (double)g_get_real_time() / G_USEC_PER_SEC;
    for (unsigned i = 0; i < daemon->service.vms->len; i++) {
        const struct managed_vm *vm = &vm_at(daemon, i)->managed;
        int64_t need_bytes = guest_report(vm->guest).need_bytes;
        if (need_bytes != UNKNOWN)
            recorder_add(daemon->outlets.recorder, vm->vm->name, unix_time_s, need_bytes,
                         max_bytes(vm->facts.configured_bytes, vm->policy.ceiling_bytes));
    }
    g_autoptr(GError) error = NULL;
    recorder_flush(daemon->outlets.recorder, &error);
    /* The first cause stands while it lasts, as each failure names another file. */
    if (!error || !g_hash_table_contains(daemon->service.troubles, "record_dir"))
        narrate_trouble(&daemon->service, "record_dir", error ? error->message : NULL);
}

void saving_tick(struct daemon *daemon, double now_s)
{
    report_write_problem(daemon);
    bool failing = g_hash_table_contains(daemon->service.troubles, state_subject);
    if (now_s >= daemon->state_saved_s + (failing ? RETRY_PERIOD_S : SAVE_PERIOD_S)) {
        daemon->state_saved_s = now_s;
        for (unsigned i = 0; i < daemon->service.vms->len; i++)
            saving_remember(vm_at(daemon, i));
    }
    if (daemon->outlets.recorder)
        record(daemon);
}
