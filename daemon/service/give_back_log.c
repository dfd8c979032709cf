#include "service/give_back_log.h"

#include "service/journal.h"
#include "service/state.h"
#include "service/vm_list.h"
#include "text/text.h"

#include <inttypes.h>

/* The hypervisor's own, as it must work once aerostat has been removed. */
static char *resize_command(const struct daemon *daemon, const char *key, int64_t bytes,
                            int64_t pluggable_bytes)
{
    const char *colon = strchr(key, ':');
    g_autofree char *address = g_shell_quote(colon ? colon + 1 : key);
    if (g_str_has_prefix(key, "proxmox:"))
        return g_strdup_printf("echo balloon %" PRId64 " | qm monitor %s", bytes / MIB, address);
    if (g_str_has_prefix(key, "libvirt:")) {
        const char *uri = config_daemon(daemon->config)->libvirt;
        g_autofree char *quoted_uri =
            g_shell_quote(!uri || strcmp(uri, "auto") == 0 ? "qemu:///system" : uri);
        if (pluggable_bytes > 0)
            return g_strdup_printf("virsh -c %s update-memory-device %s --requested-size %" PRId64
                                   "KiB --live",
                                   quoted_uri, address, pluggable_bytes / KIB);
        return g_strdup_printf("virsh -c %s setmem %s %" PRId64 "KiB --live", quoted_uri, address,
                               bytes / KIB);
    }
    if (pluggable_bytes > 0)
        return g_strdup_printf(
            "echo '{\"execute\":\"qmp_capabilities\"}{\"execute\":\"qom-set\","
            "\"arguments\":{\"path\":\"VIRTIO_MEM_ID\",\"property\":\"requested-size\","
            "\"value\":%" PRId64 "}}' | socat - UNIX-CONNECT:%s",
            pluggable_bytes, address);
    return g_strdup_printf("echo '{\"execute\":\"qmp_capabilities\"}{\"execute\":\"balloon\","
                           "\"arguments\":{\"value\":%" PRId64 "}}' | socat - UNIX-CONNECT:%s",
                           bytes, address);
}

static void log_debt(const struct daemon *daemon, const char *label, const char *key,
                     int64_t configured_bytes, int64_t pluggable_bytes, const char *problem)
{
    g_autofree char *command = resize_command(daemon, key, configured_bytes, pluggable_bytes);
    g_autofree char *shown = printable_text(command);
    journal_log(daemon->journal, MESSAGE_NOT_GIVEN_BACK, &(struct message_fields){.vm = label},
                "%s; to give it its %s, run: %s", problem, size_text(configured_bytes).text, shown);
}

static void log_if_out_of_reach(const void *context, const char *key,
                                const struct vm_record *record)
{
    const struct daemon *daemon = context;
    const GPtrArray *vms = daemon->vm_list->vms;
    for (unsigned i = 0; i < vms->len; i++) {
        const struct managed_vm *vm = vms->pdata[i];
        if (strcmp(vm->source->key, key) == 0 || process_id_is_same(&vm->process, &record->process))
            return;
    }
    if (record->memory.target_bytes >= record->configured_bytes - MIB ||
        !process_id_is_running(&record->process))
        return;
    g_autofree char *label = printable_text(key);
    g_autofree char *problem = g_strdup_printf("left at %s, as its hypervisor is out of reach",
                                               size_text(record->memory.target_bytes).text);
    log_debt(daemon, label, key, record->configured_bytes, record->pluggable_bytes, problem);
}

void log_vms_left_small(const struct daemon *daemon, enum departure departure)
{
    for (unsigned i = 0; i < daemon->vm_list->vms->len; i++) {
        const struct managed_vm *vm = daemon->vm_list->vms->pdata[i];
        int64_t target_bytes = guest_save(vm->guest).target_bytes;
        int64_t configured_bytes = vm->facts.configured_bytes;
        if (target_bytes == 0 || target_bytes >= configured_bytes - MIB)
            continue;
        g_autofree char *problem = g_strdup_printf(
            "left at %s, as %s has no more", size_text_beside(target_bytes, configured_bytes).text,
            departure == DEPARTURE_FOR_GOOD ? "the host" : "the host or the budget");
        log_debt(daemon, vm->label, vm->source->key, configured_bytes, vm->facts.pluggable_bytes,
                 problem);
    }
    state_each_debt(daemon->state, log_if_out_of_reach, daemon);
}

void log_unconfirmed_orders(const struct daemon *daemon)
{
    for (unsigned i = 0; i < daemon->vm_list->vms->len; i++) {
        const struct managed_vm *vm = daemon->vm_list->vms->pdata[i];
        if (vm->is_resizing || vm->has_resize_failed)
            log_debt(daemon, vm->label, vm->source->key, vm->facts.configured_bytes,
                     vm->facts.pluggable_bytes,
                     "its hypervisor did not confirm that it has its memory back");
        if (read_throttle_may_be_on(&vm->read_throttle, vm->source))
            journal_log(daemon->journal, MESSAGE_NOT_GIVEN_BACK,
                        &(struct message_fields){.vm = vm->label},
                        "its disk reads may still be slowed; to end that, start aerostat once its "
                        "hypervisor answers, or shut the VM down and start it again");
    }
}
