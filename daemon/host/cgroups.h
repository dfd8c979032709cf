/* The cgroup v2 limits that VMs share. */
#pragma once

#include "control/observation.h"

#include <sys/types.h>

struct cgroups;

struct cgroups *cgroups_new(const char *root);
void cgroups_free(struct cgroups *cgroups);
void cgroups_add_process(struct cgroups *cgroups, pid_t pid);
void cgroups_remove_process(struct cgroups *cgroups, pid_t pid);

/* Narrows `reading` to the tightest limit. */
void cgroups_limit(struct cgroups *cgroups, struct host_reading *reading);
