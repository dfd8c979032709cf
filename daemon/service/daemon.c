/* The daemon's start, tick, reload, restart and stop. */
#include "service/daemon.h"

#include "host/clock.h"
#include "service/config_copy.h"
#include "service/cpu_alarm.h"
#include "service/give_back_log.h"
#include "service/history_feed.h"
#include "service/host_tuning.h"
#include "service/operator/endpoints.h"
#include "service/operator/reply.h"
#include "service/recording.h"
#include "service/state.h"
#include "service/troubles.h"
#include "service/vm_list.h"
#include "text/text.h"
#include "workers/timer.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/signalfd.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#define RESTART_SIGNAL SIGUSR1 /* the unit's RestartKillSignal= */
#define WAIT_POLL_S 0.02
#define SURVEY_PATIENCE_S 8.0
#define GIVE_BACK_PATIENCE_S 5.0
#define RESTART_PATIENCE_S 0.5
#define GAP_S 2.0 /* a tick this late means that the host slept, or we were stopped */
#define WATCHDOG_TICKS 4

static void send_systemd_status(struct daemon *daemon, const struct budget_summary *budget)
{
    g_autofree char *status = g_strdup_printf(
        "%s%u VMs %s %s%s", daemon->is_dry_run ? "Dry run: " : "", daemon->vm_list->vms->len,
        daemon->is_dry_run ? "would hold" : "hold", size_text(budget->committed_bytes).text,
        budget->shortage ? "; memory is short" : "");
    if (g_strcmp0(status, daemon->systemd_status) == 0)
        return;
    sd_notifyf(0, "STATUS=%s", status);
    g_free(daemon->systemd_status);
    daemon->systemd_status = g_steal_pointer(&status);
}

static void decide(struct daemon *daemon, double now_s)
{
    if (now_s > daemon->ticked_s + daemon->policy.interval_s + GAP_S)
        vm_list_notify(daemon->vm_list, EVENT_CONTACT_GAP, now_s);

    daemon->host_reading = host_read(daemon->host);
    vm_list_update_limits(daemon->vm_list, now_s);
    struct host_reading reading = vm_list_imagined_host(daemon->vm_list);
    reading.unix_s = (double)g_get_real_time() / G_USEC_PER_SEC;
    controller_tick(daemon->controller, &reading, now_s);
    vm_list_tick(daemon->vm_list, now_s);
    daemon->ticked_s = now_s;
}

static void on_tick(evutil_socket_t, short, void *context)
{
    struct daemon *daemon = context;
    double now_s = clock_now_s();
    decide(daemon, now_s);

    struct budget_summary budget = controller_budget(daemon->controller);
    budget_log_update(&daemon->budget_log, daemon, &budget);
    troubles_set(daemon->troubles, "state_dir", state_write_problem(daemon->state));
    if (daemon->recording)
        recording_tick(daemon->recording, daemon->vm_list->vms);
    history_feed(daemon, now_s);
    send_systemd_status(daemon, &budget);
    daemon->tick_count++;
    daemon->tick_duration_s = clock_now_s() - now_s;
    sd_notify(0, "WATCHDOG=1");
}

static void start_ticking(struct daemon *daemon)
{
    double interval_s = daemon->policy.interval_s;
    timer_set(daemon->tick_timer, interval_s);

    /* Only ticks feed the watchdog, so it must outlast a few of them. */
    uint64_t watchdog_us = 0;
    uint64_t least_us = (uint64_t)(WATCHDOG_TICKS * interval_s * G_USEC_PER_SEC);
    if (sd_watchdog_enabled(0, &watchdog_us) > 0)
        sd_notifyf(0, "WATCHDOG_USEC=%" PRIu64, MAX(watchdog_us, least_us));
}

