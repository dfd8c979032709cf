#include "service/cpu_alarm.h"

#include "workers/timer.h"

#include <glib.h>
#include <math.h>
#include <sys/signalfd.h>
#include <time.h>
#include <unistd.h>

#define SIGNALS_PER_READ 32
#define SHORTEST_POLL_S 0.02

struct cpu_alarms {
    int signals_fd;
    struct event *readable;
    GHashTable *by_id; /* A signal may outlive its timer, so it carries an id, not a pointer. */
    int last_id;
};

struct cpu_alarm {
    struct cpu_alarms *alarms;
    int id;
    clockid_t clock;
    timer_t timer;
    struct event *poll; /* in place of a timer that the kernel refused; else null */
    double start_s;
    double set_s;
    void (*rang)(void *context);
    void *context;
};

static void on_signals(evutil_socket_t fd, short, void *context)
{
    struct cpu_alarms *alarms = context;
    struct signalfd_siginfo signals[SIGNALS_PER_READ];
    ssize_t length = read(fd, signals, sizeof signals);
    for (ssize_t i = 0; i < length / (ssize_t)sizeof *signals; i++) {
        struct cpu_alarm *alarm = g_hash_table_lookup(alarms->by_id, &signals[i].ssi_int);
        if (alarm)
            alarm->rang(alarm->context);
    }
}

struct cpu_alarms *cpu_alarms_new(struct event_base *loop)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, CPU_ALARM_SIGNAL);
    int fd = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
    if (fd < 0)
        return nullptr;

    struct cpu_alarms *alarms = g_new0(struct cpu_alarms, 1);
    alarms->signals_fd = fd;
    alarms->by_id = g_hash_table_new(g_int_hash, g_int_equal);
    alarms->readable = event_new(loop, fd, EV_READ | EV_PERSIST, on_signals, alarms);
    event_add(alarms->readable, nullptr);
    return alarms;
}

void cpu_alarms_free(struct cpu_alarms *alarms)
{
    if (!alarms)
        return;
    event_free(alarms->readable);
    close(alarms->signals_fd);
    g_hash_table_unref(alarms->by_id);
    g_free(alarms);
}

/* Negative once the process has gone. */
static double read_clock_s(const struct cpu_alarm *alarm)
{
    struct timespec used;
    if (clock_gettime(alarm->clock, &used) != 0)
        return -1;
    return (double)used.tv_sec + (double)used.tv_nsec * 1e-9;
}

/* Looks again when one busy CPU could have used up the rest. */
static void on_poll(evutil_socket_t, short, void *context)
{
    struct cpu_alarm *alarm = context;
    double left_s = alarm->start_s + alarm->set_s - read_clock_s(alarm);
    if (left_s <= 0)
        alarm->rang(alarm->context);
    else if (isfinite(left_s))
        timer_set(alarm->poll, fmax(left_s, SHORTEST_POLL_S));
}

struct cpu_alarm *cpu_alarm_new(struct cpu_alarms *alarms, pid_t pid, void (*rang)(void *context),
                                void *context)
{
    alarms->last_id = alarms->last_id % (G_MAXINT - 1) + 1;
    struct cpu_alarm alarm = {.alarms = alarms,
                              .id = alarms->last_id,
                              .set_s = INFINITY,
                              .rang = rang,
                              .context = context};
    struct sigevent notice = {.sigev_notify = SIGEV_SIGNAL,
                              .sigev_signo = CPU_ALARM_SIGNAL,
                              .sigev_value.sival_int = alarm.id};
    if (pid <= 0 || clock_getcpuclockid(pid, &alarm.clock) != 0)
        return nullptr;

    struct cpu_alarm *kept = g_memdup2(&alarm, sizeof alarm);
    /* Recent kernels want the right to signal the process, which the service has given up. */
    if (timer_create(kept->clock, &notice, &kept->timer) != 0)
        kept->poll = evtimer_new(event_get_base(alarms->readable), on_poll, kept);
    g_hash_table_insert(alarms->by_id, &kept->id, kept);
    return kept;
}

void cpu_alarm_free(struct cpu_alarm *alarm)
{
    if (!alarm)
        return;
    if (alarm->poll)
        event_free(alarm->poll);
    else
        timer_delete(alarm->timer);
    g_hash_table_remove(alarm->alarms->by_id, &alarm->id);
    g_free(alarm);
}

double cpu_alarm_restart(struct cpu_alarm *alarm)
{
    double used_s = read_clock_s(alarm);
    alarm->set_s = NAN;
    alarm->start_s = fmax(alarm->start_s, used_s);
    return used_s;
}

void cpu_alarm_set(struct cpu_alarm *alarm, double cpu_s)
{
    if (cpu_s == alarm->set_s)
        return;
    alarm->set_s = cpu_s;
    if (alarm->poll) {
        timer_set(alarm->poll, 0);
        return;
    }
    struct itimerspec when = {};
    if (isfinite(cpu_s)) {
        double whole_s;
        when.it_value.tv_nsec = (long)(modf(alarm->start_s + cpu_s, &whole_s) * 1e9);
        when.it_value.tv_sec = (time_t)whole_s;
    }
    timer_settime(alarm->timer, TIMER_ABSTIME, &when, nullptr);
}
