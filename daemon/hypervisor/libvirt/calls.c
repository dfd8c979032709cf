#include "hypervisor/libvirt/calls.h"

#include "host/clock.h"
#include "hypervisor/backend.h"

#include <libvirt/virterror.h>
#include <stdlib.h>

/* The file may be stale, or the URI remote: only a QEMU that has the domain's UUID will do. */
static pid_t pid_from(const char *folder, const char *name, const char *uuid)
{
    g_autofree char *path = g_strconcat(folder, "/", name, ".pid", nullptr);
    g_autofree char *text = nullptr;
    if (!g_file_get_contents(path, &text, nullptr, nullptr))
        return 0;
    pid_t pid = (pid_t)strtol(text, nullptr, 10);
    g_autofree char *command_path = g_strdup_printf("/proc/%d/cmdline", pid);
    g_autofree char *command = nullptr;
    gsize length = 0;
    bool matches = g_file_get_contents(command_path, &command, &length, nullptr) &&
                   memmem(command, length, uuid, strlen(uuid));
    return matches ? pid : 0;
}

static char *socket_folder(const char *uri)
{
    g_autofree char *query = nullptr;
    g_uri_split(uri, G_URI_FLAGS_ENCODED, nullptr, nullptr, nullptr, nullptr, nullptr, &query,
                nullptr, nullptr);
    g_autoptr(GHashTable) parameters = g_uri_parse_params(query ? query : "", -1, "&", 0, nullptr);
    const char *socket = parameters ? g_hash_table_lookup(parameters, "socket") : nullptr;
    if (socket)
        return g_path_get_dirname(socket);
    return strstr(uri, "/session") ? g_build_filename(g_get_user_runtime_dir(), "libvirt", nullptr)
                                   : g_strdup("/run/libvirt");
}

static pid_t find_pid(virDomainPtr domain, const char *uri, const char *name)
{
    char uuid[VIR_UUID_STRING_BUFLEN];
    if (virDomainGetUUIDString(domain, uuid) < 0)
        return 0;
    g_autofree char *base = socket_folder(uri);
    g_autofree char *system = g_build_filename(base, "qemu", nullptr);
    g_autofree char *session = g_build_filename(base, "qemu", "run", nullptr);
    pid_t pid = pid_from(system, name, uuid);
    return pid ? pid : pid_from(session, name, uuid);
}

static bool read_definition(virDomainPtr domain, unsigned flags, struct definition *ret_definition)
{
    double asked_s = clock_now_s();
    g_autofree char *xml = virDomainGetXMLDesc(domain, flags);
    if (!xml || !definition_parse(xml, ret_definition))
        return false;
    ret_definition->virtio_mem.read_s = asked_s;
    return true;
}

/* Not the live `currentMemory`, which is wherever the balloon was last left. Nova migrates a domain
 * with that as its definition, and never sets a lower size itself. */
static int64_t configured_bytes(const struct definition *live, const struct definition *defined)
{
    if (live->is_openstack)
        return live->maximum_bytes;
    int64_t hot_added_bytes = max_bytes(live->maximum_bytes - defined->maximum_bytes, 0);
    return min_bytes(defined->current_bytes + hot_added_bytes, live->maximum_bytes);
}

static bool compare_with_definition(virDomainPtr domain, struct description *description)
{
    const struct definition *live = &description->live;
    description->configured_bytes = live->maximum_bytes;
    description->setup.offers_free_page_reporting = live->free_page_reporting;
    int persistent = virDomainIsPersistent(domain);
    struct definition defined;
    if (persistent == 0)
        return true;
    if (persistent < 0 || !read_definition(domain, VIR_DOMAIN_XML_INACTIVE, &defined))
        return false;
    definition_clear(&defined);
    description->configured_bytes = configured_bytes(live, &defined);
    description->defined_requested_bytes = defined.virtio_mem.requested_bytes;
    description->setup.awaits_deflate_on_oom = defined.autodeflate && !live->autodeflate;
    description->setup.awaits_free_page_reporting =
        defined.free_page_reporting && !live->free_page_reporting;
    description->setup.awaits_end_of_obstacle =
        live->obstacle && defined.obstacle != live->obstacle;
    return true;
}