static void start_waiting(struct daemon *daemon, enum daemon_phase phase, double patience_s)
{
    daemon->phase = phase;
    daemon->wait_ends_s = clock_now_s() + patience_s;
    event_del(daemon->tick_timer);
    timer_set(daemon->wait_timer, WAIT_POLL_S);
}

static void apply_policy(struct daemon *daemon)
{
    daemon->policy = config_host_policy(daemon->config, daemon->host_reading.total_bytes);
    controller_set_policy(daemon->controller, &daemon->policy);
}

static bool has_work(struct daemon *daemon)
{
    bool is_restart = state_take_restart_mark(daemon->state);
    if (daemon->options->job != JOB_GIVE_BACK)
        return true;
    return !daemon->is_dry_run && !(is_restart && daemon->options->skips_restart) &&
           state_owes_memory(daemon->state);
}

/* Opens the state and the back ends. Returns false if there is nothing to do. */
static bool attach(struct daemon *daemon)
{
    const struct daemon_settings *settings = config_daemon(daemon->config);
    daemon->is_dry_run = settings->dry_run || daemon->options->job == JOB_SURVEY;
    daemon->phase = PHASE_RUNNING;
    daemon->ticked_s = clock_now_s();
    apply_policy(daemon);

    g_autofree char *problem = nullptr;
    daemon->state = state_open(daemon->loop, settings->state_dir, daemon->is_dry_run, &problem);
    if (problem)
        journal_log(daemon->journal, MESSAGE_TROUBLE, nullptr, "%s", problem);
    if (!has_work(daemon))
        return false;

    vm_list_connect(daemon->vm_list);
    if (daemon->options->job == JOB_SERVE)
        start_ticking(daemon);
    else
        start_waiting(daemon, PHASE_RUNNING, SURVEY_PATIENCE_S);
    return true;
}

static void detach(struct daemon *daemon)
{
    vm_list_disconnect(daemon->vm_list);
    if (daemon->state && !state_flush(daemon->state))
        troubles_set(daemon->troubles, "state_dir", state_write_problem(daemon->state));
    g_clear_pointer(&daemon->state, state_close);
    troubles_forget(daemon->troubles);
}

static void give_back(struct daemon *daemon, enum departure departure, enum daemon_phase phase)
{
    double now_s = clock_now_s();
    start_waiting(daemon, phase, GIVE_BACK_PATIENCE_S);
    if (daemon->is_dry_run)
        return;
    daemon->host_reading = host_read(daemon->host);
    vm_list_update_limits(daemon->vm_list, now_s);
    controller_give_back(daemon->controller, &daemon->host_reading, departure, now_s);
    vm_list_act(daemon->vm_list, now_s);
    vm_list_save(daemon->vm_list); /* with what each was promised, so that it is not given twice */
    log_vms_left_small(daemon, departure);
}

static void finish_survey(struct daemon *daemon)
{
    if (daemon->options->job == JOB_GIVE_BACK) {
        give_back(daemon, daemon->options->departure, PHASE_STOPPING);
        return;
    }
    decide(daemon, clock_now_s());
    print_status_json(daemon, stdout);
    event_base_loopbreak(daemon->loop);
}

static void finish_restart(struct daemon *daemon)
{
    vm_list_save(daemon->vm_list);
    if (state_flush(daemon->state) && state_mark_restart(daemon->state))
        event_base_loopbreak(daemon->loop);
    else /* The next daemon would not know what is owed. */
        give_back(daemon, DEPARTURE_CRASH, PHASE_STOPPING);
}

static void on_wait(evutil_socket_t, short, void *context)
{
    struct daemon *daemon = context;
    bool done = daemon->phase == PHASE_RUNNING ? vm_list_is_surveyed(daemon->vm_list)
                                               : !vm_list_is_resizing(daemon->vm_list);
    if (!done && clock_now_s() < daemon->wait_ends_s)
        return;
    event_del(daemon->wait_timer);
    switch (daemon->phase) {
    case PHASE_RUNNING:
        finish_survey(daemon);
        break;
    case PHASE_RECONNECTING:
        log_unconfirmed_orders(daemon);
        detach(daemon);
        attach(daemon);
        break;
    case PHASE_RESTARTING:
        finish_restart(daemon);
        break;
    case PHASE_STOPPING:
        log_unconfirmed_orders(daemon);
        event_base_loopbreak(daemon->loop);
        break;
    }
}

