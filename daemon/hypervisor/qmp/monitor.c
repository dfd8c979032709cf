#include "host/clock.h"
#include "hypervisor/backend.h"
#include "hypervisor/qmp/monitor_state.h"
#include "workers/timer.h"

#include <errno.h>
#include <sys/stat.h>

/* Proxmox's own tools give up on a socket after 3 s, so a shared one is never held that long. */
#define ATTACH_TIMEOUT_S 3.0
#define LONGEST_HOLD_S 2.5
#define BUSY_RETRY_S 0.05

/* A server that hangs up sooner than this is not called back until the next poll. */
#define SHORTEST_CONNECTION_S 0.5

static const char held_by_another[] =
    "no QMP greeting: another client holds this socket, QEMU is stopped, or it is not plain QMP. "
    "Give aerostat a socket of its own: -qmp unix:PATH,server=on,wait=off";

static void set_trouble(struct monitor *monitor, const char *problem)
{
    monitor->tried = true;
    report_trouble(monitor->listener, monitor->path, &monitor->trouble, problem);
}

void monitor_disconnect(struct monitor *monitor)
{
    if (monitor->phase == PHASE_INVENTORY || monitor->phase == PHASE_DETAILS)
        monitor->wants_survey = true;
    g_clear_pointer(&monitor->channel, qmp_channel_close);
    monitor->phase = PHASE_DISCONNECTED;
    event_del(monitor->connection_timer);
    event_del(monitor->reread_timer);
    resizer_disconnected(&monitor->resizer);
    read_limiter_disconnected(&monitor->read_limiter);
}

static void lose_vm(struct monitor *monitor)
{
    if (monitor->appeared)
        monitor->listener->vanished(monitor->listener->context, &monitor->vm);
    monitor->appeared = false;
    monitor->vm.listener_data = nullptr;
    monitor->vm.facts = (struct vm_facts){};
    monitor_disconnect(monitor);
    requests_forget(monitor);
}

static void on_hung_up(void *context)
{
    struct monitor *monitor = context;
    bool was_sound = monitor->phase != PHASE_GREETING &&
                     clock_now_s() - monitor->connected_s >= SHORTEST_CONNECTION_S;
    monitor->tried = true;
    if (!monitor->appeared || !(was_sound || monitor->shared)) {
        lose_vm(monitor);
        return;
    }
    /* QEMU has most likely exited, which the next attempt will show. */
    monitor_disconnect(monitor);
    monitor->wants_survey = true;
    note_event(monitor, EVENT_CONTACT_GAP);
    timer_set(monitor->connection_timer, BUSY_RETRY_S);
}

static const struct qmp_channel_owner channel_callbacks = {
    .greeted = requests_greeted,
    .event = requests_event,
    .input_handled = requests_advance,
    .hung_up = on_hung_up,
};

