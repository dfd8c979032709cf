#include "hypervisor/backend.h"

#include <glib.h>

bool hypervisor_surveyed(const struct hypervisor *hypervisor)
{
    return hypervisor->surveyed(hypervisor);
}

void hypervisor_free(struct hypervisor *hypervisor)
{
    if (hypervisor)
        hypervisor->free(hypervisor);
}

void vm_setting_clear(void *setting)
{
    struct vm_setting *texts = setting;
    g_free(texts->key);
    g_free(texts->value);
    g_free(texts->origin);
}

void vm_clear(struct vm *vm)
{
    vm_set_settings(vm, nullptr, 0);
    g_free(vm->key);
    g_free(vm->name);
    g_free(vm->id);
}

static bool replace_text(char **text, const char *replacement)
{
    if (g_strcmp0(*text, replacement) == 0)
        return false;
    g_free(*text);
    *text = g_strdup(replacement);
    return true;
}

bool vm_set_name(struct vm *vm, const char *name)
{
    return replace_text(&vm->name, name);
}

bool vm_set_facts(struct vm *vm, const struct vm_facts *facts)
{
    struct vm_facts old = vm->facts;
    vm->facts = *facts;
    vm->facts.cpu_clock_readable = old.cpu_clock_readable;
    vm->facts.limit_mask = old.limit_mask;
    return old.configured_bytes != facts->configured_bytes ||
           old.maximum_bytes != facts->maximum_bytes ||
           old.virtio_mem_bytes != facts->virtio_mem_bytes || old.obstacle != facts->obstacle ||
           old.least_bytes != facts->least_bytes || old.is_pinned != facts->is_pinned ||
           old.driver != facts->driver ||
           old.deflate_on_oom_offered != facts->deflate_on_oom_offered ||
           old.deflate_on_oom != facts->deflate_on_oom ||
           old.min_sample_gap_s != facts->min_sample_gap_s || old.system != facts->system ||
           old.has_free_page_reporting != facts->has_free_page_reporting ||
           old.has_several_numa_nodes != facts->has_several_numa_nodes ||
           old.is_openstack != facts->is_openstack ||
           old.starts_at_minimum != facts->starts_at_minimum;
}

void vm_recall_pluggable(struct vm *vm, int64_t pluggable_bytes)
{
    virtio_mem_recall(&vm->virtio_mem, pluggable_bytes);
    struct vm_facts facts = virtio_mem_facts(&vm->virtio_mem);
    vm_set_facts(vm, &facts);
}

bool vm_set_settings(struct vm *vm, const struct vm_setting *settings, size_t count)
{
    bool changed = count != vm->setting_count;
    if (changed) {
        for (size_t i = 0; i < vm->setting_count; i++)
            vm_setting_clear(&vm->settings[i]);
        g_free(vm->settings);
        vm->settings = g_new0(struct vm_setting, count);
        vm->setting_count = count;
    }
    for (size_t i = 0; i < count; i++) {
        changed |= replace_text(&vm->settings[i].key, settings[i].key);
        changed |= replace_text(&vm->settings[i].value, settings[i].value);
        changed |= replace_text(&vm->settings[i].origin, settings[i].origin);
    }
    return changed;
}

void report_trouble(const struct hypervisor_listener *listener, const char *subject,
                    char **reported, const char *problem)
{
    if (replace_text(reported, problem))
        listener->troubled(listener->context, subject, problem);
}