static bool needs_reconnect(const struct daemon_settings *before,
                            const struct daemon_settings *after)
{
    return before->dry_run != after->dry_run || g_strcmp0(before->qmp, after->qmp) != 0 ||
           g_strcmp0(before->libvirt, after->libvirt) != 0 || before->proxmox != after->proxmox ||
           before->incus != after->incus || g_strcmp0(before->state_dir, after->state_dir) != 0;
}

static void adopt_config(struct daemon *daemon, struct config *config)
{
    bool drops_vms = config_drops_vms(daemon->config, config);
    bool reconnects = needs_reconnect(config_daemon(daemon->config), config_daemon(config));
    if (drops_vms)
        give_back(daemon, DEPARTURE_FOR_GOOD, PHASE_RECONNECTING);
    else if (reconnects)
        start_waiting(daemon, PHASE_RECONNECTING, GIVE_BACK_PATIENCE_S);

    config_free(daemon->config);
    daemon->config = config;
    config_copy_keep(config, daemon->troubles);
    host_tuning_follow(daemon->journal, config);
    history_feed_configure(daemon);
    daemon->recording = recording_configure(daemon->recording, daemon);
    if (daemon->phase != PHASE_RUNNING)
        return;

    double interval_s = daemon->policy.interval_s;
    apply_policy(daemon);
    vm_list_refresh(daemon->vm_list);
    decide(daemon, clock_now_s()); /* A larger budget may be urgent. */
    if (daemon->policy.interval_s != interval_s)
        start_ticking(daemon);
}

static void reload(struct daemon *daemon)
{
    sd_notifyf(0, "RELOADING=1\nMONOTONIC_USEC=%" PRId64, g_get_monotonic_time());
    g_autoptr(GError) error = nullptr;
    struct config *config =
        config_load(daemon->options->config_path, daemon->options->overrides, &error);
    daemon->last_reload_failed =
        !config || !endpoints_reconfigure(daemon->endpoints, config_daemon(config), &error);
    if (daemon->last_reload_failed) {
        config_free(config);
        journal_log(daemon->journal, MESSAGE_RELOAD_FAILED, nullptr,
                    "Reload failed, so the old configuration stays in force: %s", error->message);
    } else {
        adopt_config(daemon, config);
        journal_log(daemon->journal, MESSAGE_RELOADED, nullptr, "Reloaded the configuration.");
    }
    sd_notify(0, "READY=1");
}

static void on_signal(evutil_socket_t fd, short, void *context)
{
    struct daemon *daemon = context;
    struct signalfd_siginfo signal;
    if (read(fd, &signal, sizeof signal) != sizeof signal || daemon->phase == PHASE_STOPPING)
        return;
    if (signal.ssi_signo == SIGTERM || signal.ssi_signo == SIGINT) {
        sd_notify(0, "STOPPING=1");
        give_back(daemon, daemon->options->departure, PHASE_STOPPING);
    } else if (daemon->options->job != JOB_SERVE || daemon->phase == PHASE_RESTARTING) {
        return;
    } else if (signal.ssi_signo == RESTART_SIGNAL) {
        sd_notify(0, "STOPPING=1");
        start_waiting(daemon, PHASE_RESTARTING, RESTART_PATIENCE_S);
        vm_list_act(daemon->vm_list, clock_now_s()); /* to lift limits on reads */
    } else {
        reload(daemon);
    }
}

static sigset_t control_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGHUP);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, RESTART_SIGNAL);
    return signals;
}

