/* The cgroup v2 limits that VMs share. */
#pragma once

#include "control/observation.h"

#include <sys/types.h>

struct cgroups;

struct cgroups *cgroups_new(const char *root);
void cgroups_free(struct cgroups *cgroups);
void cgroups_add_process(struct cgroups *cgroups, pid_t pid);
void cgroups_remove_process(struct cgroups *cgroups, pid_t pid);

/* Fills the limits of `reading`, and narrows the rest to a container's limit. */
void cgroups_read(struct cgroups *cgroups, struct host_reading *reading);
uint64_t cgroups_limit_mask(struct cgroups *cgroups, pid_t pid);
