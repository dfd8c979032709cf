/* The daemon's start, tick, reload and stop. */
#include "service/daemon.h"

#include "host/clock.h"
#include "service/config_copy.h"
#include "service/host_tuning.h"
#include "text/text.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/signalfd.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#define PROGRESS_PERIOD_S 0.02
#define SURVEY_PATIENCE_S 8.0
#define GIVE_BACK_PATIENCE_S 5.0
#define GAP_S 2.0 /* a tick this late means that the host slept, or we were stopped */
#define WATCHDOG_TICKS 4

static void report_status(struct daemon *daemon)
{
    const struct service *service = &daemon->service;
    g_autofree char *status =
        g_strdup_printf("%s%u VMs hold %s%s", service->policy.dry_run ? "Dry run: " : "",
                        service->vms->len, size_text(daemon->budget.committed_bytes).text,
                        daemon->budget.shortage ? "; the host is short of memory" : "");
    if (g_strcmp0(status, daemon->status) == 0)
        return;
    sd_notifyf(0, "STATUS=%s", status);
    g_free(daemon->status);
    daemon->status = g_steal_pointer(&status);
}

static void decide(struct daemon *daemon, double now_s)
{
    struct service *service = &daemon->service;
    if (now_s > service->ticked_s + service->policy.interval_s + GAP_S)
        for (unsigned i = 0; i < service->vms->len; i++)
            guest_notify(vm_at(daemon, i)->managed.guest, EVENT_CONTACT_GAP, now_s);

    service->host = host_read(daemon->host);
    controller_tick(service->controller, &service->host, now_s);
    steer_all(daemon, now_s);
    service->ticked_s = now_s;
    service->tick_count++;
}

static void on_tick(evutil_socket_t fd G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *context)
{
    struct daemon *daemon = context;
    double now_s = clock_now_s();
    decide(daemon, now_s);

    struct budget_summary budget = controller_budget(daemon->service.controller);
    narrate_budget(&daemon->budget, &budget);
    daemon->budget = budget;
    saving_tick(daemon, now_s);
    report_status(daemon);
    daemon->service.tick_duration_s = clock_now_s() - now_s;
    sd_notify(0, "WATCHDOG=1");
}

static struct host_policy policy_of(const struct daemon *daemon, const struct config *config)
{
    struct host_policy policy = config_host_policy(config, daemon->service.host.total_bytes);
    policy.dry_run |= daemon->options->job == JOB_SURVEY;
    return policy;
}

static void start_ticking(struct daemon *daemon)
{
    double interval_s = daemon->service.policy.interval_s;
    struct timeval period = timeval_of(interval_s);
    evtimer_add(daemon->tick, &period);

    /* Only ticks feed the watchdog, so it must outlast a few of them. */
    uint64_t watchdog_us = 0;
    uint64_t least_us = (uint64_t)(WATCHDOG_TICKS * interval_s * G_USEC_PER_SEC);
    if (sd_watchdog_enabled(0, &watchdog_us) > 0)
        sd_notifyf(0, "WATCHDOG_USEC=%" PRIu64, MAX(watchdog_us, least_us));
}

static void await_progress(struct daemon *daemon, double patience_s)
{
    struct timeval period = timeval_of(PROGRESS_PERIOD_S);
    daemon->deadline_s = clock_now_s() + patience_s;
    evtimer_add(daemon->progress, &period);
}

/* Returns false if there is nothing to do. */
static bool attach(struct daemon *daemon)
{
    struct service *service = &daemon->service;
    service->policy = policy_of(daemon, service->config);
    service->ticked_s = clock_now_s();
    controller_set_policy(service->controller, &service->policy);
    daemon->phase = PHASE_RUNNING;
    saving_open(daemon);

    enum daemon_job job = daemon->options->job;
    if (job == JOB_GIVE_BACK && (service->policy.dry_run || !state_owes_memory(daemon->state)))
        return false;
    roster_open(daemon);
    if (job == JOB_SERVE)
        start_ticking(daemon);
    else
        await_progress(daemon, SURVEY_PATIENCE_S);
    return true;
}

static void detach(struct daemon *daemon)
{
    roster_close(daemon);
    saving_close(daemon);
    g_hash_table_remove_all(daemon->service.troubles);
}