void daemon_block_signals(void)
{
    sigset_t signals = control_signals();
    sigaddset(&signals, CPU_ALARM_SIGNAL);
    sigprocmask(SIG_BLOCK, &signals, nullptr);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

static bool set_up(struct daemon *daemon, int signals_fd, GError **error)
{
    const char *root = g_getenv("AEROSTAT_HOST_ROOT");
    daemon->started_s = clock_now_s();
    daemon->troubles = troubles_new(daemon->journal);
    daemon->vm_list = vm_list_new(daemon);
    daemon->host = host_new(root ? root : "");
    daemon->host_reading = host_read(daemon->host);
    daemon->policy = config_host_policy(daemon->config, daemon->host_reading.total_bytes);
    daemon->controller = controller_new(&daemon->policy);
    daemon->cpu_alarms = cpu_alarms_new(daemon->loop);
    if (!daemon->cpu_alarms || signals_fd < 0) {
        g_set_error_literal(error, G_FILE_ERROR, G_FILE_ERROR_FAILED, g_strerror(errno));
        return false;
    }

    daemon->tick_timer = event_new(daemon->loop, -1, EV_PERSIST, on_tick, daemon);
    daemon->wait_timer = event_new(daemon->loop, -1, EV_PERSIST, on_wait, daemon);
    daemon->signals = event_new(daemon->loop, signals_fd, EV_READ | EV_PERSIST, on_signal, daemon);
    event_add(daemon->signals, nullptr);
    if (daemon->options->job != JOB_SERVE)
        return true;
    daemon->history = history_feed_open(daemon);
    daemon->endpoints = endpoints_open(daemon, error);
    return daemon->endpoints != nullptr;
}

static void tear_down(struct daemon *daemon)
{
    endpoints_close(daemon->endpoints);
    detach(daemon);
    recording_close(daemon->recording);
    history_free(daemon->history);
    g_clear_pointer(&daemon->tick_timer, event_free);
    g_clear_pointer(&daemon->wait_timer, event_free);
    g_clear_pointer(&daemon->signals, event_free);
    cpu_alarms_free(daemon->cpu_alarms);
    vm_list_free(daemon->vm_list);
    troubles_free(daemon->troubles);
    controller_free(daemon->controller);
    host_free(daemon->host);
    config_free(daemon->config);
    g_free(daemon->systemd_status);
}

static void start_serving(struct daemon *daemon)
{
    config_copy_keep(daemon->config, daemon->troubles);
    host_tuning_follow(daemon->journal, daemon->config);
    history_feed_configure(daemon);
    daemon->recording = recording_configure(nullptr, daemon);
    journal_log(daemon->journal, MESSAGE_STARTED, nullptr,
                "aerostatd " AEROSTAT_VERSION " started%s.",
                daemon->is_dry_run ? " as a dry run: no balloon will move" : "");
    sd_notify(0, "READY=1");
}

int daemon_run(const struct daemon_options *options, struct config *config, struct event_base *loop,
               struct journal *journal)
{
    struct daemon daemon = {.options = options, .config = config, .loop = loop, .journal = journal};
    bool serves = options->job == JOB_SERVE;
    sigset_t signals = control_signals();
    int signals_fd = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
    g_autoptr(GError) error = nullptr;
    if (!set_up(&daemon, signals_fd, &error)) {
        journal_log(journal, MESSAGE_CANNOT_START, nullptr, "Cannot start: %s", error->message);
    } else if (attach(&daemon)) {
        if (serves)
            start_serving(&daemon);
        event_base_dispatch(loop);
    }
    tear_down(&daemon);
    close(signals_fd);
    if (serves && !error)
        journal_log(journal, MESSAGE_STOPPED, nullptr, "aerostatd stopped%s.",
                    daemon.phase == PHASE_RESTARTING ? " for a restart: sizes stay" : "");
    return error ? EXIT_FAILURE : EXIT_SUCCESS;
}
