/* Works out from a file's first rows how its table is laid out. */
#pragma once

#include "trace/records.h"

struct table_layout {
    char separator;
    size_t width;
    size_t header_line; /* 0 if there is no header */
    size_t units_line;  /* of a row such as "s,MiB,MiB" under the header; else 0 */
};

/* Consumes a spreadsheet's "sep=;" line, but for its line break. */
struct table_layout table_layout_find(struct input *input);

bool table_row_is_comment(const struct records *row);
