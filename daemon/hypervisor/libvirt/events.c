#include "hypervisor/libvirt/events.h"

#include <stdbool.h>

#define KEEPALIVE_INTERVAL_S 5
#define KEEPALIVE_COUNT 5

/* Reference-counted: libvirt lets go of each callback's copy when it pleases. */
struct addressee {
    struct workers *workers;
    notice_handler *handler;
    void *context;
};

struct letter {
    struct job job;
    struct addressee to;
    enum notice notice;
    char uuid[VIR_UUID_STRING_BUFLEN];
};

static void finish_letter(struct job *job)
{
    const struct letter *letter = (struct letter *)job;
    letter->to.handler(letter->to.context, letter->notice, letter->uuid);
}

static void free_letter(struct job *job)
{
    g_free(job);
}

static void post(const struct addressee *to, enum notice notice, virDomainPtr domain)
{
    struct letter *letter = g_new(struct letter, 1);
    *letter = (struct letter){{NULL, finish_letter, free_letter}, *to, notice, ""};
    if (domain)
        virDomainGetUUIDString(domain, letter->uuid);
    workers_post(to->workers, &letter->job);
}

static int on_lifecycle(virConnectPtr connection G_GNUC_UNUSED, virDomainPtr domain, int event,
                        int detail, void *to)
{
    bool arrived =
        event == VIR_DOMAIN_EVENT_RESUMED && (detail == VIR_DOMAIN_EVENT_RESUMED_MIGRATED ||
                                              detail == VIR_DOMAIN_EVENT_RESUMED_FROM_SNAPSHOT);
    if (event == VIR_DOMAIN_EVENT_STARTED)
        post(to, NOTICE_STARTED, domain);
    else if (event == VIR_DOMAIN_EVENT_STOPPED)
        post(to, NOTICE_STOPPED, domain);
    else
        post(to, arrived ? NOTICE_ARRIVED : NOTICE_CHANGED, domain);
    return 0;
}

static void on_reboot(virConnectPtr connection G_GNUC_UNUSED, virDomainPtr domain, void *to)
{
    post(to, NOTICE_REBOOTED, domain);
}

static void on_balloon(virConnectPtr connection G_GNUC_UNUSED, virDomainPtr domain,
                       unsigned long long actual_kib G_GNUC_UNUSED, void *to)
{
    post(to, NOTICE_BALLOON_MOVED, domain);
}

static void on_metadata(virConnectPtr connection G_GNUC_UNUSED, virDomainPtr domain,
                        int type G_GNUC_UNUSED, const char *uri G_GNUC_UNUSED, void *to)
{
    post(to, NOTICE_CHANGED, domain);
}

static void on_device(virConnectPtr connection G_GNUC_UNUSED, virDomainPtr domain,
                      const char *alias G_GNUC_UNUSED, void *to)
{
    post(to, NOTICE_CHANGED, domain);
}

static void on_closed(virConnectPtr connection G_GNUC_UNUSED, int reason G_GNUC_UNUSED, void *to)
{
    post(to, NOTICE_DISCONNECTED, NULL);
}

static const struct {
    int id;
    void (*callback)(void);
} wanted[] = {
    {VIR_DOMAIN_EVENT_ID_LIFECYCLE, (void (*)(void))on_lifecycle},
    {VIR_DOMAIN_EVENT_ID_REBOOT, (void (*)(void))on_reboot},
    {VIR_DOMAIN_EVENT_ID_BALLOON_CHANGE, (void (*)(void))on_balloon},
    {VIR_DOMAIN_EVENT_ID_METADATA_CHANGE, (void (*)(void))on_metadata},
    {VIR_DOMAIN_EVENT_ID_DEVICE_ADDED, (void (*)(void))on_device},
    {VIR_DOMAIN_EVENT_ID_DEVICE_REMOVED, (void (*)(void))on_device},
};

struct subscription {
    virConnectPtr connection;
    struct addressee *to;
    int callbacks[G_N_ELEMENTS(wanted)];
    size_t count;
};

static void clear_addressee(void *data)
{
    workers_unref(((struct addressee *)data)->workers);
}

static void release_addressee(void *to)
{
    g_atomic_rc_box_release_full(to, clear_addressee);
}

struct subscription *subscribe(virConnectPtr connection, struct workers *workers,
                               notice_handler *handler, void *context)
{
    struct addressee *to = g_atomic_rc_box_new(struct addressee);
    *to = (struct addressee){workers_ref(workers), handler, context};
    struct subscription *subscription = g_new0(struct subscription, 1);
    subscription->connection = connection;
    subscription->to = to;
    while (subscription->count < G_N_ELEMENTS(wanted)) {
        size_t i = subscription->count;
        subscription->callbacks[i] = virConnectDomainEventRegisterAny(
            connection, NULL, wanted[i].id,
            (virConnectDomainEventGenericCallback)wanted[i].callback, g_atomic_rc_box_acquire(to),
            release_addressee);
        if (subscription->callbacks[i] < 0) {
            release_addressee(to);
            unsubscribe(subscription);
            return NULL;
        }
        subscription->count++;
    }
    virConnectSetKeepAlive(connection, KEEPALIVE_INTERVAL_S, KEEPALIVE_COUNT);
    /* Local drivers accept this and never release it, so it borrows the subscription's copy. */
    virConnectRegisterCloseCallback(connection, on_closed, to, NULL);
    return subscription;
}

void unsubscribe(struct subscription *subscription)
{
    for (size_t i = 0; i < subscription->count; i++)
        virConnectDomainEventDeregisterAny(subscription->connection, subscription->callbacks[i]);
    virConnectUnregisterCloseCallback(subscription->connection, on_closed);
    virConnectClose(subscription->connection);
    release_addressee(subscription->to);
    g_free(subscription);
}
