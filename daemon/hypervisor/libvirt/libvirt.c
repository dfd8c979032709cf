/* The libvirt back end: stays connected, and keeps the list of running domains. */
#include "hypervisor/backend.h"
#include "hypervisor/libvirt/domain.h"
#include "hypervisor/libvirt/events.h"
#include "workers/timer.h"

#include <libvirt/virterror.h>
#include <unistd.h>

#define POLL_INTERVAL_S 1.0
#define ABSENT_POLL_INTERVAL_S 10.0 /* on a host without libvirt */
#define RECONNECT_INTERVAL_S 0.2 /* while there are domains, whose bursts nobody sees meanwhile */
#define CONNECT_PATIENCE_POLLS 5
#define MOST_THREADS 64

struct libvirt {
    struct hypervisor hypervisor;
    struct domain_context context;
    bool automatic;
    char *trouble;
    struct event *timer;
    struct subscription *subscription;
    GHashTable *domains; /* by UUID */
    bool tried;
    bool listing;
    unsigned listing_polls; /* how long that has taken */
    bool wants_list;
    bool lost_while_listing; /* so the subscription that the listing brings may be dead */
};

/* Subscribes first if need be, so that no domain falls between the list and the events. */
struct listing {
    struct job job;
    struct libvirt *libvirt; /* for the loop alone */
    struct workers *workers;
    struct connection_pool *pool;
    bool subscribes;
    struct subscription *subscription;
    GHashTable *uuids; /* Null on failure */
    char *error;
};

struct closing {
    struct job job;
    struct connection_pool *pool;
    struct subscription *subscription;
};

static void run_closing(struct job *job)
{
    struct closing *closing = (struct closing *)job;
    g_clear_pointer(&closing->subscription, unsubscribe);
    pool_close_idle(closing->pool);
    pool_unref(closing->pool);
}

static void free_closing(struct job *job)
{
    g_free(job);
}

/* Even closing a connection blocks. */
static void disconnect(struct libvirt *libvirt)
{
    struct closing *closing = g_new(struct closing, 1);
    *closing = (struct closing){{run_closing, nullptr, free_closing},
                                pool_ref(libvirt->context.pool),
                                g_steal_pointer(&libvirt->subscription)};
    workers_submit(libvirt->context.workers, &closing->job);
}

static void set_trouble(struct libvirt *libvirt, const char *problem)
{
    libvirt->tried = true;
    report_trouble(&libvirt->context.listener, pool_uri(libvirt->context.pool), &libvirt->trouble,
                   problem);
}

static void remove_domain(struct libvirt *libvirt, struct domain *domain, const char *uuid)
{
    domain_retire(domain);
    g_hash_table_remove(libvirt->domains, uuid);
}

static void start_listing(struct libvirt *libvirt);

static void on_notice(void *context, enum notice notice, const char *uuid)
{
    struct libvirt *libvirt = context;
    struct domain *domain = g_hash_table_lookup(libvirt->domains, uuid);
    if (notice == NOTICE_DISCONNECTED) {
        libvirt->lost_while_listing = libvirt->listing;
        disconnect(libvirt);
        timer_set(libvirt->timer, RECONNECT_INTERVAL_S);
    } else if (notice == NOTICE_STARTED || notice == NOTICE_STOPPED) {
        if (domain && notice == NOTICE_STOPPED)
            remove_domain(libvirt, domain, uuid);
        else if (domain) /* A listing found it half started. */
            domain_recheck(domain);
        start_listing(libvirt);
    } else if (domain && notice == NOTICE_REBOOTED) {
        domain_notify(domain, EVENT_RESET);
    } else if (domain && notice == NOTICE_POWER_BUTTON) {
        domain_notify(domain, EVENT_POWERDOWN);
    } else if (domain && notice == NOTICE_BALLOON_MOVED) {
        domain_notify(domain, EVENT_BALLOON_MOVED);
    } else if (domain) {
        domain_recheck(domain);
        if (notice == NOTICE_ARRIVED)
            domain_notify(domain, EVENT_MIGRATED);
    }
}

static GHashTable *list_uuids(virConnectPtr connection)
{
    virDomainPtr *domains = nullptr;
    int count = virConnectListAllDomains(connection, &domains, VIR_CONNECT_LIST_DOMAINS_ACTIVE);
    if (count < 0)
        return nullptr;
    GHashTable *uuids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    for (int i = 0; i < count; i++) {
        char uuid[VIR_UUID_STRING_BUFLEN];
        if (virDomainGetUUIDString(domains[i], uuid) == 0)
            g_hash_table_add(uuids, g_strdup(uuid));
        virDomainFree(domains[i]);
    }
    free(domains);
    return uuids;
}

static void run_listing(struct job *job)
{
    struct listing *listing = (struct listing *)job;
    virConnectPtr connection = pool_take(listing->pool);
    if (connection && listing->subscribes) {
        listing->subscription =
            subscribe(connection, listing->workers, on_notice, listing->libvirt);
        connection = listing->subscription ? pool_take(listing->pool) : nullptr;
    }
    if (connection)
        listing->uuids = list_uuids(connection);
    if (!listing->uuids)
        listing->error = g_strdup(virGetLastErrorMessage());
    if (connection)
        pool_return(listing->pool, connection);
}

