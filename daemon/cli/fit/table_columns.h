/* A whole table in memory, column by column, each with the kind of value that most cells have. */
#pragma once

#include "trace/table.h"

enum column_kind {
    COLUMN_EMPTY,
    COLUMN_NUMBERS,
    COLUMN_DATES, /* as seconds after `origin_s` */
    COLUMN_TEXT,
    COLUMN_KIND_COUNT,
};

struct column {
    char *name; /* printable, with any unit that its cells had */
    enum column_kind kind;
    GArray *values;   /* of double; NAN where the cell is missing or is text */
    GPtrArray *texts; /* Null for a cell that is not text; may be shorter than `values` */
    double origin_s;
    char *unit;
    size_t counts[COLUMN_KIND_COUNT];
    GError *fault; /* about its first cell that is not a number or date like the others */
};

struct columns {
    struct column *at;
    size_t count;
    size_t row_count;
    size_t summary_rows; /* skipped */
    GArray *lines;       /* of size_t: where each row is in the file */
    GStringChunk *strings;
};

/* `columns` needs clearing even after a failure. */
bool columns_load(struct columns *columns, struct table *table, GError **error);
void columns_clear(struct columns *columns);

static inline double column_value(const struct column *column, size_t row)
{
    return g_array_index(column->values, double, row);
}

/* The cell as a class's name, for g_free(); null if it is missing. */
char *column_label(const struct column *column, size_t row);

/* Reads what a user typed for this column: a number, a size or a date, as its cells are. */
bool column_parse(const struct column *column, const char *text, enum date_order order,
                  double *ret_value);
