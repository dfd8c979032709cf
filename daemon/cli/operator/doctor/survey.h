/* The status without a daemon. `aerostatd --survey` makes it, so that we need not link libvirt. */
#pragma once

#include "cli/operator/options.h"

#include <jansson.h>

json_t *run_survey(const struct options *options, GError **error);
