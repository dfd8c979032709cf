/* A table with named columns, as spreadsheets, dashboards and scripts save it. */
#pragma once

#include "trace/number.h"
#include "trace/records.h"
#include "trace/timestamp.h"

#include <stdint.h>

#define NO_COLUMN SIZE_MAX

/* Settles what a file may leave open. Zero: learn it from the file. */
struct table_style {
    char decimal_mark;
    enum date_order date_order;
    enum time_unit time_unit;
};

struct table {
    struct records row;
    char **names; /* without a header: "column 1" and so on */
    size_t column_count;
    bool has_header;
    size_t summary_rows; /* skipped */
    bool assumed_time_unit;

    struct table_style style;
    char separator;
    bool summary_words_are_data;
    bool sought_decimal_mark; /* Each look ahead is made once. */
    bool sought_date_order;
    double day_s;       /* to add to a bare time of day */
    double last_time_s; /* the last such time */
};

/* Finds the separator and the header, and skips what stands above that. */
struct table *table_open(struct input *input, const struct table_style *style, GError **error);
void table_free(struct table *table);
typedef struct table Table;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Table, table_free)

/* Skips comments, repeats of the header and closing totals. False at the end, and with `error` set
 * on a fault. */
bool table_next(struct table *table, GError **error);

/* By its name, in any letter case, or by its place from 1. */
size_t table_find_column(const struct table *table, const char *name, GError **error);

/* For messages: the first names, quoted. The caller frees it. */
char *table_list_columns(const struct table *table);

/* From the current row. A missing value is NAN. */
bool table_number(struct table *table, size_t column, struct number *ret_number, GError **error);

/* From the current row. `clock_column` holds the time of day if that stands apart from the date. */
bool table_time(struct table *table, size_t column, size_t clock_column, double *ret_time_s,
                GError **error);

/* As input_fail(), naming the cell: `line 7: "abc" in column "used" COMPLAINT`. */
bool table_fail(const struct table *table, size_t column, const char *complaint, GError **error);

/* The same for a row of too many or too few cells. */
bool table_fail_width(const struct table *table, GError **error);
