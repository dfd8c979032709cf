/* Stands in for the libvirt back end in a build without it. */
#include "hypervisor/hypervisor.h"

#include <string.h>

struct hypervisor *libvirt_open(struct event_base *, const struct hypervisor_listener *listener,
                                const char *uri)
{
    if (strcmp(uri, "auto") != 0)
        listener->troubled(
            listener->context, uri,
            "this aerostatd was built without libvirt; rebuild it with -Dlibvirt=enabled");
    return nullptr;
}
