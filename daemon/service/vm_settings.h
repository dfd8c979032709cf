/* The configuration as it applies to one of a hypervisor's VMs. */
#pragma once

#include "config/config.h"
#include "hypervisor/hypervisor.h"

/* As config_resolve() and config_each(). */
struct vm_settings vm_settings_resolve(const struct config *config, const struct vm *vm,
                                       GError **error);
void vm_settings_each(const struct config *config, const struct vm *vm,
                      void (*visit)(void *context, const struct setting_value *setting),
                      void *context);
