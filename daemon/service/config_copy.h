/* A copy of the settings in force, in systemd's runtime directory. After a crash, --give-back must
 * find the same VMs and state, though the files may have been edited or broken since. */
#pragma once

#include "service/service.h"

/* Does nothing outside systemd. */
void config_copy_keep(struct service *service);

/* NULL if there is none. */
struct config *config_copy_load(void);
