/* What a QMP server sends in answer to a survey, over a real socket. */
#include "fuzzer.h"
#include "hypervisor/qmp/machine.h"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define LONGEST_INPUT_BYTES 65536

struct session {
    struct qmp_channel *channel;
    struct machine machine;
    bool greeted;
    bool hung_up;
};

static void on_greeted(void *context)
{
    struct session *session = context;
    session->greeted = true;
    machine_ask_inventory(&session->machine, session->channel);
}

static void on_event(void *context G_GNUC_UNUSED, const char *name,
                     const json_t *data G_GNUC_UNUSED)
{
    g_assert_true(g_utf8_validate(name, -1, NULL));
}

static void on_input_handled(void *context)
{
    struct session *session = context;
    if (session->greeted && qmp_channel_unanswered(session->channel) == 0)
        machine_ask_details(&session->machine, session->channel);
    struct vm_facts facts = machine_facts(&session->machine);
    g_assert_true(facts.maximum_bytes >= 0 && facts.maximum_bytes <= LARGEST_SIZE_BYTES);
    g_assert_true(facts.virtio_mem_bytes >= 0 && facts.virtio_mem_bytes <= LARGEST_SIZE_BYTES);
}

static void on_hung_up(void *context)
{
    ((struct session *)context)->hung_up = true;
}

/* Returns the server's end. */
static int connect_session(struct event_base *loop, struct session *session)
{
    static const struct qmp_channel_owner owner = {on_greeted, on_event, on_input_handled,
                                                   on_hung_up};
    g_autofree char *folder = g_dir_make_tmp("fuzz-qmp-XXXXXX", NULL);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_snprintf(address.sun_path, sizeof address.sun_path, "%s/qmp", folder);
    int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    g_assert_true(bind(listener, (struct sockaddr *)&address, sizeof address) == 0);
    g_assert_true(listen(listener, 1) == 0);
    session->channel = qmp_channel_open(loop, address.sun_path, &owner, session);
    g_assert_nonnull(session->channel);
    int server = accept(listener, NULL, NULL);
    close(listener);
    unlink(address.sun_path);
    rmdir(folder);
    return server;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct event_base *loop = event_base_new();
    struct session session = {0};
    int server = connect_session(loop, &session);
    size = MIN(size, LONGEST_INPUT_BYTES);
    /* Each piece ends just before a newline, so every message is split. */
    for (size_t start = 0, end = 1; end <= size; end++) {
        if (end < size && data[end] != '\n')
            continue;
        g_assert_true(send(server, data + start, end - start, 0) > 0);
        event_base_loop(loop, EVLOOP_ONCE);
        start = end;
    }
    close(server);
    while (!session.hung_up)
        event_base_loop(loop, EVLOOP_ONCE);
    qmp_channel_close(session.channel);
    machine_clear(&session.machine);
    event_base_free(loop);
    return 0;
}