static ino_t inode_of(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

static const char *advice_for(int error)
{
    if (error == EACCES || error == EPERM)
        return "; run aerostat as a user who may write to the socket";
    if (error == EMFILE || error == ENFILE)
        return "; raise the limit on open files (LimitNOFILE=)";
    return error == ENAMETOOLONG ? "; a socket's path holds at most 107 bytes" : "";
}

static void handle_refusal(struct monitor *monitor, int error)
{
    /* A socket that a killed QEMU left behind, or another kind of file, is no trouble. */
    if (error == ENOENT || error == ECONNREFUSED || error == ENOTSOCK) {
        lose_vm(monitor);
        set_trouble(monitor, nullptr);
    } else if (error != EAGAIN) {
        g_autofree char *problem =
            g_strconcat("cannot connect: ", g_strerror(error), advice_for(error), nullptr);
        set_trouble(monitor, problem);
    } else if (!monitor->appeared) {
        set_trouble(monitor, held_by_another);
    } else if (monitor->wants_sample || monitor->owes_resized) {
        timer_set(monitor->connection_timer, BUSY_RETRY_S);
    }
}

static void try_to_connect(struct monitor *monitor)
{
    struct qmp_channel *channel =
        qmp_channel_open(monitor->loop, monitor->path, &channel_callbacks, monitor);
    if (!channel) {
        handle_refusal(monitor, errno);
        return;
    }
    pid_t peer = qmp_channel_peer(channel);
    if (monitor->appeared && peer != monitor->peer)
        lose_vm(monitor);
    monitor->channel = channel;
    monitor->peer = peer;
    monitor->phase = PHASE_GREETING;
    monitor->connected_s = clock_now_s();
    timer_set(monitor->connection_timer, monitor->shared ? LONGEST_HOLD_S : ATTACH_TIMEOUT_S);
    if (monitor->appeared)
        set_trouble(monitor, nullptr);
    else
        monitor->inode = inode_of(monitor->path);
}

/* A dedicated socket stays connected: its greeting comes when the other client leaves. */
static void handle_slow_attempt(struct monitor *monitor)
{
    if (!monitor->appeared)
        set_trouble(monitor, monitor->phase == PHASE_GREETING
                                 ? held_by_another
                                 : "it greets as QEMU, but does not say how much memory it has");
    if (monitor->shared || (!monitor->appeared && monitor->phase == PHASE_IDLE)) {
        monitor_disconnect(monitor);
        monitor->wants_survey |= !monitor->appeared;
        if (monitor->wants_sample || monitor->owes_resized)
            timer_set(monitor->connection_timer, BUSY_RETRY_S);
    }
}

static void on_connection_timer(evutil_socket_t, short, void *context)
{
    struct monitor *monitor = context;
    if (monitor->channel)
        handle_slow_attempt(monitor);
    else
        try_to_connect(monitor);
}

void monitor_connect_soon(struct monitor *monitor)
{
    if (!evtimer_pending(monitor->connection_timer, nullptr))
        timer_set(monitor->connection_timer, 0);
}

void monitor_poll(struct monitor *monitor)
{
    if (!monitor->appeared && monitor->channel && inode_of(monitor->path) != monitor->inode)
        lose_vm(monitor);
    requests_poll(monitor);
}

struct monitor *monitor_new(struct event_base *loop, const struct hypervisor_listener *listener,
                            const struct monitor_options *options)
{
    struct monitor *monitor = g_new(struct monitor, 1);
    *monitor = (struct monitor){
        .vm = {.operations = &requests_operations,
               .backend = options->backend,
               .key = g_strdup(options->key),
               .id = g_strdup(options->id)},
        .loop = loop,
        .listener = listener,
        .path = g_strdup(options->path),
        .shared = options->shared,
        .given_pid = options->pid,
        .connection_timer = evtimer_new(loop, on_connection_timer, monitor),
        .sampler = {.machine = &monitor->machine,
                    .default_interval_s = options->polling_interval_s,
                    .misses_events = options->shared},
    };
    requests_init(monitor);
    return monitor;
}

void monitor_free(struct monitor *monitor)
{
    monitor_disconnect(monitor);
    requests_clear(monitor);
    event_free(monitor->connection_timer);
    vm_clear(&monitor->vm);
    g_free(monitor->path);
    g_free(monitor->given_name);
    g_free(monitor->trouble);
    g_free(monitor);
}

void monitor_retire(struct monitor *monitor)
{
    lose_vm(monitor);
    set_trouble(monitor, nullptr);
}

void monitor_override(struct monitor *monitor, const struct monitor_overrides *overrides)
{
    g_free(monitor->given_name);
    monitor->given_name = g_strdup(overrides->name);
    /* A new size in the configuration may come with a new DIMM. */
    monitor->wants_survey |= monitor->given_configured_bytes != overrides->configured_bytes;
    monitor->given_configured_bytes = overrides->configured_bytes;
    monitor->given_obstacle = overrides->obstacle;
    monitor->given_as_windows = overrides->is_windows;
    monitor->starts_at_minimum = overrides->starts_at_minimum;
    monitor->defines_deflate_on_oom = overrides->defines_deflate_on_oom;
    monitor->vm.setup.awaits_end_of_obstacle = overrides->awaits_end_of_obstacle;
    monitor->settings_changed |=
        vm_set_settings(&monitor->vm, overrides->settings, overrides->setting_count);
    /* In the middle of a survey the facts are half old; its end announces them. */
    if (monitor->appeared && monitor->phase != PHASE_INVENTORY && monitor->phase != PHASE_DETAILS)
        notify_facts(monitor);
}

bool monitor_has_vm(const struct monitor *monitor)
{
    return monitor->appeared;
}

bool monitor_tried(const struct monitor *monitor)
{
    return monitor->tried;
}
