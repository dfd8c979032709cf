/* The VMs in order of name, for an answer that takes several turns of the loop. */
#pragma once

#include "service/service.h"

struct lineup;

struct lineup *lineup_new(const struct service *service);
void lineup_free(struct lineup *lineup);
size_t lineup_length(const struct lineup *lineup);

/* NULL if that VM has vanished since. */
const struct managed_vm *lineup_vm(struct lineup *lineup, size_t position);