static gboolean retire_if_absent(void *uuid, void *domain, void *uuids)
{
    if (g_hash_table_contains(uuids, uuid))
        return FALSE;
    domain_retire(domain);
    return TRUE;
}

static void note_gap(void *, void *domain, void *)
{
    domain_recheck(domain);
    domain_notify(domain, EVENT_CONTACT_GAP);
}

static void add_if_new(void *uuid, void *, void *context)
{
    struct libvirt *libvirt = context;
    if (!g_hash_table_contains(libvirt->domains, uuid))
        g_hash_table_insert(libvirt->domains, g_strdup(uuid), domain_new(&libvirt->context, uuid));
}

static void finish_listing(struct job *job)
{
    struct listing *listing = (struct listing *)job;
    struct libvirt *libvirt = listing->libvirt;
    libvirt->listing = false;
    if (listing->subscription)
        libvirt->subscription = g_steal_pointer(&listing->subscription);
    if (!listing->uuids || libvirt->lost_while_listing) {
        if (listing->error && !libvirt->trouble) {
            g_autofree char *problem = g_strconcat(
                "cannot reach libvirt, and will keep trying: ", listing->error, nullptr);
            set_trouble(libvirt, problem);
        }
        disconnect(libvirt);
        return;
    }
    set_trouble(libvirt, nullptr);
    g_hash_table_foreach_remove(libvirt->domains, retire_if_absent, listing->uuids);
    if (listing->subscribes)
        g_hash_table_foreach(libvirt->domains, note_gap, nullptr);
    g_hash_table_foreach(listing->uuids, add_if_new, libvirt);
    if (libvirt->wants_list)
        start_listing(libvirt);
}

static void free_listing(struct job *job)
{
    struct listing *listing = (struct listing *)job;
    g_clear_pointer(&listing->subscription, unsubscribe);
    g_clear_pointer(&listing->uuids, g_hash_table_unref);
    pool_unref(listing->pool);
    g_free(listing->error);
    g_free(listing);
}

static void start_listing(struct libvirt *libvirt)
{
    libvirt->wants_list = libvirt->listing;
    if (libvirt->listing)
        return;
    struct listing *listing = g_new(struct listing, 1);
    *listing = (struct listing){.job = {run_listing, finish_listing, free_listing},
                                .libvirt = libvirt,
                                .workers = libvirt->context.workers,
                                .pool = pool_ref(libvirt->context.pool),
                                .subscribes = !libvirt->subscription};
    libvirt->listing = true;
    libvirt->lost_while_listing = false;
    libvirt->listing_polls = 0;
    workers_submit(libvirt->context.workers, &listing->job);
}

static bool system_socket_exists(void)
{
    return access("/run/libvirt/libvirt-sock", F_OK) == 0 ||
           access("/run/libvirt/virtqemud-sock", F_OK) == 0;
}

static void poll_domain(void *, void *domain, void *)
{
    domain_poll(domain);
}

static void on_timer(evutil_socket_t, short, void *context)
{
    struct libvirt *libvirt = context;
    bool cut_off = !libvirt->subscription && g_hash_table_size(libvirt->domains) > 0;
    timer_set(libvirt->timer, cut_off ? RECONNECT_INTERVAL_S : POLL_INTERVAL_S);
    if (libvirt->subscription)
        g_hash_table_foreach(libvirt->domains, poll_domain, nullptr);

    if (libvirt->listing) {
        if (++libvirt->listing_polls >= CONNECT_PATIENCE_POLLS && !libvirt->trouble)
            set_trouble(libvirt, "libvirt does not answer; restart it if this lasts");
    } else if (libvirt->automatic && !cut_off && !system_socket_exists()) {
        timer_set(libvirt->timer, ABSENT_POLL_INTERVAL_S);
        set_trouble(libvirt, nullptr);
    } else if (!libvirt->subscription) {
        start_listing(libvirt);
    }
}

static gboolean is_awaited(void *, void *domain, void *)
{
    return !domain_tried(domain);
}

static bool libvirt_surveyed(const struct hypervisor *hypervisor)
{
    const struct libvirt *libvirt = (const struct libvirt *)hypervisor;
    return libvirt->tried && !g_hash_table_find(libvirt->domains, is_awaited, nullptr);
}

static void libvirt_free(struct hypervisor *hypervisor)
{
    struct libvirt *libvirt = (struct libvirt *)hypervisor;
    g_hash_table_unref(libvirt->domains);
    disconnect(libvirt);
    pool_unref(libvirt->context.pool);
    workers_close(libvirt->context.workers);
    event_free(libvirt->timer);
    g_free(libvirt->trouble);
    g_free(libvirt);
}

struct hypervisor *libvirt_open(struct event_base *loop, const struct hypervisor_listener *listener,
                                const char *uri)
{
    bool automatic = g_str_equal(uri, "auto");
    struct libvirt *libvirt = g_new(struct libvirt, 1);
    *libvirt = (struct libvirt){
        .hypervisor = {libvirt_surveyed, libvirt_free},
        .context = {loop, *listener, workers_open(loop, MOST_THREADS),
                    pool_new(automatic ? "qemu:///system" : uri)},
        .automatic = automatic,
        .timer = evtimer_new(loop, on_timer, libvirt),
        .domains = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, domain_free),
    };
    timer_set(libvirt->timer, 0);
    return &libvirt->hypervisor;
}
