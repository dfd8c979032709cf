#include "service/cpu_alarm.h"

#include <glib.h>
#include <math.h>
#include <sys/signalfd.h>
#include <time.h>
#include <unistd.h>

#define SIGNALS_PER_READ 32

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
    double start_s;
    double set_s;
    void (*rang)(void *context);
    void *context;
};

static void on_signals(evutil_socket_t fd, short what G_GNUC_UNUSED, void *context)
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
        return NULL;

    struct cpu_alarms *alarms = g_new0(struct cpu_alarms, 1);
    alarms->signals_fd = fd;
    alarms->by_id = g_hash_table_new(g_int_hash, g_int_equal);
    alarms->readable = event_new(loop, fd, EV_READ | EV_PERSIST, on_signals, alarms);
    event_add(alarms->readable, NULL);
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
    if (pid <= 0 || clock_getcpuclockid(pid, &alarm.clock) != 0 ||
        timer_create(alarm.clock, &notice, &alarm.timer) != 0)
        return NULL;

    struct cpu_alarm *kept = g_memdup2(&alarm, sizeof alarm);
    g_hash_table_insert(alarms->by_id, &kept->id, kept);
    return kept;
}

void cpu_alarm_free(struct cpu_alarm *alarm)
{
    if (!alarm)
        return;
    timer_delete(alarm->timer);
    g_hash_table_remove(alarm->alarms->by_id, &alarm->id);
    g_free(alarm);
}

double cpu_alarm_restart(struct cpu_alarm *alarm)
{
    struct timespec used;
    alarm->set_s = NAN;
    if (clock_gettime(alarm->clock, &used) != 0)
        return -1;
    alarm->start_s = (double)used.tv_sec + (double)used.tv_nsec * 1e-9;
    return alarm->start_s;
}

void cpu_alarm_set(struct cpu_alarm *alarm, double cpu_s)
{
    if (cpu_s == alarm->set_s)
        return;
    alarm->set_s = cpu_s;
    struct itimerspec when = {0};
    if (isfinite(cpu_s)) {
        double whole_s;
        when.it_value.tv_nsec = (long)(modf(alarm->start_s + cpu_s, &whole_s) * 1e9);
        when.it_value.tv_sec = (time_t)whole_s;
    }
    timer_settime(alarm->timer, TIMER_ABSTIME, &when, NULL);
}
