/* libvirt's events, carried from its own thread to the event loop. */
#pragma once

#include "workers/workers.h"

#include <libvirt/libvirt.h>

enum notice {
    NOTICE_DISCONNECTED, /* has no UUID */
    NOTICE_STARTED,
    NOTICE_STOPPED,
    NOTICE_CHANGED,
    NOTICE_ARRIVED, /* by migration, or from a saved image or a snapshot */
    NOTICE_REBOOTED,
    NOTICE_POWER_BUTTON,
    NOTICE_BALLOON_MOVED,
};

typedef void notice_handler(void *context, enum notice notice, const char *uuid);

struct subscription;

/* Both block. The subscription takes the connection over; on null it has closed it. */
struct subscription *subscribe(virConnectPtr connection, struct workers *workers,
                               notice_handler *handler, void *context);
void unsubscribe(struct subscription *subscription);
