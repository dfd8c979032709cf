#include "hypervisor/qmp/machine.h"

#include "host/clock.h"
#include "hypervisor/qmp/figures.h"

#include <inttypes.h>
#include <string.h>

/* These bound what a server can make us store and ask. */
#define LONGEST_NAME 1024
#define LONGEST_ID 128
#define MOST_MEMORY_BACKENDS 32
#define ARGUMENTS_BYTES 1024

/* Each pins the guest's memory, so that the balloon frees none of it. */
static const char *const pinning_types[] = {
    "child<vfio-",    "child<vhost-vdpa-", "child<sev-guest",
    "child<sev-snp-", "child<tdx-guest",   nullptr,
};

static const char *text_of(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static bool has_any_prefix(const char *text, const char *const *prefixes)
{
    for (; *prefixes; prefixes++)
        if (g_str_has_prefix(text, *prefixes))
            return true;
    return false;
}

static bool list_mentions(const json_t *object, const char *key, const char *word)
{
    const json_t *list = json_object_get(object, key);
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *item = json_string_value(json_array_get(list, i));
        if (item && strstr(item, word))
            return true;
    }
    return false;
}

/* As a JSON string, from malloc(). */
static char *quoted_path(const char *parent, const char *child, const char *suffix)
{
    json_t *path = json_sprintf("%s/%s%s", parent, child, suffix);
    char *text = json_dumps(path, JSON_ENCODE_ANY);
    json_decref(path);
    return text;
}

static void ask_property(struct qmp_channel *channel, const char *path, const char *property,
                         qmp_reply_handler *handler, void *context)
{
    char arguments[ARGUMENTS_BYTES];
    g_snprintf(arguments, sizeof arguments, "{\"path\":%s,\"property\":\"%s\"}", path, property);
    qmp_channel_ask(channel, "qom-get", arguments, handler, context);
}

static void forget_balloon(struct machine *machine)
{
    g_clear_pointer(&machine->balloon_path, free);
    g_clear_pointer(&machine->virtio_path, free);
}

void machine_clear(struct machine *machine)
{
    forget_balloon(machine);
    g_clear_pointer(&machine->memory_backends, g_ptr_array_unref);
    free(machine->virtio_mem_path);
    g_free(machine->name);
    *machine = (struct machine){};
}

static void read_name(void *context, struct qmp_reply reply)
{
    struct machine *machine = context;
    const char *name = text_of(reply.result, "name");
    if (*name) {
        g_free(machine->name);
        machine->name = g_strndup(name, strnlen(name, LONGEST_NAME));
    }
}

static void read_status(void *context, struct qmp_reply reply)
{
    struct machine *machine = context;
    const char *status = text_of(reply.result, "status");
    const json_t *running = json_object_get(reply.result, "running");
    if (g_str_equal(status, "inmigrate"))
        machine->run_state = RUN_STATE_ARRIVING;
    else if (g_str_equal(status, "finish-migrate") || g_str_equal(status, "postmigrate"))
        machine->run_state = RUN_STATE_LEAVING;
    else if (g_str_equal(status, "running") || json_is_true(running))
        machine->run_state = RUN_STATE_RUNNING;
    else if (*status || running)
        machine->run_state = RUN_STATE_STOPPED;
}

static void read_migration(void *context, struct qmp_reply reply)
{
    static const char *const at_rest[] = {"", "none", "completed", "failed", "cancelled", nullptr};
    struct machine *machine = context;
    if (reply.result)
        machine->migration_active = !g_strv_contains(at_rest, text_of(reply.result, "status"));
}

static void read_memory_size(void *context, struct qmp_reply reply)
{
    struct machine *machine = context;
    int64_t base_bytes = qmp_size(reply.result, "base-memory");
    if (base_bytes > 0) {
        machine->base_bytes = base_bytes;
        machine->plugged_bytes = qmp_size(reply.result, "plugged-memory");
    }
}

static void read_virtio_mem(struct machine *machine, const json_t *data, bool is_first)
{
    int64_t size_bytes = qmp_size(data, "size");
    machine->virtio_mem_bytes =
        min_bytes(machine->virtio_mem_bytes + size_bytes, LARGEST_SIZE_BYTES);
    machine->virtio_mem = (struct virtio_mem_reading){};
    if (is_first)
        machine->virtio_mem =
            (struct virtio_mem_reading){.block_bytes = qmp_size(data, "block-size"),
                                        .requested_bytes = qmp_size(data, "requested-size"),
                                        .plugged_bytes = size_bytes,
                                        .read_s = clock_now_s()};
}

