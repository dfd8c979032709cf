/* Control requests: each gets one line of printable JSON, and only an operator changes anything. */
#include "fuzzer.h"

#include "service/history_feed.h"
#include "service/operator/request.h"
#include "service/state.h"
#include "service/troubles.h"
#include "service/vm_settings.h"
#include "text/text.h"

#include <string.h>

static unsigned change_count;

/* Stands in for the running daemon, which would give orders and write its state. */
void vm_list_hold(struct vm_list *, struct managed_vm *, enum hold)
{
    change_count++;
}

bool vm_list_is_surveyed(const struct vm_list *)
{
    return true;
}

static void add_vm(struct daemon *daemon, struct vm *source)
{
    struct managed_vm *vm = g_new0(struct managed_vm, 1);
    source->facts = (struct vm_facts){.configured_bytes = GIB, .maximum_bytes = GIB};
    vm->daemon = daemon;
    vm->source = source;
    vm->label = printable_text(source->name);
    vm->escaped_key = g_uri_escape_string(source->key, "/:", FALSE);
    vm->facts = source->facts;
    vm->policy = vm_settings_resolve(daemon->config, source, nullptr).policy;
    vm->guest = guest_new(daemon->controller, &vm->policy, &vm->facts, 1);
    g_ptr_array_add(daemon->vm_list->vms, vm);
}

static const struct daemon *the_daemon(void)
{
    static struct vm vms[] = {
        {.backend = "qmp", .key = "qmp:/a", .name = "web"},
        {.backend = "qmp", .key = "qmp:/\xff", .name = "twin"},
        {.backend = "libvirt", .key = "libvirt:1", .name = "twin"},
        {.backend = "proxmox", .key = "proxmox:100", .name = "\033\"\n\xc3", .id = "100"},
    };
    static struct vm_list list;
    static struct daemon daemon = {.vm_list = &list};
    if (daemon.config)
        return &daemon;
    g_autofree char *problem = nullptr;
    daemon.config = config_load("/dev/null", (char *[]){"history_limit=off", nullptr}, nullptr);
    daemon.policy = config_host_policy(daemon.config, 16 * GIB);
    daemon.controller = controller_new(&daemon.policy);
    daemon.loop = event_base_new();
    daemon.journal = journal_open(daemon.loop);
    daemon.troubles = troubles_new(daemon.journal);
    daemon.state = state_open(daemon.loop, "/nonexistent", true, &problem);
    daemon.history = history_feed_open(&daemon);
    list.vms = g_ptr_array_new();
    for (size_t i = 0; i < G_N_ELEMENTS(vms); i++)
        add_vm(&daemon, &vms[i]);
    return &daemon;
}

static void check_answer(const char *request, size_t length, bool may_change)
{
    change_count = 0;
    g_autoptr(GString) line = g_string_new(nullptr);
    struct reply *reply = answer_request(the_daemon(), request, length, may_change);
    while (reply_waits(reply, nullptr, nullptr))
        event_base_loop(the_daemon()->loop, EVLOOP_ONCE);
    for (const GString *piece; (piece = reply_next(reply));)
        g_string_append(line, piece->str);
    reply_free(reply);

    g_assert_true(strchr(line->str, '\n') == line->str + line->len - 1);
    for (size_t i = 0; i + 1 < line->len; i++)
        g_assert_true(g_ascii_isprint(line->str[i]));
    json_auto_t *document = json_loads(line->str, JSON_REJECT_DUPLICATES, nullptr);
    g_assert_true(json_is_object(document));
    const json_t *error = json_object_get(document, "error");
    g_assert_true(!error || json_string_length(error) > 0);
    g_assert_true(change_count == 0 || (may_change && !error));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    check_answer((const char *)data, size, false);
    check_answer((const char *)data, size, true);
    return 0;
}
