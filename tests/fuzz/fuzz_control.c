/* Control requests: each gets one line of printable JSON, and only an operator changes anything. */
#include "fuzzer.h"

#include "service/operator/request.h"
#include "text/text.h"

#include <string.h>

static unsigned change_count;

/* These three stand in for the running daemon, which would log and write its state. */
void service_hold(struct service *service G_GNUC_UNUSED, struct managed_vm *managed G_GNUC_UNUSED,
                  enum hold hold G_GNUC_UNUSED)
{
    change_count++;
}

void service_each_setting(const struct service *service, const struct managed_vm *vm G_GNUC_UNUSED,
                          void (*visit)(void *context, const struct setting_value *setting),
                          void *context)
{
    config_each(service->config, NULL, visit, context);
}

char *describe_state(const struct managed_vm *vm G_GNUC_UNUSED, const struct guest_report *report,
                     double now_s G_GNUC_UNUSED)
{
    return g_strdup(state_name(report->state));
}

static void add_vm(struct service *service, struct vm *vm)
{
    struct managed_vm *managed = g_new0(struct managed_vm, 1);
    struct config_subject subject = {.name = vm->name, .configured_bytes = GIB, GIB};
    managed->vm = vm;
    managed->label = printable_text(vm->name);
    managed->facts = (struct vm_facts){.configured_bytes = GIB, .maximum_bytes = GIB};
    managed->policy = config_resolve(service->config, &subject, NULL).policy;
    managed->guest = guest_new(service->controller, &managed->policy, &managed->facts, 1);
    g_ptr_array_add(service->vms, managed);
}

static struct service *the_service(void)
{
    static struct vm vms[] = {
        {.backend = "qmp", .key = "qmp:/a", .name = "web"},
        {.backend = "qmp", .key = "qmp:/\xff", .name = "twin"},
        {.backend = "libvirt", .key = "libvirt:1", .name = "twin"},
        {.backend = "proxmox", .key = "proxmox:100", .name = "\033\"\n\xc3", .id = "100"},
    };
    static struct service service;
    if (service.config)
        return &service;
    service.config = config_load("/dev/null", NULL, NULL);
    service.policy = config_host_policy(service.config, 16 * GIB);
    service.controller = controller_new(&service.policy);
    service.troubles = g_hash_table_new(g_str_hash, g_str_equal);
    service.vms = g_ptr_array_new();
    for (size_t i = 0; i < G_N_ELEMENTS(vms); i++)
        add_vm(&service, &vms[i]);
    return &service;
}

static void check_answer(const char *request, size_t length, bool may_change)
{
    change_count = 0;
    g_autoptr(GString) line = g_string_new(NULL);
    struct reply *reply = answer_request(the_service(), request, length, may_change);
    for (const GString *piece; (piece = reply_next(reply));)
        g_string_append(line, piece->str);
    reply_free(reply);

    g_assert_true(strchr(line->str, '\n') == line->str + line->len - 1);
    for (size_t i = 0; i + 1 < line->len; i++)
        g_assert_true(g_ascii_isprint(line->str[i]));
    json_auto_t *document = json_loads(line->str, JSON_REJECT_DUPLICATES, NULL);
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
