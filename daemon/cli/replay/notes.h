/* Says what was odd about a trace, and what replay did about it. */
#pragma once

#include "trace/trace.h"

/* Of sentences; the caller unrefs it. */
GPtrArray *notes_on(const struct trace *trace);
