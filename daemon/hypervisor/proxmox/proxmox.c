/* The Proxmox VE back end: finds VMs by their sockets, and reads their configuration files. */
#include "hypervisor/backend.h"
#include "hypervisor/proxmox/vm_file.h"
#include "hypervisor/qmp/monitor.h"
#include "workers/timer.h"
#include "workers/workers.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#define SOCKETS_FOLDER "/var/run/qemu-server"
#define FILES_FOLDER "/etc/pve/qemu-server"
#define RESCAN_INTERVAL_S 1.0
#define ABSENT_RESCAN_INTERVAL_S 15.0 /* on a host without Proxmox */
#define PROXMOX_POLLING_INTERVAL_S 2

struct proxmox {
    struct hypervisor hypervisor;
    struct event_base *loop;
    struct hypervisor_listener listener;
    char *root;
    bool required;
    char *trouble;
    struct workers *workers; /* /etc/pve is a FUSE mount, which hangs when its cluster does. */
    struct event *timer;
    bool scanning;
    unsigned scans;
    GHashTable *vms; /* of struct proxmox_vm, by id */
};

struct proxmox_vm {
    struct monitor *monitor; /* Null until its file has been read */
    char *file_path;
    char *trouble;
    unsigned last_scan;
};

struct finding {
    char *id;
    struct vm_file file;
    char *problem; /* if set, `file` is not */
    bool file_missing;
};

struct scan {
    struct job job;
    struct proxmox *proxmox; /* for the loop alone */
    char *root;
    bool listed;
    bool installed;
    GArray *findings;
};

static char *file_path_of(const char *root, const char *id)
{
    return g_strconcat(root, FILES_FOLDER "/", id, ".conf", nullptr);
}

static void read_file(const char *path, struct finding *finding)
{
    FILE *in = fopen(path, "re");
    if (!in) {
        finding->file_missing = errno == ENOENT;
        finding->problem = g_strconcat("cannot read it: ", g_strerror(errno), nullptr);
        return;
    }
    g_autofree char *text = g_malloc(LARGEST_VM_FILE_BYTES + 1);
    size_t length = fread(text, 1, LARGEST_VM_FILE_BYTES + 1, in);
    finding->problem = ferror(in) ? g_strconcat("cannot read it: ", g_strerror(errno), nullptr)
                                  : vm_file_parse(text, length, &finding->file);
    fclose(in);
}

static void run_scan(struct job *job)
{
    struct scan *scan = (struct scan *)job;
    g_autofree char *sockets_path = g_strconcat(scan->root, SOCKETS_FOLDER, nullptr);
    g_autofree char *files_path = g_strconcat(scan->root, FILES_FOLDER, nullptr);
    g_autoptr(GError) error = nullptr;
    g_autoptr(GDir) sockets = g_dir_open(sockets_path, 0, &error);
    scan->listed = sockets || g_error_matches(error, G_FILE_ERROR, G_FILE_ERROR_NOENT);
    scan->installed = g_file_test(files_path, G_FILE_TEST_IS_DIR);
    for (const char *name; sockets && (name = g_dir_read_name(sockets));) {
        size_t digits = strspn(name, "0123456789");
        if (digits == 0 || !g_str_equal(name + digits, ".qmp"))
            continue;
        struct finding finding = {.id = g_strndup(name, digits)};
        g_autofree char *path = file_path_of(scan->root, finding.id);
        read_file(path, &finding);
        g_array_append_val(scan->findings, finding);
    }
}

static struct monitor *open_monitor(struct proxmox *proxmox, const char *id)
{
    g_autofree char *path = g_strconcat(proxmox->root, SOCKETS_FOLDER "/", id, ".qmp", nullptr);
    g_autofree char *key = g_strconcat("proxmox:", id, nullptr);
    struct monitor_options options = {.path = path,
                                      .backend = "proxmox",
                                      .key = key,
                                      .id = id,
                                      .shared = true,
                                      .polling_interval_s = PROXMOX_POLLING_INTERVAL_S};
    return monitor_new(proxmox->loop, &proxmox->listener, &options);
}

static void apply_file(struct proxmox_vm *vm, const char *id, const struct vm_file *file)
{
    char key[] = "floor";
    g_autofree char *value = g_strdup_printf("%" PRId64 "M", file->minimum_bytes / MIB);
    g_autofree char *origin = g_strdup_printf("%s:%u", vm->file_path, file->minimum_line);
    struct vm_setting floor = {key, value, origin};
    struct monitor_overrides overrides = {.name = file->name ? file->name : id,
                                          .configured_bytes = file->memory_bytes,
                                          .obstacle = file->obstacle,
                                          .is_windows = file->is_windows,
                                          .starts_at_minimum = file->starts_at_minimum,
                                          .defines_deflate_on_oom = file->defines_deflate_on_oom,
                                          .awaits_end_of_obstacle = file->awaits_end_of_obstacle,
                                          .settings = &floor,
                                          .setting_count = file->minimum_bytes > 0};
    monitor_override(vm->monitor, &overrides);
}

