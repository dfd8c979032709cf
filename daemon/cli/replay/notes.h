/* Says what was odd about a trace, and what replay did about it. */
#pragma once

#include "cli/replay/result.h"

/* Of sentences; the caller unrefs it. */
GPtrArray *notes_on(const struct result *result);
