/* guest_swarm FOLDER COUNT on|off: simulated guests on real QMP sockets, FOLDER/vmN.qmp, with
 * deflate-on-oom on or off. Each is served by a process of its own.
 *
 * Nine tenths are idle, and the rest busy. A thousand real ones would need dozens of cores, so they
 * share CPU clocks: the daemon watches the process that made a socket, and that process uses as
 * much CPU time as one such guest would.
 *
 * Each hundredth guest is its own clock. After a line on stdin it raises its need now and then, so
 * far that it must be grown, and prints the seconds from the first sample that showed this to the
 * growth. "ready" comes first; the end of stdin ends it.
 */
#include "control/units.h"
#include "host/clock.h"

#include <err.h>
#include <glib.h>
#include <jansson.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define MAXIMUM_BYTES (8 * GIB)
#define FIRST_SIZE_BYTES (750 * MIB) /* already ballooned, so that it settles soon */
#define IDLE_NEED_BYTES (600 * MIB)
#define LEFT_BY_RAISE_BYTES (110 * MIB) /* less than the least headroom */
#define RAISE_CPU_S 0.05                /* It runs flat out for this long, or until it is grown. */
#define WORK_PERIOD_MS 100
#define IDLE_SHARE 0.0024 /* of a core; measured on an idle QEMU */
#define BUSY_SHARE 0.5
#define RAISER_SHARE 0.02 /* between raises */
#define RAISE_STEP_CPU_S 0.0002
#define IDLE_GUESTS_PER_CLOCK 4
#define MEAN_RAISE_PERIOD_S 3.0
#define BALLOON_PATH "/machine/peripheral/balloon0"

struct guest {
    int number;
    bool deflate_on_oom;
    const volatile bool *raising; /* shared with the parent */
    int64_t size_bytes;
    int64_t need_bytes;
    int64_t faults;
    json_int_t polling_interval_s;
    double next_work_s;
    double next_raise_s;
    double owed_cpu_s;
    bool must_grow;
    double shown_s; /* when a sample first showed that; else 0 */
};

/* Not the process's clock: while the daemon has a timer on that, it moves only in whole ticks. */
static double used_cpu_s(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (double)used.tv_sec + (double)used.tv_nsec * 1e-9;
}

static void use_cpu(double seconds)
{
    double end_s = used_cpu_s() + seconds;
    while (used_cpu_s() < end_s)
        continue;
}

static void raise_need(struct guest *guest)
{
    int64_t step_bytes = guest->size_bytes - LEFT_BY_RAISE_BYTES - guest->need_bytes;
    if (guest->must_grow || step_bytes <= 0 || guest->size_bytes > MAXIMUM_BYTES - GIB)
        return;
    guest->need_bytes += step_bytes;
    guest->faults += step_bytes / 4096;
    guest->owed_cpu_s = RAISE_CPU_S;
    guest->must_grow = true;
}

/* Returns how long it may now wait for a request, as poll() takes it. */
static int work(struct guest *guest)
{
    if (guest->number % 100 != 0)
        return -1;
    double now_s = clock_now_s();
    if (now_s >= guest->next_work_s) {
        use_cpu(RAISER_SHARE * WORK_PERIOD_MS / 1000);
        guest->next_work_s = now_s + WORK_PERIOD_MS / 1000.0;
    }
    if (now_s >= guest->next_raise_s) {
        if (*guest->raising)
            raise_need(guest);
        guest->next_raise_s = now_s + g_random_double_range(0.5, 1.5) * MEAN_RAISE_PERIOD_S;
    }
    if (!guest->must_grow || guest->owed_cpu_s <= 0)
        return WORK_PERIOD_MS;
    use_cpu(RAISE_STEP_CPU_S);
    guest->owed_cpu_s -= RAISE_STEP_CPU_S;
    return 0;
}

static json_t *statistics(struct guest *guest)
{
    if (guest->must_grow && guest->shown_s == 0)
        guest->shown_s = clock_now_s();
    json_int_t available = max_bytes(guest->size_bytes - guest->need_bytes, 0);
    json_int_t total = (guest->deflate_on_oom ? MAXIMUM_BYTES : guest->size_bytes) - 64 * MIB;
    return json_pack("{sI s{sI sI sI sI si si si si si si}}", "last-update",
                     (json_int_t)time(nullptr), "stats", "stat-total-memory", total,
                     "stat-available-memory", available, "stat-free-memory", available,
                     "stat-minor-faults", (json_int_t)++guest->faults, "stat-major-faults", 0,
                     "stat-disk-caches", 0, "stat-swap-in", 0, "stat-swap-out", 0,
                     "stat-htlb-pgalloc", 0, "stat-htlb-pgfail", 0);
}