static void give_back(struct daemon *daemon, enum daemon_phase phase)
{
    struct service *service = &daemon->service;
    double now_s = clock_now_s();
    daemon->phase = phase;
    event_del(daemon->tick);
    service->host = host_read(daemon->host);
    if (!service->policy.dry_run)
        controller_give_back(service->controller, &service->host, DEPARTURE_CRASH, now_s);
    steer_all(daemon, now_s);
    await_progress(daemon, GIVE_BACK_PATIENCE_S);
}

static bool is_given_back(const struct daemon *daemon)
{
    for (unsigned i = 0; i < daemon->service.vms->len; i++)
        if (vm_at(daemon, i)->resizing)
            return false;
    return true;
}

static void report_debts(const struct daemon *daemon)
{
    for (unsigned i = 0; i < daemon->service.vms->len && !daemon->service.policy.dry_run; i++) {
        const struct steered_vm *vm = vm_at(daemon, i);
        struct message_fields fields = {.vm = vm->managed.label};
        int64_t target_bytes = guest_save(vm->managed.guest).target_bytes;
        int64_t configured_bytes = vm->managed.facts.configured_bytes;
        if (vm->resizing || vm->resize_failed)
            journal_log(MESSAGE_NOT_GIVEN_BACK, &fields,
                        "its hypervisor did not confirm that it has its memory back");
        else if (target_bytes > 0 && target_bytes < configured_bytes - MIB)
            journal_log(MESSAGE_NOT_GIVEN_BACK, &fields,
                        "left at %s of its %s, as the host or the budget has no more",
                        size_text(target_bytes).text, size_text(configured_bytes).text);
    }
}

static void finish_survey(struct daemon *daemon)
{
    if (daemon->options->job == JOB_GIVE_BACK) {
        give_back(daemon, PHASE_STOPPING);
        return;
    }
    decide(daemon, clock_now_s());
    print_status_json(&daemon->service, stdout);
    event_base_loopbreak(daemon->service.loop);
}

static void on_progress(evutil_socket_t fd G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *context)
{
    struct daemon *daemon = context;
    bool surveying = daemon->phase == PHASE_RUNNING;
    bool done = surveying ? roster_is_surveyed(daemon) : is_given_back(daemon);
    if (!done && clock_now_s() < daemon->deadline_s)
        return;
    event_del(daemon->progress);
    if (surveying) {
        finish_survey(daemon);
        return;
    }

    report_debts(daemon);
    if (daemon->phase == PHASE_STOPPING) {
        event_base_loopbreak(daemon->service.loop);
    } else {
        detach(daemon);
        attach(daemon);
    }
}

/* After these changes some guests may no longer be ours, so all get their memory back first. */
static bool needs_restart(const struct daemon *daemon, const struct config *config)
{
    const struct daemon_settings *before = config_daemon(daemon->service.config);
    const struct daemon_settings *after = config_daemon(config);
    return policy_of(daemon, config).dry_run != daemon->service.policy.dry_run ||
           g_strcmp0(before->qmp, after->qmp) != 0 ||
           g_strcmp0(before->libvirt, after->libvirt) != 0 || before->proxmox != after->proxmox ||
           g_strcmp0(before->state_dir, after->state_dir) != 0;
}

static void adopt_config(struct daemon *daemon, struct config *config)
{
    struct service *service = &daemon->service;
    bool restart = needs_restart(daemon, config);
    config_free(service->config);
    service->config = config;
    config_copy_keep(service);
    host_tuning_follow(config);
    if (daemon->phase != PHASE_RUNNING)
        return;
    if (restart) {
        give_back(daemon, PHASE_RESTARTING);
        return;
    }

    double interval_s = service->policy.interval_s;
    service->policy = policy_of(daemon, config);
    controller_set_policy(service->controller, &service->policy);
    for (unsigned i = 0; i < service->vms->len; i++)
        roster_refresh(vm_at(daemon, i));
    if (service->policy.interval_s != interval_s)
        start_ticking(daemon);
}

