/* What a reload, a tick's reading of the host and the state cost with 1,000 VMs. */
#include "config/config.h"
#include "host/host.h"
#include "service/state.h"

#include <glib/gstdio.h>
#include <time.h>

#define VM_COUNT 1000

/* Of all threads, as the state has a writer of its own. */
static void report(const char *job, clock_t *since)
{
    clock_t now = clock();
    printf("%-52s %7.1f ms CPU\n", job, (double)(now - *since) * 1000 / CLOCKS_PER_SEC);
    *since = clock();
}

static struct vm_policy time_reload(const char *job, const char *prefix, const char *suffix)
{
    g_autoptr(GString) text = g_string_new(nullptr);
    for (int i = 0; i < VM_COUNT; i++)
        g_string_append_printf(text, "[vm %sguest%d%s]\nfloor = 1G\nshares = 9\n", prefix, i,
                               suffix);
    g_assert_true(g_file_set_contents("aerostat.conf", text->str, -1, nullptr));

    clock_t since = clock();
    struct config *config = config_load("aerostat.conf", nullptr, nullptr);
    struct vm_policy policy;
    for (int i = 0; i < VM_COUNT; i++) {
        g_autofree char *name = g_strdup_printf("guest%d", i);
        struct config_subject vm = {name, nullptr, 8 * GIB, 8 * GIB, nullptr, 0};
        policy = config_resolve(config, &vm, nullptr).policy;
    }
    config_free(config);
    report(job, &since);
    g_unlink("aerostat.conf");
    return policy;
}

static void time_host(void)
{
    struct host *host = host_new("");
    clock_t since = clock();
    for (int i = 0; i < 1000; i++)
        host_read(host);
    report("read the host 1,000 times", &since);
    host_free(host);
}

static void time_state(const struct vm_policy *policy)
{
    g_autofree char *problem = nullptr;
    struct event_base *loop = event_base_new();
    struct state *state = state_open(loop, ".", false, &problem);
    struct demand *demand = demand_new(policy);
    clock_t since = clock();
    for (int i = 0; i < VM_COUNT; i++) {
        g_autofree char *key = g_strdup_printf("guest%d", i);
        state_remember(state, key, &(struct vm_record){.memory.target_bytes = GIB}, demand);
    }
    state_write(state, WRITE_SOON);
    report("save the state: the event loop's part", &since);
    state_flush(state);
    state_close(state);
    report("save the state: the writer's part", &since);
    state_close(state_open(loop, ".", true, &problem));
    report("load the state", &since);

    GStatBuf file;
    g_assert_true(g_stat("state.json", &file) == 0);
    printf("%-52s %7.0f KiB\n", "the state file", (double)file.st_size / KIB);
    g_unlink("state.json");
    demand_free(demand);
    event_base_free(loop);
}

int main(void)
{
    g_autofree char *directory = g_dir_make_tmp("aerostat-XXXXXX", nullptr);
    g_assert_true(g_chdir(directory) == 0);
    struct vm_policy policy = time_reload("reload with 1,000 sections like [vm name]", "", "");
    time_reload("reload with 1,000 sections like [vm name*]", "", "*");
    time_reload("reload with 1,000 sections like [vm *name*]", "*", "*");
    time_host();
    time_state(&policy);
    return g_rmdir(directory) != 0;
}
