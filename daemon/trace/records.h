/* Splits an input into CSV records with libcsv, one at a time. */
#pragma once

#include "trace/input.h"

#include <csv.h>

#define MOST_CELLS 10000

struct records {
    struct input *input;
    size_t line;       /* where the current record starts */
    size_t cell_count; /* without empty cells at its end */
    size_t width;      /* with them */
    bool unterminated; /* it is the last, and no line break follows */

    struct csv_parser parser;
    GString *text;  /* the cells, each ended by a NUL */
    GArray *starts; /* of size_t */
    size_t lines_read;
    bool complete;
};

void records_init(struct records *records, struct input *input, char separator);
void records_clear(struct records *records);
typedef struct records Records;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Records, records_clear)

/* Skips empty records. False at the end, and with `error` set on a fault. */
bool records_next(struct records *records, GError **error);

/* Without surrounding spaces; "" past the last cell. Valid until the next record. */
const char *records_cell(const struct records *records, size_t index);

/* The current record's cells, for g_strfreev(). */
char **records_copy(const struct records *records);
