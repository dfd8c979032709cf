#include "hypervisor/hypervisor.h"
#include "hypervisor/libvirt/definition.h"
#include "suite.h"

#define BALLOON "<memballoon model='virtio'/>"
#define VIRTIO_MEM                                                               \
    "<memory model='virtio-mem'><target><size>1048576</size><block>2048</block>" \
    "<requested>524288</requested><current>4096</current></target></memory>"

static struct definition parsed(const char *elements, const char *devices)
{
    g_autofree char *xml = g_strconcat("<domain><memory unit='KiB'>4194304</memory>", elements,
                                       "<devices>", devices, "</devices></domain>", nullptr);
    struct definition definition = {};
    ck_assert(definition_parse(xml, &definition));
    return definition;
}

static enum obstacle obstacle_of(const char *elements, const char *devices)
{
    struct definition definition = parsed(elements, devices);
    definition_clear(&definition);
    return definition.obstacle;
}

START_TEST(reads_sizes_and_the_balloon)
{
    struct definition definition = parsed("<currentMemory unit='KiB'>1048576</currentMemory>",
                                          "<memballoon model='virtio-transitional' "
                                          "autodeflate='on'><stats period='5'/></memballoon>");
    ck_assert_int_eq(definition.maximum_bytes, 4 * GIB);
    ck_assert_int_eq(definition.current_bytes, GIB);
    ck_assert_int_eq(definition.polling_interval_s, 5);
    ck_assert(definition.autodeflate && definition.obstacle == OBSTACLE_NONE);
    definition_clear(&definition);
}

START_TEST(of_the_memory_devices_only_dimms_are_in_the_balloons_range)
{
    struct definition definition =
        parsed("<currentMemory>4194304</currentMemory>",
               "<memory model='dimm'><target><size>524288</size></target></memory>"
               "<memory model='nvdimm'><target><size>1048576</size></target></memory>"
               "<memory model='virtio-mem'><target><size>1048576</size><current>2048</current>"
               "</target></memory>");
    ck_assert_int_eq(definition.maximum_bytes, 2 * GIB);
    ck_assert_int_eq(definition.current_bytes, 2 * GIB);
    ck_assert_int_eq(definition.virtio_mem_bytes, 2 * MIB);
    definition_clear(&definition);
}

START_TEST(reads_a_virtio_mem_device_only_if_it_is_the_only_one)
{
    struct definition one = parsed("", VIRTIO_MEM);
    struct definition two = parsed("", VIRTIO_MEM VIRTIO_MEM);
    ck_assert_int_eq(one.virtio_mem.block_bytes, 2 * MIB);
    ck_assert_int_eq(one.virtio_mem.requested_bytes, 512 * MIB);
    ck_assert_int_eq(one.virtio_mem.plugged_bytes, 4 * MIB);
    ck_assert_int_eq(two.virtio_mem.block_bytes, 0);
    definition_clear(&one);
    definition_clear(&two);
}

START_TEST(finds_the_obstacle_behind_passthrough)
{
    struct definition definition =
        parsed("<memoryBacking><hugepages/></memoryBacking>", BALLOON "<hostdev type='pci'/>");
    ck_assert_int_eq(definition.obstacle, OBSTACLE_PASSTHROUGH);
    ck_assert_int_eq(definition.unpinned_obstacle, OBSTACLE_HUGEPAGES);
    definition_clear(&definition);
}

START_TEST(finds_each_obstacle)
{
    static const char *const pinning[] = {
        BALLOON "<hostdev type='pci'/>",       BALLOON "<hostdev type='mdev'/>",
        BALLOON "<interface type='hostdev'/>", BALLOON "<interface type='vdpa'/>",
        BALLOON "<disk type='nvme'/>",         BALLOON "<disk type='vhostvdpa'/>"};
    for (size_t i = 0; i < G_N_ELEMENTS(pinning); i++)
        ck_assert_int_eq(obstacle_of("", pinning[i]), OBSTACLE_PASSTHROUGH);
    ck_assert_int_eq(obstacle_of("", BALLOON "<hostdev type='usb'/>"), OBSTACLE_NONE);
    ck_assert_int_eq(obstacle_of("", "<memballoon model='none'/>"), OBSTACLE_NO_BALLOON);
    ck_assert_int_eq(obstacle_of("<memoryBacking><hugepages/></memoryBacking>", BALLOON),
                     OBSTACLE_HUGEPAGES);
    ck_assert_int_eq(obstacle_of("<memoryBacking><locked/></memoryBacking>", BALLOON),
                     OBSTACLE_LOCKED_MEMORY);
}

START_TEST(settings_are_attributes_or_children_in_our_namespace_alone)
{
    struct definition definition =
        parsed("<metadata><o:settings xmlns:o='urn:other' ceiling='1G'/>"
               "<a:settings xmlns:a='" METADATA_NAMESPACE "' floor='600M'>"
               "<a:shares>\n 2000 </a:shares></a:settings></metadata>",
               BALLOON);
    ck_assert_uint_eq(definition.settings->len, 2);
    const struct vm_setting *settings = (void *)definition.settings->data;
    ck_assert_str_eq(settings[0].key, "floor");
    ck_assert_str_eq(settings[0].value, "600M");
    ck_assert_str_eq(settings[1].key, "shares");
    ck_assert_str_eq(settings[1].value, "2000");
    definition_clear(&definition);
}

START_TEST(reads_what_tells_of_the_guest)
{
    struct definition plain =
        parsed("<features><hyperv><relaxed "
               "state='off'/></hyperv></features><cpu><numa><cell/></numa></cpu>",
               BALLOON);
    struct definition other =
        parsed("<features><hyperv><relaxed "
               "state='on'/></hyperv></features><cpu><numa><cell/><cell/></numa></cpu>",
               "<memballoon model='virtio' freePageReporting='on'/>");
    ck_assert(!plain.is_windows && !plain.has_several_numa_nodes && !plain.free_page_reporting);
    ck_assert(other.is_windows && other.has_several_numa_nodes && other.free_page_reporting);
    ck_assert(!plain.is_openstack);
    definition_clear(&plain);
    definition_clear(&other);
}

START_TEST(refuses_what_has_no_size)
{
    struct definition definition;
    ck_assert(!definition_parse("<domain", &definition));
    ck_assert(!definition_parse("<domain><memory>much</memory></domain>", &definition));
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, reads_sizes_and_the_balloon);
    tcase_add_test(tests, of_the_memory_devices_only_dimms_are_in_the_balloons_range);
    tcase_add_test(tests, reads_a_virtio_mem_device_only_if_it_is_the_only_one);
    tcase_add_test(tests, finds_the_obstacle_behind_passthrough);
    tcase_add_test(tests, finds_each_obstacle);
    tcase_add_test(tests, settings_are_attributes_or_children_in_our_namespace_alone);
    tcase_add_test(tests, reads_what_tells_of_the_guest);
    tcase_add_test(tests, refuses_what_has_no_size);
}
