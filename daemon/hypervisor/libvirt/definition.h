/* What aerostat needs from a domain's XML. */
#pragma once

#include "control/observation.h"
#include "hypervisor/virtio_mem.h"

#include <glib.h>

#define METADATA_NAMESPACE "urn:aerostat:settings"

struct definition {
    int64_t maximum_bytes; /* RAM plus DIMMs */
    int64_t current_bytes; /* `currentMemory`, without the other memory devices */
    int64_t virtio_mem_bytes;
    struct virtio_mem_reading virtio_mem; /* bar its time */
    int64_t polling_interval_s;
    bool autodeflate;
    bool free_page_reporting;
    bool has_several_numa_nodes;
    bool is_windows; /* it has Hyper-V enlightenments */
    bool is_openstack;
    enum obstacle obstacle;
    enum obstacle unpinned_obstacle; /* that it would have without passthrough */
    GArray *settings;                /* of struct vm_setting */
};

/* The XML is libvirt's own output, in which every size is in KiB. */
bool definition_parse(const char *xml, struct definition *ret_definition);
void definition_clear(struct definition *definition);

/* The XML of the domain's virtio-mem device, with another requested size; null if it has none. */
char *definition_resized_virtio_mem(const char *xml, int64_t requested_bytes);

/* The names of the disks that have our limit on reads and, unless lifting it, of those with none.
 */
GPtrArray *definition_disks_to_limit(const char *xml, bool is_lifting);
