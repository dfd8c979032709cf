/* Which of a table's columns hold a trace, and in what units. */
#pragma once

#include "trace/trace.h"

struct size_column {
    size_t index;
    double unit_bytes; /* of its bare numbers; 0 if unknown */
};

/* Any but `time` and `amount` may be NO_COLUMN. */
struct csv_columns {
    size_t time;
    size_t clock; /* the time of day, where `time` has only the date */
    size_t vm;
    struct size_column amount;
    bool amount_is_available; /* rather than used */
    struct size_column maximum;
};

bool csv_columns_find(const struct table *table, const struct trace_options *options,
                      struct csv_columns *ret_columns, GError **error);
