#include "service/operator/listener.h"

#include <glib.h>

static const struct timeval rest = {.tv_usec = 250000};

static void wake(evutil_socket_t, short, void *listener)
{
    evconnlistener_enable(listener);
}

/* evhttp takes over a listener's context, so the timer is found by the listener's address. */
static void start_rest(struct evconnlistener *listener, void *)
{
    evconnlistener_disable(listener);
    evtimer_add(g_dataset_get_data(listener, "timer"), &rest);
}

struct event *listener_rest_on_error(struct evconnlistener *listener)
{
    struct event *timer = evtimer_new(evconnlistener_get_base(listener), wake, listener);
    g_dataset_set_data(listener, "timer", timer);
    evconnlistener_set_error_cb(listener, start_rest);
    return timer;
}

void listener_rest_free(struct event *timer)
{
    g_dataset_destroy(event_get_callback_arg(timer));
    event_free(timer);
}
