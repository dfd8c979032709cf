/* Says when a VM's next sample is due: by the clock, or by the CPU time that its QEMU has used. */
#pragma once

#include "control/controller.h"
#include "service/cpu_alarm.h"

struct sample_timer;

/* `wake` means that sample_timer_is_due() is worth asking again. */
struct sample_timer *sample_timer_new(struct event_base *loop, struct cpu_alarms *alarms, pid_t pid,
                                      void (*wake)(void *context), void *context);
void sample_timer_free(struct sample_timer *timer);

bool sample_timer_has_cpu_clock(const struct sample_timer *timer);

/* If it is not, `wake` will be called. */
bool sample_timer_is_due(struct sample_timer *timer, const struct watch *watch, double now_s);

/* As a sample is requested. Returns the CPU time that QEMU has used in µs, or UNKNOWN. */
int64_t sample_timer_restart(struct sample_timer *timer);
