/* The VMs in order of name, for an answer that takes several turns of the loop. */
#pragma once

#include "service/service.h"

struct roster;

struct roster *roster_new(const struct service *service);
void roster_free(struct roster *roster);
size_t roster_length(const struct roster *roster);

/* NULL if that VM has vanished since. */
const struct managed_vm *roster_vm(struct roster *roster, size_t position);
