/* A trace's rows in a nameless temporary file, so that memory does not grow with the trace. */
#pragma once

#include <glib.h>

struct trace_row {
    double time_s;
    double used_bytes; /* NAN if the row has no value */
    double maximum_bytes;
};

struct spool;

struct spool *spool_new(GError **error);
void spool_free(struct spool *spool);
typedef struct spool Spool;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Spool, spool_free)

/* Append every row, then seal; only then read. A failure to append shows when sealing. */
void spool_append(struct spool *spool, const struct trace_row *row);
bool spool_seal(struct spool *spool, GError **error);

/* Rows of equal time keep their order. */
bool spool_sort_by_time(struct spool *spool, GError **error);

struct spool_cursor {
    int fd;
    size_t next_row; /* to fetch from the file */
    size_t end_row;
    size_t taken;
    size_t held;
    struct trace_row rows[512];
};

void spool_start(const struct spool *spool, struct spool_cursor *ret_cursor);

/* Null at the end. Valid until the next call. */
const struct trace_row *spool_next(struct spool_cursor *cursor);
