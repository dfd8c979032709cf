/* A copy of the settings in force, in systemd's runtime directory. Whoever gives memory back later
 * must find the same VMs and state, though the files may have been edited or broken since. */
#pragma once

#include "config/config.h"
#include "service/troubles.h"

/* Does nothing outside systemd. */
void config_copy_keep(const struct config *config, struct troubles *troubles);

/* Null if there is none. */
struct config *config_copy_load(void);
