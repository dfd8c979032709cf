#include "service/outlets.h"

static bool differ(const char *a, const char *b)
{
    return g_strcmp0(a, b) != 0;
}

static bool open_control(struct outlets *outlets, struct service *service,
                         const struct daemon_settings *settings, GError **error)
{
    g_clear_pointer(&outlets->control, control_server_close);
    if (settings->control_socket)
        outlets->control =
            control_server_open(service, settings->control_socket, settings->control_group, error);
    return outlets->control || !settings->control_socket;
}

static bool open_metrics(struct outlets *outlets, struct service *service,
                         const struct daemon_settings *settings, GError **error)
{
    g_clear_pointer(&outlets->metrics, metrics_server_close);
    if (settings->metrics_listen)
        outlets->metrics = metrics_server_open(service, settings->metrics_listen, error);
    return outlets->metrics || !settings->metrics_listen;
}

static bool open_recorder(struct outlets *outlets, const struct daemon_settings *settings,
                          GError **error)
{
    g_clear_pointer(&outlets->recorder, recorder_close);
    if (settings->record_dir)
        outlets->recorder =
            recorder_open(settings->record_dir, settings->record_limit_bytes, error);
    return outlets->recorder || !settings->record_dir;
}

bool outlets_configure(struct outlets *outlets, struct service *service,
                       const struct daemon_settings *before, const struct daemon_settings *after,
                       GError **error)
{
    bool control = !before || differ(before->control_socket, after->control_socket) ||
                   differ(before->control_group, after->control_group);
    bool metrics = !before || differ(before->metrics_listen, after->metrics_listen);
    bool recorder = !before || differ(before->record_dir, after->record_dir) ||
                    before->record_limit_bytes != after->record_limit_bytes;
    if ((!control || open_control(outlets, service, after, error)) &&
        (!metrics || open_metrics(outlets, service, after, error)) &&
        (!recorder || open_recorder(outlets, after, error)))
        return true;

    if (before && control)
        open_control(outlets, service, before, NULL);
    if (before && metrics)
        open_metrics(outlets, service, before, NULL);
    if (before && recorder)
        open_recorder(outlets, before, NULL);
    return false;
}

void outlets_close(struct outlets *outlets)
{
    g_clear_pointer(&outlets->control, control_server_close);
    g_clear_pointer(&outlets->metrics, metrics_server_close);
    g_clear_pointer(&outlets->recorder, recorder_close);
}
