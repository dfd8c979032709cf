/* Notices several VMs in one table, where no column is known to name them. */
#pragma once

#include "trace/csv_columns.h"

struct mixing_check {
    const struct table *table;
    GArray *labels; /* the unused columns that hold words */
    bool has_unused_columns;
};

/* The table stands at its first row. */
void mixing_check_init(struct mixing_check *check, const struct table *table,
                       const struct csv_columns *columns);
void mixing_check_clear(struct mixing_check *check);

/* Call it before the table's row is added to `trace`. */
bool mixing_check_row(struct mixing_check *check, const struct trace *trace, double time_s,
                      GError **error);

/* Call it once the rows are all added. */
bool mixing_check_end(const struct mixing_check *check, const struct trace *trace, GError **error);

/* For a table with unused columns, once the trace's duplicate times are counted. */
bool mixing_check_times(const struct trace *trace, GError **error);
