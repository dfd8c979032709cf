/* The document behind `aerostat report`. docs/history.md lists its fields. */
#pragma once

#include "history/store.h"

#include <jansson.h>

#define LONGEST_REPORT_S (INT64_C(400) * 86400)

struct report_query {
    int64_t wall_s;
    int64_t since_s; /* from 1 to LONGEST_REPORT_S */
    bool with_charts;
};

/* One line of JSON in ASCII. A null store is an empty one. */
GString *compose_report(struct store *store, const struct report_query *query, GError **error);

/* Whole MiB in bytes; null for NAN. */
json_t *json_bytes(double mib);

/* Appends the document, and frees it. `flags` are added to the usual ones. */
void append_json(GString *out, json_t *document, size_t flags);