static void read_memory_devices(void *context, struct qmp_reply reply)
{
    struct machine *machine = context;
    /* One failure must not lose the device, and with it the operator's requested size. */
    if (!json_is_array(reply.result) && machine->virtio_mem.block_bytes > 0)
        return;
    if (!reply.result && !reply.error)
        return;
    machine->accounted_bytes = machine->plugged_bytes;
    machine->dimm_bytes = json_array_size(reply.result) == 0 ? machine->plugged_bytes : 0;
    machine->virtio_mem_bytes = 0;
    machine->virtio_mem = (struct virtio_mem_reading){};
    unsigned virtio_mem_count = 0;
    for (size_t i = 0; i < json_array_size(reply.result); i++) {
        const json_t *device = json_array_get(reply.result, i);
        int64_t size_bytes = qmp_size(json_object_get(device, "data"), "size");
        if (g_str_equal(text_of(device, "type"), "dimm"))
            machine->dimm_bytes = min_bytes(machine->dimm_bytes + size_bytes, LARGEST_SIZE_BYTES);
        else if (g_str_equal(text_of(device, "type"), "virtio-mem"))
            read_virtio_mem(machine, json_object_get(device, "data"), virtio_mem_count++ == 0);
    }
}

struct memory_backend {
    char *path;
    const char *property; /* the one that tells of hugepages */
};

static void free_memory_backend(void *backend)
{
    free(((struct memory_backend *)backend)->path);
    g_free(backend);
}

static void note_memory_backend(struct machine *machine, const char *parent, const char *name,
                                const char *property)
{
    if (!machine->memory_backends)
        machine->memory_backends = g_ptr_array_new_with_free_func(free_memory_backend);
    if (machine->memory_backends->len >= MOST_MEMORY_BACKENDS)
        return;
    struct memory_backend *backend = g_new(struct memory_backend, 1);
    *backend = (struct memory_backend){quoted_path(parent, name, ""), property};
    g_ptr_array_add(machine->memory_backends, backend);
}

static void read_children(struct machine *machine, const char *parent, const json_t *children)
{
    for (size_t i = 0; i < json_array_size(children); i++) {
        const char *name = text_of(json_array_get(children, i), "name");
        const char *type = text_of(json_array_get(children, i), "type");
        machine->passthrough |= has_any_prefix(type, pinning_types);
        if (strlen(name) > LONGEST_ID)
            continue;
        if (g_str_has_prefix(type, "child<virtio-balloon") && !machine->balloon_path) {
            bool is_bare = g_str_equal(type, "child<virtio-balloon-device>");
            machine->balloon_path = quoted_path(parent, name, "");
            machine->virtio_path = quoted_path(parent, name, is_bare ? "" : "/virtio-backend");
        } else if (g_str_has_prefix(type, "child<virtio-mem")) {
            free(machine->virtio_mem_path);
            machine->virtio_mem_path = quoted_path(parent, name, "");
        } else if (g_str_equal(type, "child<memory-backend-memfd>")) {
            note_memory_backend(machine, parent, name, "hugetlb");
        } else if (g_str_equal(type, "child<memory-backend-file>")) {
            note_memory_backend(machine, parent, name, "mem-path");
        }
    }
}

/* This list comes first, so it starts the inventory afresh. */
static void read_named_devices(void *context, struct qmp_reply reply)
{
    struct machine *machine = context;
    if (!json_is_array(reply.result))
        return;
    forget_balloon(machine);
    machine->passthrough = false;
    machine->hugepages = false;
    read_children(machine, "/machine/peripheral", reply.result);
}

static void read_anonymous_devices(void *context, struct qmp_reply reply)
{
    read_children(context, "/machine/peripheral-anon", reply.result);
}

static void read_objects(void *context, struct qmp_reply reply)
{
    read_children(context, "/objects", reply.result);
}

/* Goes by the usual mount points, as statfs() can block. The service also looks in /proc. */
static void read_backing(void *context, struct qmp_reply reply)
{
    struct machine *machine = context;
    const char *path = json_string_value(reply.result);
    machine->hugepages |= json_is_true(reply.result) || (path && strstr(path, "/hugepages"));
}

static void read_deflate_on_oom(void *context, struct qmp_reply reply)
{
    struct machine *machine = context;
    if (json_is_boolean(reply.result))
        machine->deflate_on_oom_offered = json_is_true(reply.result);
}

static void read_reporting(void *context, struct qmp_reply reply)
{
    struct machine *machine = context;
    if (json_is_boolean(reply.result))
        machine->reporting_offered = json_is_true(reply.result);
}

/* The text starts "2 nodes". */
static void read_numa(void *context, struct qmp_reply reply)
{
    struct machine *machine = context;
    machine->has_several_numa_nodes |=
        g_ascii_strtoll(text_of(reply.result, "human-readable-text"), nullptr, 10) > 1;
}

