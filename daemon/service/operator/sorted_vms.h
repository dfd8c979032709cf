/* The VMs in order of name, for an answer that takes several turns of the loop. */
#pragma once

#include "service/managed_vm.h"

struct sorted_vms;

/* `vms`, of struct managed_vm, must outlive the result, and may change meanwhile. */
struct sorted_vms *sorted_vms_new(GPtrArray *vms);
void sorted_vms_free(struct sorted_vms *sorted);
size_t sorted_vms_length(const struct sorted_vms *sorted);

/* Null if that VM has vanished since. */
const struct managed_vm *sorted_vms_at(struct sorted_vms *sorted, size_t position);
