#include "service/vm_settings.h"

/* The caller frees `own`. */
static struct config_subject subject_of(const struct vm *vm)
{
    struct setting_value *own = g_new(struct setting_value, vm->setting_count);
    for (size_t i = 0; i < vm->setting_count; i++)
        own[i] = (struct setting_value){.key = vm->settings[i].key,
                                        .value = vm->settings[i].value,
                                        .origin = vm->settings[i].origin};
    return (struct config_subject){.name = vm->name,
                                   .id = vm->id,
                                   .configured_bytes = vm->facts.configured_bytes,
                                   .maximum_bytes = vm->facts.maximum_bytes,
                                   .own = own,
                                   .own_count = vm->setting_count};
}

static void fit_to_device(struct vm_policy *policy, const struct vm_facts *facts)
{
    policy->floor_bytes =
        round_up_to_step(facts, max_bytes(policy->floor_bytes, facts->least_bytes));
    if (round_up_to_step(facts, policy->ceiling_bytes) > policy->ceiling_bytes)
        policy->ceiling_bytes =
            max_bytes(round_up_to_step(facts, policy->ceiling_bytes) - facts->step_bytes, 0);
}

struct vm_settings vm_settings_resolve(const struct config *config, const struct vm *vm,
                                       GError **error)
{
    struct config_subject subject = subject_of(vm);
    struct vm_settings settings = config_resolve(config, &subject, error);
    g_free((void *)subject.own);
    if (vm->facts.pluggable_bytes > 0)
        fit_to_device(&settings.policy, &vm->facts);
    return settings;
}

void vm_settings_each(const struct config *config, const struct vm *vm,
                      void (*visit)(void *context, const struct setting_value *setting),
                      void *context)
{
    struct config_subject subject = subject_of(vm);
    config_each(config, &subject, visit, context);
    g_free((void *)subject.own);
}
