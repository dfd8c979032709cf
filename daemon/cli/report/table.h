/* The columns of a report's table of VMs, after the name. */
#pragma once

#include <jansson.h>

enum table_column {
    TABLE_CONFIGURED,
    TABLE_PEAK,
    TABLE_RECOMMENDED,
    TABLE_SAVED,
    TABLE_IMAGINED,
    TABLE_NOTES,
    TABLE_COLUMN_COUNT,
};

/* Null if this report has nothing for that column. */
const char *table_heading(const json_t *report, enum table_column column);

/* The caller frees it. */
char *table_cell(const json_t *vm, enum table_column column);