bool describe_domain(virDomainPtr domain, const char *uri, struct description *ret_description)
{
    struct description description = {.id = virDomainGetID(domain)};
    bool has_stopped = description.id == (unsigned)-1;
    if (has_stopped || !read_definition(domain, 0, &description.live))
        return false;
    if (!compare_with_definition(domain, &description)) {
        definition_clear(&description.live);
        return false;
    }
    description.name = g_strdup(virDomainGetName(domain));
    description.pid = find_pid(domain, uri, description.name);
    *ret_description = description;
    return true;
}

void description_clear(struct description *description)
{
    g_clear_pointer(&description->name, g_free);
    definition_clear(&description->live);
}

/* VIR_DOMAIN_JOB_OPERATION_UNKNOWN if it has no job, or does not say. */
static int current_operation(virDomainPtr domain)
{
    int type = VIR_DOMAIN_JOB_NONE, count = 0, operation = VIR_DOMAIN_JOB_OPERATION_UNKNOWN;
    virTypedParameterPtr parameters = nullptr;
    if (virDomainGetJobStats(domain, &type, &parameters, &count, 0) == 0 &&
        type != VIR_DOMAIN_JOB_NONE)
        virTypedParamsGetInt(parameters, count, VIR_DOMAIN_JOB_OPERATION, &operation);
    virTypedParamsFree(parameters, count);
    return operation;
}

/* The source of a migration reads "running" throughout, and a domain that is being restored from a
 * file reads "paused for migration". Only their jobs tell them apart. */
struct activity domain_activity(virDomainPtr domain)
{
    int operation = current_operation(domain);
    if (operation == VIR_DOMAIN_JOB_OPERATION_MIGRATION_IN ||
        operation == VIR_DOMAIN_JOB_OPERATION_MIGRATION_OUT)
        return (struct activity){OBSTACLE_MIGRATING, .ends_silently = true};
    /* A start, save, restore, snapshot or dump, during which libvirt refuses to change it. */
    if (operation != VIR_DOMAIN_JOB_OPERATION_UNKNOWN &&
        operation != VIR_DOMAIN_JOB_OPERATION_BACKUP)
        return (struct activity){OBSTACLE_PAUSED, .ends_silently = true};

    int state = VIR_DOMAIN_RUNNING, reason = 0;
    virDomainGetState(domain, &state, &reason, 0);
    if (state == VIR_DOMAIN_PAUSED &&
        (reason == VIR_DOMAIN_PAUSED_MIGRATION || reason == VIR_DOMAIN_PAUSED_POSTCOPY))
        return (struct activity){OBSTACLE_MIGRATING, .ends_silently = true};
    bool stands_still = state == VIR_DOMAIN_PAUSED || state == VIR_DOMAIN_PMSUSPENDED ||
                        state == VIR_DOMAIN_CRASHED;
    return (struct activity){.obstacle = stands_still ? OBSTACLE_PAUSED : OBSTACLE_NONE};
}