static void reload(struct daemon *daemon)
{
    struct service *service = &daemon->service;
    sd_notifyf(0, "RELOADING=1\nMONOTONIC_USEC=%" PRId64, g_get_monotonic_time());
    g_autoptr(GError) error = NULL;
    struct config *config =
        config_load(daemon->options->config_path, daemon->options->overrides, &error);
    service->reload_failed =
        !config || !outlets_configure(&daemon->outlets, service, config_daemon(service->config),
                                      config_daemon(config), &error);
    if (service->reload_failed) {
        config_free(config);
        journal_log(MESSAGE_RELOAD_FAILED, NULL,
                    "Reload failed, so the old configuration stays in force: %s", error->message);
    } else {
        adopt_config(daemon, config);
        journal_log(MESSAGE_RELOADED, NULL, "Reloaded the configuration.");
    }
    sd_notify(0, "READY=1");
}

static void on_signal(evutil_socket_t fd, short what G_GNUC_UNUSED, void *context)
{
    struct daemon *daemon = context;
    struct signalfd_siginfo signal;
    if (read(fd, &signal, sizeof signal) != sizeof signal || daemon->phase == PHASE_STOPPING)
        return;
    if (signal.ssi_signo != SIGHUP) {
        sd_notify(0, "STOPPING=1");
        give_back(daemon, PHASE_STOPPING);
    } else if (daemon->options->job == JOB_SERVE) {
        reload(daemon);
    }
}

/* Before any thread starts, so that all of them inherit the mask. */
static int take_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGHUP);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    int fd = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
    sigaddset(&signals, CPU_ALARM_SIGNAL);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    return fd;
}

static bool set_up(struct daemon *daemon, int signals_fd, GError **error)
{
    struct service *service = &daemon->service;
    const char *root = g_getenv("AEROSTAT_HOST_ROOT");
    daemon->host = host_new(root ? root : "");
    service->host = host_read(daemon->host);
    service->policy = policy_of(daemon, service->config);
    service->controller = controller_new(&service->policy);
    service->vms = g_ptr_array_new();
    service->troubles = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    service->started_s = clock_now_s();
    service->loop = event_base_new();
    daemon->alarms = service->loop ? cpu_alarms_new(service->loop) : NULL;
    if (!service->controller || !daemon->alarms || signals_fd < 0) {
        g_set_error_literal(error, G_FILE_ERROR, G_FILE_ERROR_FAILED, g_strerror(errno));
        return false;
    }

    daemon->tick = event_new(service->loop, -1, EV_PERSIST, on_tick, daemon);
    daemon->progress = event_new(service->loop, -1, EV_PERSIST, on_progress, daemon);
    daemon->signals = event_new(service->loop, signals_fd, EV_READ | EV_PERSIST, on_signal, daemon);
    event_add(daemon->signals, NULL);
    return daemon->options->job != JOB_SERVE ||
           outlets_configure(&daemon->outlets, service, NULL, config_daemon(service->config),
                             error);
}

static void tear_down(struct daemon *daemon)
{
    struct service *service = &daemon->service;
    outlets_close(&daemon->outlets);
    detach(daemon);
    g_clear_pointer(&daemon->tick, event_free);
    g_clear_pointer(&daemon->progress, event_free);
    g_clear_pointer(&daemon->signals, event_free);
    cpu_alarms_free(daemon->alarms);
    g_clear_pointer(&service->loop, event_base_free);
    g_hash_table_unref(service->troubles);
    g_ptr_array_unref(service->vms);
    controller_free(service->controller);
    host_free(daemon->host);
    config_free(service->config);
    g_free(daemon->status);
}

int daemon_run(const struct daemon_options *options, struct config *config)
{
    struct daemon daemon = {.options = options, .service.config = config};
    bool serves = options->job == JOB_SERVE;
    int signals_fd = take_signals();
    g_autoptr(GError) error = NULL;
    if (!set_up(&daemon, signals_fd, &error)) {
        journal_log(MESSAGE_CANNOT_START, NULL, "Cannot start: %s", error->message);
    } else if (attach(&daemon)) {
        if (serves) {
            config_copy_keep(&daemon.service);
            host_tuning_follow(config);
            journal_log(MESSAGE_STARTED, NULL, "aerostatd " AEROSTAT_VERSION " started%s.",
                        daemon.service.policy.dry_run ? " as a dry run: no balloon will move" : "");
            sd_notify(0, "READY=1");
        }
        event_base_dispatch(daemon.service.loop);
    }
    tear_down(&daemon);
    close(signals_fd);
    if (serves && !error)
        journal_log(MESSAGE_STOPPED, NULL, "aerostatd stopped.");
    return error ? EXIT_FAILURE : EXIT_SUCCESS;
}