/* Misses a node that has only memory, but also works before QEMU 6.2. */
static void read_cpus(void *context, struct qmp_reply reply)
{
    struct machine *machine = context;
    for (size_t i = 0; i < json_array_size(reply.result); i++) {
        const json_t *place = json_object_get(json_array_get(reply.result, i), "props");
        machine->has_several_numa_nodes |= qmp_figure(place, "node-id") > 0;
    }
}

static void read_virtio_status(void *context, struct qmp_reply reply)
{
    struct machine *machine = context;
    const json_t *status = json_object_get(reply.result, "status");
    const json_t *started = json_object_get(reply.result, "started");
    const json_t *features = json_object_get(reply.result, "guest-features");
    if (!features || (!status && !started))
        return;
    bool bound = list_mentions(status, "statuses", "DRIVER_OK") || json_is_true(started);
    machine->driver = bound ? DRIVER_BOUND : DRIVER_ABSENT;
    machine->deflate_on_oom_negotiated =
        bound && list_mentions(features, "dev-features", "DEFLATE_ON_OOM");
    machine->reporting_negotiated = bound && list_mentions(features, "dev-features", "F_REPORTING");
    if (!bound)
        system_note_reset(&machine->detector);
}

static void read_polling_interval(void *context, struct qmp_reply reply)
{
    struct machine *machine = context;
    double interval_s = json_is_number(reply.result) ? json_number_value(reply.result) : -1;
    if (interval_s >= 0 && interval_s <= UINT32_MAX)
        machine->polling_interval_s = (int64_t)interval_s;
}

static void read_kind_of_guest(void *context, struct qmp_reply reply)
{
    struct machine *machine = context;
    struct statistics statistics = qmp_statistics(reply.result);
    system_observe(&machine->detector, &statistics, false);
}

int64_t machine_read_actual(struct machine *machine, struct qmp_reply reply)
{
    machine->largest_actual_bytes =
        max_bytes(machine->largest_actual_bytes, qmp_size(reply.result, "actual"));
    return qmp_figure(reply.result, "actual");
}

static void read_first_actual(void *context, struct qmp_reply reply)
{
    machine_read_actual(context, reply);
}

void machine_ask_memory_size(struct machine *machine, struct qmp_channel *channel)
{
    qmp_channel_ask(channel, "query-memory-size-summary", nullptr, read_memory_size, machine);
}

void machine_ask_memory_devices(struct machine *machine, struct qmp_channel *channel)
{
    qmp_channel_ask(channel, "query-memory-devices", nullptr, read_memory_devices, machine);
}

void machine_ask_migration(struct machine *machine, struct qmp_channel *channel)
{
    qmp_channel_ask(channel, "query-migrate", nullptr, read_migration, machine);
}

void machine_ask_polling_interval(struct machine *machine, struct qmp_channel *channel)
{
    ask_property(channel, machine->balloon_path, "guest-stats-polling-interval",
                 read_polling_interval, machine);
}

void machine_ask_statistics(const struct machine *machine, struct qmp_channel *channel,
                            qmp_reply_handler *handler, void *context)
{
    ask_property(channel, machine->balloon_path, "guest-stats", handler, context);
}

void machine_set_polling_interval(const struct machine *machine, struct qmp_channel *channel,
                                  int64_t interval_s, qmp_reply_handler *handler, void *context)
{
    char arguments[ARGUMENTS_BYTES];
    g_snprintf(arguments, sizeof arguments,
               "{\"path\":%s,\"property\":\"guest-stats-polling-interval\",\"value\":%" PRId64 "}",
               machine->balloon_path, interval_s);
    qmp_channel_ask(channel, "qom-set", arguments, handler, context);
}

void machine_ask_state(struct machine *machine, struct qmp_channel *channel)
{
    if (machine->virtio_path) {
        g_autofree char *arguments = g_strdup_printf("{\"path\":%s}", machine->virtio_path);
        qmp_channel_ask(channel, "x-query-virtio-status", arguments, read_virtio_status, machine);
    }
    machine_ask_migration(machine, channel);
    qmp_channel_ask(channel, "query-status", nullptr, read_status, machine);
}

void machine_ask_inventory(struct machine *machine, struct qmp_channel *channel)
{
    qmp_channel_ask(channel, "query-name", nullptr, read_name, machine);
    machine_ask_memory_size(machine, channel);
    machine_ask_memory_devices(machine, channel);
    qmp_channel_ask(channel, "qom-list", "{\"path\":\"/machine/peripheral\"}", read_named_devices,
                    machine);
    qmp_channel_ask(channel, "qom-list", "{\"path\":\"/machine/peripheral-anon\"}",
                    read_anonymous_devices, machine);
    qmp_channel_ask(channel, "qom-list", "{\"path\":\"/objects\"}", read_objects, machine);
}

