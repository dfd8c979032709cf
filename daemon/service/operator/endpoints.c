#include "service/operator/endpoints.h"

#include "service/operator/servers.h"
#include "service/troubles.h"
#include "workers/timer.h"

#define RETRY_PERIOD_S 1.0

struct endpoints {
    const struct daemon *daemon;
    struct control_server *control;
    struct metrics_server *metrics;
    struct event *retry_timer;
};

static bool open_control(struct endpoints *endpoints, const struct daemon_settings *settings,
                         GError **error)
{
    g_clear_pointer(&endpoints->control, control_server_close);
    endpoints->control = control_server_open(endpoints->daemon, settings->control_socket,
                                             settings->control_group, error);
    return endpoints->control != nullptr;
}

static bool open_metrics(struct endpoints *endpoints, const char *address, GError **error)
{
    g_clear_pointer(&endpoints->metrics, metrics_server_close);
    if (address && !(endpoints->metrics = metrics_server_open(endpoints->daemon, address, error)))
        return false;
    event_del(endpoints->retry_timer);
    troubles_set(endpoints->daemon->troubles, "metrics_listen", nullptr);
    return true;
}

static void open_metrics_or_retry(struct endpoints *endpoints)
{
    const struct daemon *daemon = endpoints->daemon;
    g_autoptr(GError) error = nullptr;
    if (open_metrics(endpoints, config_daemon(daemon->config)->metrics_listen, &error))
        return;
    troubles_set(daemon->troubles, "metrics_listen", error->message);
    timer_set(endpoints->retry_timer, RETRY_PERIOD_S);
}

static void on_retry(evutil_socket_t, short, void *endpoints)
{
    open_metrics_or_retry(endpoints);
}

struct endpoints *endpoints_open(const struct daemon *daemon, GError **error)
{
    struct endpoints *endpoints = g_new(struct endpoints, 1);
    *endpoints = (struct endpoints){.daemon = daemon,
                                    .retry_timer = evtimer_new(daemon->loop, on_retry, endpoints)};
    if (!open_control(endpoints, config_daemon(daemon->config), error)) {
        endpoints_close(endpoints);
        return nullptr;
    }
    open_metrics_or_retry(endpoints);
    return endpoints;
}

void endpoints_close(struct endpoints *endpoints)
{
    if (!endpoints)
        return;
    control_server_close(endpoints->control);
    metrics_server_close(endpoints->metrics);
    event_free(endpoints->retry_timer);
    g_free(endpoints);
}

bool endpoints_reconfigure(struct endpoints *endpoints, const struct daemon_settings *settings,
                           GError **error)
{
    const struct daemon_settings *before = config_daemon(endpoints->daemon->config);
    bool moves_control = g_strcmp0(before->control_socket, settings->control_socket) != 0 ||
                         g_strcmp0(before->control_group, settings->control_group) != 0;
    bool moves_metrics = g_strcmp0(before->metrics_listen, settings->metrics_listen) != 0;
    if ((!moves_control || open_control(endpoints, settings, error)) &&
        (!moves_metrics || open_metrics(endpoints, settings->metrics_listen, error)))
        return true;

    if (moves_control)
        open_control(endpoints, before, nullptr);
    if (moves_metrics)
        open_metrics_or_retry(endpoints);
    return false;
}
