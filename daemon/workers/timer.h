/* libevent's timers, in seconds. */
#pragma once

#include <event2/event.h>
#include <glib.h>

static inline void timer_set(struct event *timer, double wait_s)
{
    int64_t microseconds = wait_s > 0 ? (int64_t)(wait_s * G_USEC_PER_SEC) : 0;
    evtimer_add(timer,
                (&(struct timeval){microseconds / G_USEC_PER_SEC, microseconds % G_USEC_PER_SEC}));
}