static json_t *resize(struct guest *guest, int64_t target_bytes)
{
    if (guest->shown_s > 0 && target_bytes > guest->size_bytes) {
        dprintf(STDOUT_FILENO, "%f\n", clock_now_s() - guest->shown_s);
        guest->must_grow = false;
        guest->shown_s = 0;
    }
    guest->size_bytes = clamp_bytes(target_bytes, guest->need_bytes, MAXIMUM_BYTES);
    return json_object();
}

static json_t *property(struct guest *guest, const char *name)
{
    if (g_strcmp0(name, "guest-stats") == 0)
        return statistics(guest);
    if (g_strcmp0(name, "guest-stats-polling-interval") == 0)
        return json_integer(guest->polling_interval_s);
    return json_boolean(g_strcmp0(name, "deflate-on-oom") == 0 && guest->deflate_on_oom);
}

static json_t *virtio_status(const struct guest *guest)
{
    return json_pack("{sb s{s[s]} s{s[s s*]}}", "started", true, "status", "statuses",
                     "VIRTIO_CONFIG_S_DRIVER_OK: Driver setup and ready", "guest-features",
                     "dev-features", "VIRTIO_BALLOON_F_STATS_VQ: Guest memory stats VQ available",
                     guest->deflate_on_oom ? "VIRTIO_BALLOON_F_DEFLATE_ON_OOM: Deflate" : nullptr);
}

static json_t *fixed_answer(const char *command)
{
    static const char *const answers[][2] = {
        {"qmp_capabilities", "{}"},
        {"query-name", "{}"},
        {"query-migrate", "{}"},
        {"query-status", "{\"status\":\"running\",\"running\":true}"},
        {"query-memory-devices", "[]"},
        {"query-memdev", "[]"},
        {"query-blockstats", "[{\"device\":\"disk0\",\"stats\":{\"rd_bytes\":0,\"wr_bytes\":0}}]"},
        {"qom-list", "[]"},
        {"x-query-virtio",
         "[{\"name\":\"virtio-balloon\",\"path\":\"" BALLOON_PATH "/virtio-backend\"}]"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(answers); i++)
        if (g_strcmp0(command, answers[i][0]) == 0)
            return json_loads(answers[i][1], 0, nullptr);
    return nullptr;
}

/* Null for an unknown command. */
static json_t *execute(struct guest *guest, const char *command, const json_t *arguments)
{
    json_int_t value = json_integer_value(json_object_get(arguments, "value"));
    const char *path = json_string_value(json_object_get(arguments, "path"));
    if (g_strcmp0(command, "query-balloon") == 0)
        return json_pack("{sI}", "actual", (json_int_t)guest->size_bytes);
    if (g_strcmp0(command, "qom-get") == 0)
        return property(guest, json_string_value(json_object_get(arguments, "property")));
    if (g_strcmp0(command, "qom-set") == 0) {
        guest->polling_interval_s = value;
        return json_object();
    }
    if (g_strcmp0(command, "balloon") == 0)
        return resize(guest, value);
    if (g_strcmp0(command, "qom-list") == 0 && g_strcmp0(path, "/machine/peripheral") == 0)
        return json_pack("[{ss ss}]", "name", "balloon0", "type", "child<virtio-balloon-pci>");
    if (g_strcmp0(command, "query-memory-size-summary") == 0)
        return json_pack("{sI}", "base-memory", (json_int_t)MAXIMUM_BYTES);
    if (g_strcmp0(command, "x-query-virtio-status") == 0)
        return virtio_status(guest);
    return fixed_answer(command);
}

static void answer(struct guest *guest, int client, const json_t *request)
{
    json_t *result = execute(guest, json_string_value(json_object_get(request, "execute")),
                             json_object_get(request, "arguments"));
    json_auto_t *reply = result ? json_pack("{so}", "return", result)
                                : json_pack("{s{ss ss}}", "error", "class", "CommandNotFound",
                                            "desc", "The command has not been found");
    json_object_set(reply, "id", json_object_get(request, "id"));
    g_autofree char *text = json_dumps(reply, 0);
    dprintf(client, "%s\r\n", text);
}

static void serve(struct guest *guest, int client)
{
    dprintf(client,
            "{\"QMP\": {\"version\": {\"qemu\": {\"major\": 7, \"minor\": 2, \"micro\": 0}},"
            " \"capabilities\": []}}\r\n");
    g_autoptr(GString) input = g_string_new(nullptr);
    for (;;) {
        if (poll(&(struct pollfd){.fd = client, .events = POLLIN}, 1, work(guest)) <= 0)
            continue;
        char buffer[4096];
        ssize_t length = read(client, buffer, sizeof buffer);
        if (length <= 0)
            return;
        g_string_append_len(input, buffer, length);
        json_error_t parsed;
        for (json_t *request; (request = json_loads(input->str, JSON_DISABLE_EOF_CHECK, &parsed));
             json_decref(request)) {
            answer(guest, client, request);
            g_string_erase(input, 0, parsed.position);
        }
    }
}

/* What all the processes start from. */
struct swarm {
    const char *folder;
    struct guest first;
    int ready_fd;
};

static bool fork_child(void)
{
    pid_t pid = fork();
    if (pid < 0)
        err(1, "fork");
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        setpriority(PRIO_PROCESS, 0, 19); /* A real host has more than a few cores for so many. */
    }
    return pid == 0;
}

