/* The running daemon's own data, shared by its parts:
 *
 *   daemon.c   start, tick, reload and stop
 *   roster.c   which VMs are managed, and with what settings
 *   steering.c samples in and orders out, for each of them
 *   saving.c   what is written to the state file and the recordings, and when */
#pragma once

#include "host/host.h"
#include "service/cpu_alarm.h"
#include "service/journal.h"
#include "service/narration.h"
#include "service/outlets.h"
#include "service/state.h"

enum daemon_job {
    JOB_SERVE,
    JOB_GIVE_BACK, /* after a crash: return what the state file says is owed, and exit */
    JOB_SURVEY,    /* look at each VM once, print the status, and exit */
};

enum daemon_phase {
    PHASE_RUNNING,
    PHASE_RESTARTING, /* giving memory back, to go on with other back ends or another mode */
    PHASE_STOPPING,
};

struct daemon_options {
    enum daemon_job job;
    const char *config_path; /* NULL for the default */
    char **overrides;
};

enum backend {
    BACKEND_QMP,
    BACKEND_LIBVIRT,
    BACKEND_PROXMOX,
    BACKEND_COUNT,
};

struct daemon {
    struct service service; /* first, so that the interfaces' pointer leads back here */
    const struct daemon_options *options;
    enum daemon_phase phase;
    double deadline_s; /* of a survey, or of giving memory back */
    struct event *tick;
    struct event *progress;
    struct event *signals;
    struct cpu_alarms *alarms;
    struct host *host;
    struct budget_summary budget; /* as last logged */
    char *status;                 /* as last sent to systemd */

    struct hypervisor_listener listener;
    struct hypervisor *backends[BACKEND_COUNT];
    GPtrArray *doubles; /* of struct vm: those that another back end shows too */

    struct state *state;
    struct event *state_due;
    double state_saved_s;
    struct outlets outlets;
};

struct steered_vm {
    struct managed_vm managed; /* first, likewise */
    struct daemon *daemon;
    pid_t pid;
    enum obstacle process_obstacle;
    double process_read_s;
    struct vm_narration narration;
    bool saved_as_owed;
    double forgettable_until_s; /* Before this, nothing worth keeping is known of it. */

    struct event *timer;
    double timer_s; /* when it fires; 0 if it is not set */
    struct cpu_alarm *alarm;
    bool has_run; /* the alarm rang since the last sample */
    bool sampling;
    bool detailed;     /* that sample has disk counters and RSS */
    double detailed_s; /* when one last had */
    bool resizing;
    bool resize_failed;
};

static inline struct steered_vm *vm_at(const struct daemon *daemon, unsigned index)
{
    return g_ptr_array_index(daemon->service.vms, index);
}

static inline struct timeval timeval_of(double seconds)
{
    int64_t microseconds = seconds > 0 ? (int64_t)(seconds * G_USEC_PER_SEC) : 0;
    return (struct timeval){microseconds / G_USEC_PER_SEC, microseconds % G_USEC_PER_SEC};
}

/* daemon.c. Takes the configuration over, and returns an exit code. */
int daemon_run(const struct daemon_options *options, struct config *config);

/* roster.c */
void roster_open(struct daemon *daemon);
void roster_close(struct daemon *daemon);
void roster_refresh(struct steered_vm *vm); /* after a change of facts or settings */
bool roster_is_surveyed(const struct daemon *daemon);

/* steering.c */
void steering_listen(struct hypervisor_listener *listener);
void steering_start(struct steered_vm *vm);
void steering_stop(struct steered_vm *vm);
void steer(struct steered_vm *vm, double now_s); /* after any call to its controller */
void steer_all(struct daemon *daemon, double now_s);

/* saving.c */
void saving_open(struct daemon *daemon);
void saving_close(struct daemon *daemon);
void saving_recall(struct steered_vm *vm);
void saving_remember(struct steered_vm *vm); /* and writes it soon */
void saving_part(struct steered_vm *vm);     /* when it is no longer managed */
void saving_note_debt(struct steered_vm *vm);
void saving_tick(struct daemon *daemon, double now_s);
