/* What the operator's interfaces rely on, and a running daemon cannot be made to show on cue. */
#include "suite.h"

#include "service/operator/connections.h"
#include "service/operator/sorted_vms.h"

#include <event2/buffer.h>
#include <sys/socket.h>
#include <unistd.h>

START_TEST(a_sorted_list_skips_vms_that_vanish_while_it_is_read)
{
    struct managed_vm vms[] = {{.label = "vm10"}, {.label = "vm9"}, {.label = "a"}};
    g_autoptr(GPtrArray) listed = g_ptr_array_new();
    for (size_t i = 0; i < G_N_ELEMENTS(vms); i++)
        g_ptr_array_add(listed, &vms[i]);
    struct sorted_vms *sorted = sorted_vms_new(listed);

    g_ptr_array_remove(listed, &vms[1]);
    ck_assert_ptr_eq(sorted_vms_at(sorted, 0), &vms[2]);
    ck_assert_ptr_null(sorted_vms_at(sorted, 1));
    ck_assert_ptr_eq(sorted_vms_at(sorted, 2), &vms[0]);
    sorted_vms_free(sorted);
}
END_TEST

START_TEST(a_flood_that_nobody_reads_is_not_kept)
{
    int ends[2];
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
    struct event_base *loop = event_base_new();
    struct connections *connections = connections_new(loop);
    struct bufferevent *stream = connections_admit(connections, ends[0]);
    bufferevent_enable(stream, EV_READ);

    static const char flood[4096];
    for (int i = 0; i < 1000 && write(ends[1], flood, sizeof flood) > 0; i++)
        event_base_loop(loop, EVLOOP_NONBLOCK);
    ck_assert_uint_eq(evbuffer_get_length(bufferevent_get_input(stream)), 32768);

    bufferevent_free(stream);
    connections_free(connections);
    event_base_free(loop);
    close(ends[1]);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_sorted_list_skips_vms_that_vanish_while_it_is_read);
    tcase_add_test(tests, a_flood_that_nobody_reads_is_not_kept);
}
