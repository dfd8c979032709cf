/* Rings when another process has used a given amount of CPU time.
 *
 * The kernel does the watching, with a POSIX timer on that process's CPU clock. An idle guest so
 * costs nothing, and a busy one is noticed within a scheduler tick, however many vCPUs it has.
 * Where the kernel refuses that timer, the clock is polled. */
#pragma once

#include <event2/event.h>
#include <signal.h>
#include <sys/types.h>

/* Must be blocked in every thread. */
#define CPU_ALARM_SIGNAL SIGRTMIN

struct cpu_alarms;
struct cpu_alarm;

/* Null, with errno, on failure. */
struct cpu_alarms *cpu_alarms_new(struct event_base *loop);
void cpu_alarms_free(struct cpu_alarms *alarms);

/* Null if the process's clock cannot be watched. */
struct cpu_alarm *cpu_alarm_new(struct cpu_alarms *alarms, pid_t pid, void (*rang)(void *context),
                                void *context);
void cpu_alarm_free(struct cpu_alarm *alarm);

/* Counts from now on, and forgets the last setting. Returns the CPU time that the process has
 * used, or -1. */
double cpu_alarm_restart(struct cpu_alarm *alarm);

/* `cpu_s` since the restart; INFINITY for never. Cheap when it is unchanged. */
void cpu_alarm_set(struct cpu_alarm *alarm, double cpu_s);
