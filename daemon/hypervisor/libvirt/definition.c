#include "hypervisor/libvirt/definition.h"

#include "hypervisor/backend.h"

#include <libxml/parser.h>
#include <libxml/xpath.h>
#include <math.h>

#define BALLOON "/domain/devices/memballoon"
#define OTHER_MEMORY "/domain/devices/memory[@model != 'dimm']"
#define VIRTIO_MEM "/domain/devices/memory[@model = 'virtio-mem']"
#define LIMITED_DISKS "/domain/devices/disk[iotune/read_bytes_sec mod 1048576 = 1]/target/@dev"
#define FREE_DISKS "/domain/devices/disk[@device = 'disk' and not(iotune)]/target/@dev"
#define NOVA_NAMESPACES "http://openstack.org/xmlns/libvirt/nova/"
#define NOVA_METADATA "/domain/metadata/*[starts-with(namespace-uri(), '" NOVA_NAMESPACES "')]"
#define OUR_METADATA "/domain/metadata/*[namespace-uri() = '" METADATA_NAMESPACE "']"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(xmlBuffer, xmlBufferFree)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(xmlDoc, xmlFreeDoc)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(xmlXPathContext, xmlXPathFreeContext)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(xmlXPathObject, xmlXPathFreeObject)

static const struct {
    enum obstacle obstacle;
    const char *test;
} obstacles[] = {
    {OBSTACLE_NO_BALLOON, "not(" BALLOON "[starts-with(@model, 'virtio')])"},
    {OBSTACLE_PASSTHROUGH, "/domain/devices/hostdev[@type = 'pci' or @type = 'mdev'] | "
                           "/domain/devices/disk[@type = 'nvme' or @type = 'vhostvdpa'] | "
                           "/domain/devices/interface[@type = 'hostdev' or @type = 'vdpa']"},
    {OBSTACLE_HUGEPAGES, "/domain/memoryBacking/hugepages"},
    {OBSTACLE_LOCKED_MEMORY, "/domain/memoryBacking/locked | /domain/launchSecurity"},
};

static bool holds(xmlXPathContext *context, const char *expression)
{
    g_autoptr(xmlXPathObject) result = xmlXPathEval(BAD_CAST expression, context);
    return result && xmlXPathCastToBoolean(result);
}

static int64_t number(xmlXPathContext *context, const char *expression)
{
    g_autoptr(xmlXPathObject) result = xmlXPathEval(BAD_CAST expression, context);
    double value = result ? xmlXPathCastToNumber(result) : 0;
    return value > 0 ? (int64_t)fmin(value, (double)LARGEST_SIZE_BYTES / KIB) : 0;
}

/* A setting is an attribute of our element, or a child of it. */
static GArray *read_settings(xmlXPathContext *context)
{
    GArray *settings = g_array_new(FALSE, FALSE, sizeof(struct vm_setting));
    g_array_set_clear_func(settings, vm_setting_clear);
    g_autoptr(xmlXPathObject) found =
        xmlXPathEval(BAD_CAST OUR_METADATA "/@* | " OUR_METADATA "/*", context);
    const xmlNodeSet *nodes = found ? found->nodesetval : nullptr;
    for (int i = 0; nodes && i < nodes->nodeNr; i++) {
        xmlChar *value = xmlNodeGetContent(nodes->nodeTab[i]);
        struct vm_setting setting = {g_strdup((const char *)nodes->nodeTab[i]->name),
                                     g_strstrip(g_strdup(value ? (const char *)value : "")),
                                     g_strdup("libvirt metadata")};
        g_array_append_val(settings, setting);
        xmlFree(value);
    }
    return settings;
}

static xmlDoc *read_document(const char *xml)
{
    return xmlReadDoc(BAD_CAST xml, nullptr, nullptr,
                      XML_PARSE_NONET | XML_PARSE_NOERROR | XML_PARSE_NOWARNING);
}

static struct virtio_mem_reading find_virtio_mem(xmlXPathContext *context)
{
    if (!holds(context, "count(" VIRTIO_MEM ") = 1"))
        return (struct virtio_mem_reading){};
    return (struct virtio_mem_reading){
        .block_bytes = KIB * number(context, VIRTIO_MEM "/target/block"),
        .requested_bytes = KIB * number(context, VIRTIO_MEM "/target/requested"),
        .plugged_bytes = KIB * number(context, VIRTIO_MEM "/target/current")};
}

