/* The Incus back end. Incus holds its own monitor for good, so each VM needs a second one. This
 * manages those as plain sockets, and reports the VMs that lack one. */
#include "hypervisor/backend.h"
#include "hypervisor/qmp/sockets.h"
#include "workers/timer.h"

#include <glib.h>

#define RUN_FOLDER "/run/incus"
#define THEIR_SOCKET "qemu.monitor"
#define OUR_SOCKET "aerostat.qmp"
#define RESCAN_INTERVAL_S 10.0

struct incus {
    struct hypervisor hypervisor;
    struct hypervisor *sockets;
    struct hypervisor_listener listener;
    char *folder;
    struct event *timer;
    GHashTable *lacking; /* the subjects of their troubles; null before the first scan */
};

static bool has_file(const struct incus *incus, const char *instance, const char *name)
{
    g_autofree char *path = g_build_filename(incus->folder, instance, name, nullptr);
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

/* Containers have folders too, but no monitor. */
static GHashTable *find_lacking(const struct incus *incus)
{
    GHashTable *lacking = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    g_autoptr(GDir) folder = g_dir_open(incus->folder, 0, nullptr);
    for (const char *instance; folder && (instance = g_dir_read_name(folder));)
        if (has_file(incus, instance, THEIR_SOCKET) && !has_file(incus, instance, OUR_SOCKET))
            g_hash_table_add(lacking, g_strconcat("incus:", instance, nullptr));
    return lacking;
}

static void report_difference(const struct incus *incus, GHashTable *in, GHashTable *not_in,
                              const char *problem)
{
    g_autoptr(GList) subjects = in ? g_hash_table_get_keys(in) : nullptr;
    for (GList *each = subjects; each; each = each->next)
        if (!not_in || !g_hash_table_contains(not_in, each->data))
            incus->listener.troubled(incus->listener.context, each->data, problem);
}

static void rescan(evutil_socket_t, short, void *context)
{
    struct incus *incus = context;
    g_autoptr(GHashTable) before = incus->lacking;
    incus->lacking = find_lacking(incus);
    report_difference(incus, before, incus->lacking, nullptr);
    report_difference(
        incus, incus->lacking, before,
        "this Incus VM has no monitor for aerostat; `aerostat doctor` shows how to add one");
    timer_set(incus->timer, RESCAN_INTERVAL_S);
}

static bool incus_surveyed(const struct hypervisor *hypervisor)
{
    const struct incus *incus = (const struct incus *)hypervisor;
    return incus->lacking && hypervisor_surveyed(incus->sockets);
}

static void incus_free(struct hypervisor *hypervisor)
{
    struct incus *incus = (struct incus *)hypervisor;
    hypervisor_free(incus->sockets);
    event_free(incus->timer);
    g_clear_pointer(&incus->lacking, g_hash_table_unref);
    g_free(incus->folder);
    g_free(incus);
}

struct hypervisor *incus_open(struct event_base *loop, const struct hypervisor_listener *listener,
                              const char *root)
{
    g_autofree char *pattern = g_strconcat(root, RUN_FOLDER "/*/" OUR_SOCKET, nullptr);
    struct incus *incus = g_new(struct incus, 1);
    *incus = (struct incus){
        .hypervisor = {incus_surveyed, incus_free},
        .sockets = sockets_open(loop, listener, pattern, "incus"),
        .listener = *listener,
        .folder = g_strconcat(root, RUN_FOLDER, nullptr),
        .timer = evtimer_new(loop, rescan, incus),
    };
    timer_set(incus->timer, 0);
    return &incus->hypervisor;
}