void machine_ask_details(struct machine *machine, struct qmp_channel *channel)
{
    g_autoptr(GPtrArray) backends = g_steal_pointer(&machine->memory_backends);
    for (unsigned i = 0; backends && i < backends->len; i++) {
        const struct memory_backend *backend = backends->pdata[i];
        ask_property(channel, backend->path, backend->property, read_backing, machine);
    }
    if (machine->balloon_path) {
        ask_property(channel, machine->balloon_path, "deflate-on-oom", read_deflate_on_oom,
                     machine);
        ask_property(channel, machine->balloon_path, "free-page-reporting", read_reporting,
                     machine);
        qmp_channel_ask(channel, "x-query-numa", nullptr, read_numa, machine);
        qmp_channel_ask(channel, "query-cpus-fast", nullptr, read_cpus, machine);
        machine_ask_polling_interval(machine, channel);
        machine_ask_statistics(machine, channel, read_kind_of_guest, machine);
    }
    if (machine->base_bytes == 0)
        qmp_channel_ask(channel, "query-balloon", nullptr, read_first_actual, machine);
    machine_ask_state(machine, channel);
}

bool machine_needs_survey(const struct machine *machine)
{
    return machine->plugged_bytes != machine->accounted_bytes;
}

struct virtio_mem_reading machine_virtio_mem(const struct machine *machine)
{
    return machine->virtio_mem_path ? machine->virtio_mem : (struct virtio_mem_reading){};
}

enum obstacle machine_unpinned_obstacle(const struct machine *machine)
{
    if (machine->hugepages)
        return OBSTACLE_HUGEPAGES;
    if (machine->migration_active || machine->run_state == RUN_STATE_ARRIVING ||
        machine->run_state == RUN_STATE_LEAVING)
        return OBSTACLE_MIGRATING;
    return machine->run_state == RUN_STATE_STOPPED ? OBSTACLE_PAUSED : OBSTACLE_NONE;
}

/* Those that last come first: a pause must not hide them. */
static enum obstacle obstacle_of(const struct machine *machine)
{
    if (!machine->balloon_path)
        return OBSTACLE_NO_BALLOON;
    return machine->passthrough ? OBSTACLE_PASSTHROUGH : machine_unpinned_obstacle(machine);
}

/* No other system's driver accepts either feature. */
static enum guest_system system_of(const struct machine *machine)
{
    bool accepts_linux_features =
        machine->deflate_on_oom_negotiated || machine->reporting_negotiated;
    if (machine->detector.system == SYSTEM_UNKNOWN && accepts_linux_features)
        return SYSTEM_LINUX;
    return machine->detector.system;
}

/* Before 7.2, QEMU does not say what the driver accepted. Linux accepts what it is offered. */
static bool uses_feature(const struct machine *machine, bool offered, bool negotiated)
{
    return machine->balloon_path && system_of(machine) == SYSTEM_LINUX &&
           (machine->driver == DRIVER_UNKNOWN ? offered : negotiated);
}

static enum driver_state driver_of(const struct machine *machine)
{
    if (!machine->balloon_path)
        return DRIVER_UNKNOWN;
    if (machine->driver == DRIVER_UNKNOWN && machine->detector.has_answered)
        return DRIVER_BOUND;
    return machine->driver;
}

struct vm_facts machine_facts(const struct machine *machine)
{
    /* Where QEMU will not tell its RAM, the largest size seen is the best that there is. */
    int64_t maximum_bytes =
        machine->base_bytes > 0
            ? min_bytes(machine->base_bytes + machine->dimm_bytes, LARGEST_SIZE_BYTES)
            : machine->largest_actual_bytes;
    bool has_balloon = machine->balloon_path != nullptr;
    bool in_use =
        uses_feature(machine, machine->deflate_on_oom_offered, machine->deflate_on_oom_negotiated);
    return (struct vm_facts){
        .configured_bytes = maximum_bytes,
        .maximum_bytes = maximum_bytes,
        .virtio_mem_bytes = machine->virtio_mem_bytes,
        .obstacle = obstacle_of(machine),
        .driver = driver_of(machine),
        .deflate_on_oom_offered = has_balloon && (machine->deflate_on_oom_offered || in_use),
        .deflate_on_oom = in_use,
        .system = system_of(machine),
        .has_free_page_reporting =
            uses_feature(machine, machine->reporting_offered, machine->reporting_negotiated),
        .has_several_numa_nodes = machine->has_several_numa_nodes,
    };
}