static enum obstacle find_obstacle(xmlXPathContext *context, enum obstacle ignored)
{
    for (size_t i = 0; i < G_N_ELEMENTS(obstacles); i++)
        if (obstacles[i].obstacle != ignored && holds(context, obstacles[i].test))
            return obstacles[i].obstacle;
    return OBSTACLE_NONE;
}

bool definition_parse(const char *xml, struct definition *ret_definition)
{
    g_autoptr(xmlDoc) document = read_document(xml);
    g_autoptr(xmlXPathContext) context = document ? xmlXPathNewContext(document) : nullptr;
    if (!context)
        return false;
    int64_t other_bytes = KIB * number(context, "sum(" OTHER_MEMORY "/target/size)");
    int64_t maximum_bytes = KIB * number(context, "/domain/memory") - other_bytes;
    if (maximum_bytes <= 0)
        return false;

    int64_t current_bytes = KIB * number(context, "/domain/currentMemory");
    *ret_definition = (struct definition){
        .maximum_bytes = maximum_bytes,
        .current_bytes = current_bytes ? min_bytes(current_bytes, maximum_bytes) : maximum_bytes,
        .virtio_mem_bytes = KIB * number(context, "sum(" OTHER_MEMORY "/target/current)"),
        .virtio_mem = find_virtio_mem(context),
        .polling_interval_s = number(context, BALLOON "/stats/@period"),
        .autodeflate = holds(context, BALLOON "[@autodeflate = 'on']"),
        .free_page_reporting = holds(context, BALLOON "[@freePageReporting = 'on']"),
        .has_several_numa_nodes = holds(context, "/domain/cpu/numa/cell[2]"),
        .is_windows = holds(context, "/domain/features/hyperv[@mode = 'passthrough' or @mode = "
                                     "'host-model' or */@state = 'on']"),
        .is_openstack = holds(context, NOVA_METADATA),
        .obstacle = find_obstacle(context, OBSTACLE_NONE),
        .settings = read_settings(context),
    };
    if (ret_definition->obstacle == OBSTACLE_PASSTHROUGH)
        ret_definition->unpinned_obstacle = find_obstacle(context, OBSTACLE_PASSTHROUGH);
    return true;
}

char *definition_resized_virtio_mem(const char *xml, int64_t requested_bytes)
{
    g_autoptr(xmlDoc) document = read_document(xml);
    g_autoptr(xmlXPathContext) context = document ? xmlXPathNewContext(document) : nullptr;
    g_autoptr(xmlXPathObject) found =
        context ? xmlXPathEval(BAD_CAST VIRTIO_MEM "/target/requested", context) : nullptr;
    if (!found || !found->nodesetval || found->nodesetval->nodeNr != 1)
        return nullptr;
    xmlNode *requested = found->nodesetval->nodeTab[0];
    g_autofree char *kib = g_strdup_printf("%" G_GINT64_FORMAT, requested_bytes / KIB);
    xmlNodeSetContent(requested, BAD_CAST kib);
    g_autoptr(xmlBuffer) buffer = xmlBufferCreate();
    xmlNodeDump(buffer, document, requested->parent->parent, 0, 0);
    return g_strdup((const char *)xmlBufferContent(buffer));
}

GPtrArray *definition_disks_to_limit(const char *xml, bool is_lifting)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(xmlFree);
    g_autoptr(xmlDoc) document = read_document(xml);
    g_autoptr(xmlXPathContext) context = document ? xmlXPathNewContext(document) : nullptr;
    const char *wanted = is_lifting ? LIMITED_DISKS : LIMITED_DISKS " | " FREE_DISKS;
    g_autoptr(xmlXPathObject) found = context ? xmlXPathEval(BAD_CAST wanted, context) : nullptr;
    const xmlNodeSet *nodes = found ? found->nodesetval : nullptr;
    for (int i = 0; nodes && i < MIN(nodes->nodeNr, MOST_LIMITED_DISKS); i++)
        g_ptr_array_add(names, xmlNodeGetContent(nodes->nodeTab[i]));
    return names;
}

void definition_clear(struct definition *definition)
{
    g_clear_pointer(&definition->settings, g_array_unref);
}
