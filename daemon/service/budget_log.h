/* Logs when a shortage begins and ends. */
#pragma once

#include "control/budget.h"

struct daemon;

/* As last logged. */
struct budget_log {
    bool is_short;
    bool do_needs_exceed;
};

void budget_log_update(struct budget_log *log, const struct daemon *daemon,
                       const struct budget_summary *budget);