/* libvirt's "available" is the guest's total; its "usable" is what the guest calls available. */
static const struct {
    int tag;
    enum statistic statistic;
    int64_t unit;
} tags[] = {
    {VIR_DOMAIN_MEMORY_STAT_AVAILABLE, STATISTIC_TOTAL, KIB},
    {VIR_DOMAIN_MEMORY_STAT_USABLE, STATISTIC_AVAILABLE, KIB},
    {VIR_DOMAIN_MEMORY_STAT_UNUSED, STATISTIC_FREE, KIB},
    {VIR_DOMAIN_MEMORY_STAT_DISK_CACHES, STATISTIC_CACHE, KIB},
    {VIR_DOMAIN_MEMORY_STAT_SWAP_IN, STATISTIC_SWAP_IN, KIB},
    {VIR_DOMAIN_MEMORY_STAT_SWAP_OUT, STATISTIC_SWAP_OUT, KIB},
    {VIR_DOMAIN_MEMORY_STAT_MAJOR_FAULT, STATISTIC_MAJOR_FAULTS, 1},
    {VIR_DOMAIN_MEMORY_STAT_MINOR_FAULT, STATISTIC_MINOR_FAULTS, 1},
    {VIR_DOMAIN_MEMORY_STAT_HUGETLB_PGALLOC, STATISTIC_HUGETLB_ALLOCATIONS, 1},
    {VIR_DOMAIN_MEMORY_STAT_HUGETLB_PGFAIL, STATISTIC_HUGETLB_FAILURES, 1},
};

static int64_t scaled(unsigned long long value, int64_t unit)
{
    return value > (unsigned long long)(LARGEST_FIGURE / unit) ? LARGEST_FIGURE
                                                               : (int64_t)value * unit;
}

/* Returns the balloon's size, or UNKNOWN if the call fails. */
static int64_t read_statistics(virDomainPtr domain, struct statistics *ret_statistics)
{
    virDomainMemoryStatStruct values[VIR_DOMAIN_MEMORY_STAT_NR];
    int count = virDomainMemoryStats(domain, values, G_N_ELEMENTS(values), 0);
    int64_t actual_bytes = UNKNOWN;
    *ret_statistics = no_statistics();
    for (int i = 0; i < count; i++) {
        if (values[i].tag == VIR_DOMAIN_MEMORY_STAT_ACTUAL_BALLOON)
            actual_bytes = scaled(values[i].val, KIB);
        if (values[i].tag == VIR_DOMAIN_MEMORY_STAT_LAST_UPDATE)
            ret_statistics->stamp_s = scaled(values[i].val, 1);
        for (size_t k = 0; k < G_N_ELEMENTS(tags); k++)
            if (values[i].tag == tags[k].tag)
                ret_statistics->figures[tags[k].statistic] = scaled(values[i].val, tags[k].unit);
    }
    return actual_bytes;
}

/* Another client may set it at any time, with no event. UNKNOWN if the call fails. */
static int64_t read_period_s(virDomainPtr domain)
{
    struct definition live;
    if (!read_definition(domain, 0, &live))
        return UNKNOWN;
    definition_clear(&live);
    return live.polling_interval_s;
}

static bool set_period(virDomainPtr domain, int64_t period_s)
{
    return virDomainSetMemoryStatsPeriod(domain, (int)MIN(period_s, G_MAXINT),
                                         VIR_DOMAIN_AFFECT_LIVE) == 0;
}

/* QEMU asks the guest at once when the period goes from 0 to anything else. */
static void refresh(virDomainPtr domain, int64_t period_s)
{
    if (period_s == 0)
        set_period(domain, IDLE_POLLING_INTERVAL_S);
    else if (period_s != UNKNOWN && set_period(domain, 0))
        set_period(domain, period_s);
}

void clear_own_period(virDomainPtr domain)
{
    if (read_period_s(domain) == IDLE_POLLING_INTERVAL_S)
        set_period(domain, 0);
}

void read_virtio_mem(virDomainPtr domain, struct virtio_mem_reading *ret_device)
{
    struct definition live;
    if (!read_definition(domain, 0, &live))
        return;
    definition_clear(&live);
    *ret_device = live.virtio_mem;
}

static char *request_size(virDomainPtr domain, int64_t requested_bytes)
{
    g_autofree char *xml = virDomainGetXMLDesc(domain, 0);
    if (!xml)
        return g_strdup(virGetLastErrorMessage());
    g_autofree char *device = definition_resized_virtio_mem(xml, requested_bytes);
    if (!device)
        return g_strdup("it no longer has one virtio-mem device");
    bool is_taken = virDomainUpdateDeviceFlags(domain, device, VIR_DOMAIN_AFFECT_LIVE) == 0;
    return is_taken ? nullptr : g_strdup(virGetLastErrorMessage());
}

