/* Which of a table's columns hold a trace, and in what units. */
#pragma once

#include "trace/known_names.h"
#include "trace/trace.h"

/* Any but the time and the amount may be NO_COLUMN. */
struct csv_columns {
    size_t index[ROLE_COUNT];
    double unit_bytes[ROLE_COUNT]; /* of a size's bare numbers; 0 if unknown */
    size_t clock;                  /* the time of day, where the time column has only the date */
    bool amount_is_available;      /* rather than used */
    bool use_includes_cache;
};

/* From the options and from known names; anything else is an error that names the option to give.
 * The table stands at its first row, if it has one. */
bool csv_columns_find(const struct table *table, const struct trace_options *options,
                      struct csv_columns *ret_columns, GError **error);

bool csv_columns_include(const struct csv_columns *columns, size_t column);

/* For the report. The caller frees it. */
char *csv_columns_describe(const struct csv_columns *columns, const struct table *table,
                           const struct trace_options *options);
