/* Applies and undoes `tune_host`, and logs each change. Only the unit names the kernel's file, in
 * AEROSTAT_MAX_PTES_NONE, so a daemon that is started in any other way changes nothing. */
#pragma once

#include "config/config.h"
#include "service/journal.h"

/* At the start and after each reload. */
void host_tuning_follow(struct journal *journal, const struct config *config);
void host_tuning_undo(struct journal *journal);