char *resize_domain(virDomainPtr domain, struct memory_order order)
{
    unsigned long balloon_kib = (unsigned long)(order.balloon_bytes / KIB);
    if (order.balloon_bytes != UNKNOWN &&
        virDomainSetMemoryFlags(domain, balloon_kib, VIR_DOMAIN_AFFECT_LIVE) < 0)
        return g_strdup(virGetLastErrorMessage());
    return order.requested_bytes == UNKNOWN ? nullptr : request_size(domain, order.requested_bytes);
}

struct read_limit limit_domain_reads(virDomainPtr domain, int64_t bytes_per_s)
{
    g_autofree char *xml = virDomainGetXMLDesc(domain, 0);
    if (!xml)
        return (struct read_limit){.has_failed = true};
    g_autoptr(GPtrArray) disks = definition_disks_to_limit(xml, bytes_per_s == 0);
    virTypedParameter limit = {VIR_DOMAIN_BLOCK_IOTUNE_READ_BYTES_SEC, VIR_TYPED_PARAM_ULLONG,
                               .value.ul = (unsigned long long)marked_read_limit(bytes_per_s)};
    struct read_limit result = {};
    for (unsigned i = 0; i < disks->len; i++) {
        if (virDomainSetBlockIoTune(domain, disks->pdata[i], &limit, 1, VIR_DOMAIN_AFFECT_LIVE) ==
            0)
            result.bytes_per_s = bytes_per_s;
        else
            result.has_failed = true;
    }
    return result;
}

static void read_disks(virDomainPtr domain, struct sample *sample)
{
    virDomainBlockStatsStruct all_disks;
    if (virDomainBlockStats(domain, "", &all_disks, sizeof all_disks) < 0)
        return;
    sample->disk_read_bytes = clamp_bytes(all_disks.rd_bytes, UNKNOWN, LARGEST_FIGURE);
    sample->disk_read_requests = clamp_bytes(all_disks.rd_req, UNKNOWN, LARGEST_FIGURE);
    sample->disk_written_bytes = clamp_bytes(all_disks.wr_bytes, UNKNOWN, LARGEST_FIGURE);
}

struct sample sample_domain(virDomainPtr domain, const struct sample_request *request)
{
    struct freshness_tracker *tracker = request->tracker;
    struct sample sample = blank_sample(SAMPLE_FAILED, 0);
    struct statistics statistics = no_statistics();
    int64_t period_s = request->can_answer ? read_period_s(domain) : UNKNOWN;
    bool needs_baseline =
        freshness_begin(tracker, period_s == 0 ? IDLE_POLLING_INTERVAL_S : period_s, moment_now());
    int64_t actual_bytes = request->resting_bytes;
    if (needs_baseline || actual_bytes == 0) {
        actual_bytes = read_statistics(domain, &statistics);
        freshness_baseline(tracker, &statistics);
    }
    sample.actual_before_bytes = actual_bytes;
    if (actual_bytes != UNKNOWN) {
        refresh(domain, period_s);
        freshness_refreshed(tracker, moment_now());
        if (request->with_disk_counters)
            read_disks(domain, &sample);
    }

    struct freshness_result result = {.wait_s = tracker->first_wait_s};
    while (actual_bytes != UNKNOWN && !result.reached) {
        g_usleep((gulong)(result.wait_s * G_USEC_PER_SEC));
        actual_bytes = read_statistics(domain, &statistics);
        result = freshness_check(tracker, &statistics, request->can_answer, moment_now());
    }
    if (actual_bytes == UNKNOWN) {
        freshness_forget(tracker);
        return blank_sample(SAMPLE_FAILED, 0);
    }
    sample.freshness = result.freshness;
    sample.actual_after_bytes = actual_bytes;
    statistics_copy_to_sample(&statistics, &sample);
    return sample;
}
