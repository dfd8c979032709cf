/* Private to monitor.c (the connection), requests.c (what is asked, and when) and notify.c (what
 * the listener is told). */
#pragma once

#include "hypervisor/qmp/monitor.h"
#include "hypervisor/qmp/read_limiter.h"
#include "hypervisor/qmp/resizer.h"
#include "hypervisor/qmp/sampler.h"

/* One batch of commands is out at a time, and resizes and limits go beside it. */
enum phase {
    PHASE_DISCONNECTED,
    PHASE_GREETING,
    PHASE_IDLE,
    PHASE_INVENTORY,
    PHASE_DETAILS, /* the second half of a survey, or a check of the state alone */
    PHASE_SAMPLING,
    PHASE_WAITING,  /* for the guest to answer a refresh */
    PHASE_DRAINING, /* the replies of an abandoned sample */
};

struct monitor {
    struct vm vm; /* first, so that the operations can find their monitor */
    struct event_base *loop;
    const struct hypervisor_listener *listener;
    char *path;
    char *given_name;
    int64_t given_configured_bytes;
    pid_t given_pid;
    enum obstacle given_obstacle;
    bool given_as_windows;
    bool starts_at_minimum;
    bool defines_deflate_on_oom;

    struct qmp_channel *channel;
    enum phase phase;
    pid_t peer;
    ino_t inode;
    double connected_s;
    double heard_s; /* when it last owed us nothing */
    double probed_s;
    struct event *connection_timer; /* limits an attempt, or delays the next */
    char *trouble;
    bool shared;
    bool tried;

    bool wants_survey;
    bool wants_state;
    struct machine machine;

    struct sampler sampler;
    bool wants_sample;
    bool with_disk_counters;
    double sample_requested_s;
    struct event *sample_timer;
    struct event *reread_timer;

    struct read_limiter read_limiter;
    struct resizer resizer;
    struct event *resize_timer;
    bool owes_resized;

    bool appeared;
    bool was_arriving;
    bool settings_changed;
    unsigned untold_events; /* a bit for each enum vm_event */
    double reset_s;
};

/* monitor.c */
void monitor_connect_soon(struct monitor *monitor);
void monitor_disconnect(struct monitor *monitor);

/* requests.c */
extern const struct vm_operations requests_operations;
void requests_init(struct monitor *monitor);
void requests_clear(struct monitor *monitor);
void requests_greeted(void *context);
void requests_event(void *context, const char *name, const json_t *data);
void requests_advance(void *context);
void requests_poll(struct monitor *monitor);
bool requests_has_work(const struct monitor *monitor);

/* Drops all that was asked and learned, as the VM has gone. */
void requests_forget(struct monitor *monitor);

/* notify.c */
void note_event(struct monitor *monitor, enum vm_event event);
void notify_events(struct monitor *monitor);

/* Calls `appeared` or, if anything differs, `changed`. */
void notify_facts(struct monitor *monitor);
