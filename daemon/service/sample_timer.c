#include "service/sample_timer.h"

#include "host/host.h"
#include "workers/timer.h"

#define TIMER_SLACK_S 0.002

struct sample_timer {
    struct event *event;
    double fires_s;          /* 0 if the event is not set */
    struct cpu_alarm *alarm; /* Null without a CPU clock */
    bool is_alarm_set;
    bool has_alarm_rung; /* since the last sample */
    void (*wake)(void *context);
    void *context;
};

static void on_timer(evutil_socket_t, short, void *context)
{
    struct sample_timer *timer = context;
    timer->fires_s = 0;
    timer->wake(timer->context);
}

static void on_alarm(void *context)
{
    struct sample_timer *timer = context;
    if (!timer->is_alarm_set)
        return; /* left over from before the last sample */
    timer->has_alarm_rung = true;
    timer->wake(timer->context);
}

struct sample_timer *sample_timer_new(struct event_base *loop, struct cpu_alarms *alarms, pid_t pid,
                                      void (*wake)(void *context), void *context)
{
    struct sample_timer *timer = g_new(struct sample_timer, 1);
    *timer = (struct sample_timer){
        .event = evtimer_new(loop, on_timer, timer), .wake = wake, .context = context};
    if (process_kind(pid) != PROCESS_RELAY)
        timer->alarm = cpu_alarm_new(alarms, pid, on_alarm, timer);
    return timer;
}

void sample_timer_free(struct sample_timer *timer)
{
    event_free(timer->event);
    cpu_alarm_free(timer->alarm);
    g_free(timer);
}

bool sample_timer_has_cpu_clock(const struct sample_timer *timer)
{
    return timer->alarm != nullptr;
}

bool sample_timer_is_due(struct sample_timer *timer, const struct watch *watch, double now_s)
{
    double due_s = timer->has_alarm_rung ? watch->earliest_s : watch->latest_s;
    if (due_s <= now_s + TIMER_SLACK_S)
        return true;
    if (timer->alarm && !timer->has_alarm_rung) {
        cpu_alarm_set(timer->alarm, watch->cpu_s);
        timer->is_alarm_set = true;
    }
    if (due_s != timer->fires_s) {
        timer_set(timer->event, due_s - now_s);
        timer->fires_s = due_s;
    }
    return false;
}

int64_t sample_timer_restart(struct sample_timer *timer)
{
    timer->is_alarm_set = timer->has_alarm_rung = false;
    double used_s = timer->alarm ? cpu_alarm_restart(timer->alarm) : -1;
    return used_s < 0 ? UNKNOWN : (int64_t)(used_s * G_USEC_PER_SEC);
}
