#include "hypervisor/qmp/sockets.h"

#include "hypervisor/backend.h"
#include "hypervisor/freshness.h"
#include "hypervisor/qmp/monitor.h"
#include "workers/timer.h"

#include <errno.h>
#include <glib.h>
#include <glob.h>

#define RESCAN_INTERVAL_S 1.0

struct socket_file {
    struct monitor *monitor;
    unsigned last_scan; /* that found it */
    bool from_first_scan;
};

struct sockets {
    struct hypervisor hypervisor;
    struct event_base *loop;
    struct hypervisor_listener listener;
    const char *backend;
    char *pattern;
    GHashTable *files; /* by path */
    struct event *rescan_timer;
    unsigned scans;
};

static void free_file(void *file)
{
    monitor_free(((struct socket_file *)file)->monitor);
    g_free(file);
}

static void note_path(struct sockets *sockets, const char *path)
{
    struct socket_file *file = g_hash_table_lookup(sockets->files, path);
    if (!file) {
        g_autofree char *key = g_strconcat("qmp:", path, nullptr);
        struct monitor_options options = {.path = path,
                                          .backend = sockets->backend,
                                          .key = key,
                                          .polling_interval_s = IDLE_POLLING_INTERVAL_S};
        file = g_new(struct socket_file, 1);
        file->monitor = monitor_new(sockets->loop, &sockets->listener, &options);
        file->from_first_scan = sockets->scans == 1;
        g_hash_table_insert(sockets->files, g_strdup(path), file);
    }
    file->last_scan = sockets->scans;
}

/* A VM whose socket was unlinked still has a balloon to look after, until it hangs up. */
static gboolean poll_or_retire(void *, void *value, void *context)
{
    const struct sockets *sockets = context;
    struct socket_file *file = value;
    bool is_gone = file->last_scan != sockets->scans && !monitor_has_vm(file->monitor);
    if (is_gone)
        monitor_retire(file->monitor);
    else
        monitor_poll(file->monitor);
    return is_gone;
}

static gboolean poll_only(void *path, void *value, void *context)
{
    ((struct socket_file *)value)->last_scan = ((struct sockets *)context)->scans;
    return poll_or_retire(path, value, context);
}

static void rescan(evutil_socket_t, short, void *context)
{
    struct sockets *sockets = context;
    sockets->scans++;
    glob_t found = {};
    errno = 0;
    glob(sockets->pattern, GLOB_NOSORT | GLOB_BRACE, nullptr, &found);
    bool was_blind = errno == EMFILE || errno == ENFILE;
    for (size_t i = 0; i < found.gl_pathc; i++)
        note_path(sockets, found.gl_pathv[i]);
    globfree(&found);
    g_hash_table_foreach_remove(sockets->files, was_blind ? poll_only : poll_or_retire, sockets);
    timer_set(sockets->rescan_timer, RESCAN_INTERVAL_S);
}

static gboolean is_awaited(void *, void *value, void *)
{
    const struct socket_file *file = value;
    return file->from_first_scan && !monitor_tried(file->monitor);
}

static bool sockets_surveyed(const struct hypervisor *hypervisor)
{
    const struct sockets *sockets = (const struct sockets *)hypervisor;
    return sockets->scans > 0 && !g_hash_table_find(sockets->files, is_awaited, nullptr);
}

static void sockets_free(struct hypervisor *hypervisor)
{
    struct sockets *sockets = (struct sockets *)hypervisor;
    g_hash_table_unref(sockets->files);
    event_free(sockets->rescan_timer);
    g_free(sockets->pattern);
    g_free(sockets);
}

struct hypervisor *sockets_open(struct event_base *loop, const struct hypervisor_listener *listener,
                                const char *socket_glob, const char *backend)
{
    struct sockets *sockets = g_new(struct sockets, 1);
    *sockets = (struct sockets){
        .hypervisor = {sockets_surveyed, sockets_free},
        .loop = loop,
        .listener = *listener,
        .backend = backend,
        .pattern = g_strdup(socket_glob),
        .files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_file),
        .rescan_timer = evtimer_new(loop, rescan, sockets),
    };
    timer_set(sockets->rescan_timer, 0);
    return &sockets->hypervisor;
}

struct hypervisor *qmp_open(struct event_base *loop, const struct hypervisor_listener *listener,
                            const char *socket_glob)
{
    return sockets_open(loop, listener, socket_glob, "qmp");
}