/* A VM whose file cannot be read goes on with what the file last said. */
static void take_finding(struct proxmox *proxmox, const struct finding *finding)
{
    struct proxmox_vm *vm = g_hash_table_lookup(proxmox->vms, finding->id);
    if (!vm) {
        vm = g_new0(struct proxmox_vm, 1);
        vm->file_path = file_path_of(proxmox->root, finding->id);
        g_hash_table_insert(proxmox->vms, g_strdup(finding->id), vm);
    }
    vm->last_scan = proxmox->scans;

    /* A migration moves the file to the other node, and may leave the socket behind. */
    bool elsewhere = finding->file_missing && !(vm->monitor && monitor_has_vm(vm->monitor));
    report_trouble(&proxmox->listener, vm->file_path, &vm->trouble,
                   elsewhere ? nullptr : finding->problem);
    if (finding->problem)
        return;
    if (!vm->monitor)
        vm->monitor = open_monitor(proxmox, finding->id);
    apply_file(vm, finding->id, &finding->file);
}

static gboolean retire_if_gone(void *, void *value, void *context)
{
    struct proxmox *proxmox = context;
    struct proxmox_vm *vm = value;
    if (vm->last_scan == proxmox->scans)
        return FALSE;
    if (vm->monitor)
        monitor_retire(vm->monitor);
    report_trouble(&proxmox->listener, vm->file_path, &vm->trouble, nullptr);
    return TRUE;
}

static void poll_vm(void *, void *value, void *)
{
    struct proxmox_vm *vm = value;
    if (vm->monitor)
        monitor_poll(vm->monitor);
}

static void finish_scan(struct job *job)
{
    struct scan *scan = (struct scan *)job;
    struct proxmox *proxmox = scan->proxmox;
    proxmox->scanning = false;
    proxmox->scans++;
    if (!proxmox->required && !scan->installed && scan->findings->len == 0)
        timer_set(proxmox->timer, ABSENT_RESCAN_INTERVAL_S);
    report_trouble(&proxmox->listener, "proxmox", &proxmox->trouble,
                   proxmox->required && !scan->installed ? FILES_FOLDER
                       " is missing; start pve-cluster, or set proxmox = off"
                                                         : nullptr);
    for (unsigned i = 0; i < scan->findings->len; i++)
        take_finding(proxmox, &g_array_index(scan->findings, struct finding, i));
    if (scan->listed)
        g_hash_table_foreach_remove(proxmox->vms, retire_if_gone, proxmox);
    if (proxmox->scans == 1)
        g_hash_table_foreach(proxmox->vms, poll_vm, nullptr);
}

static void clear_finding(void *data)
{
    struct finding *finding = data;
    g_free(finding->id);
    g_free(finding->file.name);
    g_free(finding->problem);
}

static void free_scan(struct job *job)
{
    struct scan *scan = (struct scan *)job;
    g_array_unref(scan->findings);
    g_free(scan->root);
    g_free(scan);
}

static void on_timer(evutil_socket_t, short, void *context)
{
    struct proxmox *proxmox = context;
    g_hash_table_foreach(proxmox->vms, poll_vm, nullptr);
    timer_set(proxmox->timer, RESCAN_INTERVAL_S);
    if (proxmox->scanning)
        return;
    struct scan *scan = g_new(struct scan, 1);
    *scan = (struct scan){.job = {run_scan, finish_scan, free_scan},
                          .proxmox = proxmox,
                          .root = g_strdup(proxmox->root),
                          .findings = g_array_new(FALSE, FALSE, sizeof(struct finding))};
    g_array_set_clear_func(scan->findings, clear_finding);
    proxmox->scanning = true;
    workers_submit(proxmox->workers, &scan->job);
}

static gboolean is_awaited(void *, void *value, void *)
{
    const struct proxmox_vm *vm = value;
    return vm->monitor && !monitor_tried(vm->monitor);
}

static bool proxmox_surveyed(const struct hypervisor *hypervisor)
{
    const struct proxmox *proxmox = (const struct proxmox *)hypervisor;
    return proxmox->scans > 0 && !g_hash_table_find(proxmox->vms, is_awaited, nullptr);
}

static void free_vm(void *data)
{
    struct proxmox_vm *vm = data;
    g_clear_pointer(&vm->monitor, monitor_free);
    g_free(vm->file_path);
    g_free(vm->trouble);
    g_free(vm);
}

static void proxmox_free(struct hypervisor *hypervisor)
{
    struct proxmox *proxmox = (struct proxmox *)hypervisor;
    workers_close(proxmox->workers);
    g_hash_table_unref(proxmox->vms);
    event_free(proxmox->timer);
    g_free(proxmox->root);
    g_free(proxmox->trouble);
    g_free(proxmox);
}

struct hypervisor *proxmox_open(struct event_base *loop, const struct hypervisor_listener *listener,
                                const char *root, bool required)
{
    struct proxmox *proxmox = g_new(struct proxmox, 1);
    *proxmox = (struct proxmox){
        .hypervisor = {proxmox_surveyed, proxmox_free},
        .loop = loop,
        .listener = *listener,
        .root = g_strdup(root),
        .required = required,
        .workers = workers_open(loop, 1),
        .timer = evtimer_new(loop, on_timer, proxmox),
        .vms = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_vm),
    };
    timer_set(proxmox->timer, 0);
    return &proxmox->hypervisor;
}
