/* What `aerostat doctor` looks for in a status. `settings` is null if the configuration is bad. */
#pragma once

#include "cli/operator/doctor/findings.h"
#include "config/config.h"

void check_host(json_t *findings, const json_t *status, const struct daemon_settings *settings);
void check_vms(json_t *findings, const json_t *vms, const struct daemon_settings *settings);
