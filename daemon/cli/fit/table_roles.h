/* Which columns are the target, the features and the weights. */
#pragma once

#include "cli/fit/table_columns.h"
#include "cli/fit/table_options.h"

struct roles {
    const struct column *target;
    bool target_has_classes;
    const struct column *weights; /* may be null */
    GPtrArray *features;          /* of struct column; if empty, the row's number stands in */
    GPtrArray *unused;            /* the same, for those left out unasked */
    const struct column *time;    /* may be null */
};

/* `roles` needs clearing even after a failure. */
bool roles_assign(struct roles *roles, const struct columns *columns, const struct table *table,
                  const struct fit_options *options, GError **error);
void roles_clear(struct roles *roles);
