#include "hypervisor/libvirt/events.h"

#include <libvirt/libvirt-qemu.h>

#define KEEPALIVE_INTERVAL_S 5
#define KEEPALIVE_COUNT 5

#if !LIBVIR_CHECK_VERSION(7, 9, 0)
#define VIR_DOMAIN_EVENT_ID_MEMORY_DEVICE_SIZE_CHANGE (-1) /* which it refuses */
#endif

/* Reference-counted: libvirt lets go of each callback's copy when it pleases. */
struct recipient {
    struct workers *workers;
    notice_handler *handler;
    void *context;
};

struct notice_job {
    struct job job;
    struct recipient to;
    enum notice notice;
    char uuid[VIR_UUID_STRING_BUFLEN];
};

static void finish_notice(struct job *job)
{
    const struct notice_job *posted = (struct notice_job *)job;
    posted->to.handler(posted->to.context, posted->notice, posted->uuid);
}

static void free_notice(struct job *job)
{
    g_free(job);
}

static void post(const struct recipient *to, enum notice notice, virDomainPtr domain)
{
    struct notice_job *posted = g_new(struct notice_job, 1);
    *posted = (struct notice_job){{nullptr, finish_notice, free_notice}, *to, notice, ""};
    if (domain)
        virDomainGetUUIDString(domain, posted->uuid);
    workers_post(to->workers, &posted->job);
}

static int on_lifecycle(virConnectPtr, virDomainPtr domain, int event, int detail, void *to)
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

static void on_reboot(virConnectPtr, virDomainPtr domain, void *to)
{
    post(to, NOTICE_REBOOTED, domain);
}

static void on_balloon(virConnectPtr, virDomainPtr domain, unsigned long long, void *to)
{
    post(to, NOTICE_BALLOON_MOVED, domain);
}

static void on_plugged(virConnectPtr, virDomainPtr domain, const char *, unsigned long long,
                       void *to)
{
    post(to, NOTICE_BALLOON_MOVED, domain);
}

static void on_metadata(virConnectPtr, virDomainPtr domain, int, const char *, void *to)
{
    post(to, NOTICE_CHANGED, domain);
}

static void on_device(virConnectPtr, virDomainPtr domain, const char *, void *to)
{
    post(to, NOTICE_CHANGED, domain);
}

static void on_power_button(virConnectPtr, virDomainPtr domain, const char *, long long, unsigned,
                            const char *, void *to)
{
    post(to, NOTICE_POWER_BUTTON, domain);
}

static void on_closed(virConnectPtr, int, void *to)
{
    post(to, NOTICE_DISCONNECTED, nullptr);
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
    struct recipient *to;
    int callbacks[G_N_ELEMENTS(wanted)];
    size_t count;
    int power_callback; /* negative if there is none */
    int plug_callback;  /* likewise */
};

static void clear_recipient(void *data)
{
    workers_unref(((struct recipient *)data)->workers);
}

static void release_recipient(void *to)
{
    g_atomic_rc_box_release_full(to, clear_recipient);
}

struct subscription *subscribe(virConnectPtr connection, struct workers *workers,
                               notice_handler *handler, void *context)
{
    struct recipient *to = g_atomic_rc_box_new(struct recipient);
    *to = (struct recipient){workers_ref(workers), handler, context};
    struct subscription *subscription = g_new0(struct subscription, 1);
    subscription->connection = connection;
    subscription->to = to;
    subscription->power_callback = subscription->plug_callback = -1;
    while (subscription->count < G_N_ELEMENTS(wanted)) {
        size_t i = subscription->count;
        subscription->callbacks[i] = virConnectDomainEventRegisterAny(
            connection, nullptr, wanted[i].id,
            (virConnectDomainEventGenericCallback)wanted[i].callback, g_atomic_rc_box_acquire(to),
            release_recipient);
        if (subscription->callbacks[i] < 0) {
            release_recipient(to);
            unsubscribe(subscription);
            return nullptr;
        }
        subscription->count++;
    }
    /* libvirt's own event comes only when the guest is off. Other drivers than QEMU's refuse. */
    subscription->power_callback =
        virConnectDomainQemuMonitorEventRegister(connection, nullptr, "POWERDOWN", on_power_button,
                                                 g_atomic_rc_box_acquire(to), release_recipient, 0);
    if (subscription->power_callback < 0)
        release_recipient(to);
    /* A libvirtd that is too old for this has no virtio-mem either. */
    subscription->plug_callback = virConnectDomainEventRegisterAny(
        connection, nullptr, VIR_DOMAIN_EVENT_ID_MEMORY_DEVICE_SIZE_CHANGE,
        (virConnectDomainEventGenericCallback)(void (*)(void))on_plugged,
        g_atomic_rc_box_acquire(to), release_recipient);
    if (subscription->plug_callback < 0)
        release_recipient(to);
    virConnectSetKeepAlive(connection, KEEPALIVE_INTERVAL_S, KEEPALIVE_COUNT);
    /* Local drivers accept this and never release it, so it borrows the subscription's copy. */
    virConnectRegisterCloseCallback(connection, on_closed, to, nullptr);
    return subscription;
}

void unsubscribe(struct subscription *subscription)
{
    for (size_t i = 0; i < subscription->count; i++)
        virConnectDomainEventDeregisterAny(subscription->connection, subscription->callbacks[i]);
    if (subscription->plug_callback >= 0)
        virConnectDomainEventDeregisterAny(subscription->connection, subscription->plug_callback);
    if (subscription->power_callback >= 0)
        virConnectDomainQemuMonitorEventDeregister(subscription->connection,
                                                   subscription->power_callback);
    virConnectUnregisterCloseCallback(subscription->connection, on_closed);
    virConnectClose(subscription->connection);
    release_recipient(subscription->to);
    g_free(subscription);
}