static int listen_as(const struct swarm *swarm, int number)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s/vm%d.qmp", swarm->folder, number);
    int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    if (listener < 0 || bind(listener, (struct sockaddr *)&address, sizeof address) ||
        listen(listener, 1))
        err(1, "%s", address.sun_path);
    return listener;
}

static void run_guest(const struct swarm *swarm, int number, int listener)
{
    struct guest guest = swarm->first;
    guest.number = number;
    g_random_set_seed((guint32)number);
    close(swarm->ready_fd);
    for (int client; (client = accept(listener, nullptr, nullptr)) >= 0; close(client))
        serve(&guest, client);
    err(1, "accept");
}

/* Starts the guests in `numbers` on one new clock, and empties it. */
static void start_clock(const struct swarm *swarm, GArray *numbers, double share)
{
    if (numbers->len == 0 || !fork_child()) {
        g_array_set_size(numbers, 0);
        return;
    }
    for (guint i = 0; i < numbers->len; i++) {
        int number = g_array_index(numbers, int, i);
        int listener = listen_as(swarm, number);
        if (fork_child())
            run_guest(swarm, number, listener);
        close(listener);
    }
    close(swarm->ready_fd);
    /* By the totals, so that the cost of waking up counts too. Never more than a period's share at
     * once: clocks that were starved would else all spin to catch up, and starve each other. */
    double start_s = clock_now_s();
    for (double start_cpu_s = used_cpu_s();; poll(nullptr, 0, WORK_PERIOD_MS))
        use_cpu(MIN(start_cpu_s + (clock_now_s() - start_s) * share - used_cpu_s(),
                    share * WORK_PERIOD_MS / 1000));
}

static void start_guests(const struct swarm *swarm, int count)
{
    g_autoptr(GArray) idle = g_array_new(FALSE, FALSE, sizeof(int));
    g_autoptr(GArray) busy = g_array_new(FALSE, FALSE, sizeof(int));
    for (int number = 0; number < count; number++) {
        if (number % 100 != 0)
            g_array_append_val(number % 10 == 0 ? busy : idle, number);
        else if (fork_child())
            run_guest(swarm, number, listen_as(swarm, number));
        if (idle->len == IDLE_GUESTS_PER_CLOCK)
            start_clock(swarm, idle, IDLE_SHARE);
    }
    start_clock(swarm, idle, IDLE_SHARE);
    start_clock(swarm, busy, BUSY_SHARE);
}

int main(int argc, char **argv)
{
    guint64 count;
    if (argc != 4 || !g_ascii_string_to_unsigned(argv[2], 10, 1, 10000, &count, nullptr))
        errx(2, "usage: guest_swarm FOLDER COUNT on|off");
    signal(SIGPIPE, SIG_IGN);
    bool *raising = mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int ready[2];
    if (raising == MAP_FAILED || pipe(ready) != 0)
        err(1, "cannot start");

    struct guest first = {.deflate_on_oom = strcmp(argv[3], "on") == 0,
                          .raising = raising,
                          .size_bytes = FIRST_SIZE_BYTES,
                          .need_bytes = IDLE_NEED_BYTES};
    start_guests(&(struct swarm){argv[1], first, ready[1]}, (int)count);
    close(ready[1]);
    if (read(ready[0], &(char){}, 1) == 0)
        dprintf(STDOUT_FILENO, "ready\n");
    while (getchar() != EOF)
        *raising = true;
    return 0; /* The kernel kills each process when its parent ends. */
}
