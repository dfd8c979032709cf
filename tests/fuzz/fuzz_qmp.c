/* Whatever a QMP server sends, the listener is told only what hypervisor.h promises.
 *
 * The input goes down a real socket, a line a turn of the loop. A reply needs no id. An input of
 * odd length plays a socket that is shared, as on Proxmox. */
#include "fuzzer.h"
#include "hypervisor/qmp/monitor.h"

#include <glib.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static struct sockaddr_un address = {.sun_family = AF_UNIX};
static struct {
    bool present;
    bool sampling;
    bool resizing;
} told;

static void check_facts(void *, struct vm *vm)
{
    const struct vm_facts *facts = &vm->facts;
    g_assert_true(told.present && vm->name);
    g_assert_true(facts->maximum_bytes > 0 && facts->maximum_bytes <= LARGEST_SIZE_BYTES);
    g_assert_true(facts->configured_bytes > 0 && facts->configured_bytes <= facts->maximum_bytes);
    g_assert_true(facts->virtio_mem_bytes >= 0 && facts->virtio_mem_bytes <= LARGEST_SIZE_BYTES);
}

static void ask_for_sample(struct vm *vm)
{
    told.sampling = true;
    vm->operations->sample(vm, true);
}

static void on_appeared(void *, struct vm *vm)
{
    g_assert_false(told.present);
    told.present = true;
    check_facts(nullptr, vm);
    ask_for_sample(vm);
}

static void on_happened(void *, struct vm *vm, enum vm_event)
{
    check_facts(nullptr, vm);
    told.resizing = true;
    vm->operations->resize(vm, vm->facts.maximum_bytes);
    vm->operations->limit_reads(vm, vm->read_limit.bytes_per_s > 0 ? 0 : MIB);
}

static void on_sampled(void *, struct vm *vm, const struct sample *sample)
{
    g_assert_true(told.present && told.sampling);
    g_assert_true(sample->freshness == SAMPLE_FAILED ||
                  (sample->actual_before_bytes >= 0 && sample->actual_after_bytes >= 0));
    g_assert_true(sample->available_bytes >= UNKNOWN && sample->disk_read_bytes >= UNKNOWN);
    ask_for_sample(vm);
}

static void on_resized(void *, struct vm *, const char *)
{
    g_assert_true(told.present && told.resizing);
    told.resizing = false;
}

static void on_vanished(void *, struct vm *)
{
    g_assert_true(told.present);
    memset(&told, 0, sizeof told);
}

static void on_troubled(void *, const char *subject, const char *)
{
    g_assert_cmpstr(subject, ==, address.sun_path);
}

static void remove_socket(void)
{
    g_autofree char *folder = g_path_get_dirname(address.sun_path);
    unlink(address.sun_path);
    rmdir(folder);
}

static int listen_in_new_folder(void)
{
    g_autofree char *folder = g_dir_make_tmp("aerostat-XXXXXX", nullptr);
    g_snprintf(address.sun_path, sizeof address.sun_path, "%s/vm.qmp", folder);
    int server = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
    g_assert_true(server >= 0 && bind(server, (struct sockaddr *)&address, sizeof address) == 0);
    g_assert_true(listen(server, 1) == 0 && atexit(remove_socket) == 0);
    return server;
}

/* Returns the newest connection, or -1, and closes the others. */
static int newest_client(int server, int client)
{
    for (int next; (next = accept4(server, nullptr, nullptr, SOCK_NONBLOCK)) >= 0; client = next)
        if (client >= 0)
            close(client);
    return client;
}

static void exchange(int client, const uint8_t *line, size_t length)
{
    char commands[16384];
    if (client < 0)
        return;
    recv(client, commands, sizeof commands, 0);
    send(client, line, length, MSG_NOSIGNAL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct hypervisor_listener listener = {nullptr,     on_appeared, check_facts,
                                                        on_happened, on_sampled,  on_resized,
                                                        on_vanished, on_troubled};
    static struct event_base *loop;
    static int server;
    if (!loop) {
        loop = event_base_new();
        server = listen_in_new_folder();
    }
    struct monitor_options options = {.path = address.sun_path,
                                      .backend = "qmp",
                                      .key = "qmp:vm",
                                      .shared = size % 2,
                                      .polling_interval_s = 3600};
    struct monitor *monitor = monitor_new(loop, &listener, &options);
    int client = -1;
    for (const uint8_t *end = data + size; data < end;) {
        const uint8_t *newline = memchr(data, '\n', (size_t)(end - data));
        const uint8_t *next = newline ? newline + 1 : end;
        monitor_poll(monitor);
        event_base_loop(loop, EVLOOP_NONBLOCK);
        client = newest_client(server, client);
        exchange(client, data, (size_t)(next - data));
        data = next;
    }
    event_base_loop(loop, EVLOOP_NONBLOCK);
    monitor_retire(monitor);
    monitor_free(monitor);
    client = newest_client(server, client);
    if (client >= 0)
        close(client);
    return 0;
}
