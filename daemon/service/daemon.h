/* aerostatd: ties the hypervisors, the host and the configuration to the controller. */
#pragma once

#include "config/config.h"
#include "control/controller.h"
#include "host/host.h"
#include "service/budget_log.h"

#include <event2/event.h>

enum daemon_job {
    JOB_SERVE,
    JOB_GIVE_BACK, /* return what the state file says is owed, and exit */
    JOB_SURVEY,    /* look at each VM once, print the status, and exit */
};

/* In all but the first, no VM is sampled, and the daemon waits for its last orders to be taken. */
enum daemon_phase {
    PHASE_RUNNING,
    PHASE_RECONNECTING, /* a reload has changed the back ends, the state directory or the mode */
    PHASE_RESTARTING,   /* another daemon will take over, so sizes stay */
    PHASE_STOPPING,
};

struct daemon_options {
    enum daemon_job job;
    enum departure departure; /* how it gives memory back when it stops */
    bool skips_restart;       /* JOB_GIVE_BACK does nothing between the two halves of a restart */
    const char *config_path;  /* Null for the default */
    char **overrides;
};

/* Only daemon.c writes this. The parts that it points to are changed through their functions. */
struct daemon {
    const struct daemon_options *options;
    enum daemon_phase phase;
    struct config *config;
    struct host_policy policy;
    bool is_dry_run;
    bool last_reload_failed;

    struct event_base *loop;
    struct journal *journal;
    struct troubles *troubles;
    struct host *host;
    struct host_reading host_reading; /* the real one, in a dry run too */
    struct controller *controller;
    struct cpu_alarms *cpu_alarms;
    struct state *state;
    struct vm_list *vm_list;
    struct endpoints *endpoints;
    struct recording *recording; /* Null without record_dir */
    struct history *history;     /* Null unless it serves */
    struct budget_log budget_log;

    struct event *signals;
    struct event *tick_timer;
    struct event *wait_timer; /* polls for the end of a survey, or for the last orders */
    double wait_ends_s;
    char *systemd_status; /* as last sent */
    double started_s;
    double ticked_s;
    double tick_duration_s;
    uint64_t tick_count;
};

/* Call it before any thread starts, so that all inherit the mask: one that does not would let a
 * signal kill the process. From GLib 2.76, merely making a thread pool starts a thread. */
void daemon_block_signals(void);

/* Takes the configuration over, and returns an exit code. */
int daemon_run(const struct daemon_options *options, struct config *config, struct event_base *loop,
               struct journal *journal);
