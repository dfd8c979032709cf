#include "trace/spool.h"

#include "trace/input.h"

#include <errno.h>
#include <unistd.h>

#define ROWS_SORTED_IN_MEMORY 16384

struct spool {
    FILE *file;
    size_t row_count;
};

struct spool *spool_new(GError **error)
{
    g_autofree char *path = nullptr;
    int fd = g_file_open_tmp("aerostat-XXXXXX", &path, error);
    if (fd < 0)
        return nullptr;
    unlink(path);
    FILE *file = fdopen(fd, "w");
    if (!file) {
        input_fail(error, "cannot open a temporary file: %s", g_strerror(errno));
        close(fd);
        return nullptr;
    }
    struct spool *spool = g_new0(struct spool, 1);
    spool->file = file;
    return spool;
}

void spool_free(struct spool *spool)
{
    fclose(spool->file);
    g_free(spool);
}

void spool_append(struct spool *spool, const struct trace_row *row)
{
    spool->row_count += fwrite(row, sizeof *row, 1, spool->file);
}

bool spool_seal(struct spool *spool, GError **error)
{
    if (fflush(spool->file) == 0 && !ferror(spool->file))
        return true;
    return input_fail(error, "cannot keep its rows in %s (TMPDIR): %s", g_get_tmp_dir(),
                      g_strerror(errno));
}

static void start_range(const struct spool *spool, size_t first_row, size_t count,
                        struct spool_cursor *ret_cursor)
{
    ret_cursor->fd = fileno(spool->file);
    ret_cursor->next_row = MIN(first_row, spool->row_count);
    ret_cursor->end_row = MIN(first_row + count, spool->row_count);
    ret_cursor->taken = ret_cursor->held = 0;
}

void spool_start(const struct spool *spool, struct spool_cursor *ret_cursor)
{
    start_range(spool, 0, spool->row_count, ret_cursor);
}

const struct trace_row *spool_next(struct spool_cursor *cursor)
{
    if (cursor->taken == cursor->held) {
        size_t count = MIN(cursor->end_row - cursor->next_row, G_N_ELEMENTS(cursor->rows));
        if (count == 0)
            return nullptr;
        size_t bytes = count * sizeof *cursor->rows;
        off_t offset = (off_t)(cursor->next_row * sizeof *cursor->rows);
        if (pread(cursor->fd, cursor->rows, bytes, offset) != (ssize_t)bytes)
            g_error("cannot read back a temporary file: %s", g_strerror(errno));
        cursor->next_row += count;
        cursor->held = count;
        cursor->taken = 0;
    }
    return &cursor->rows[cursor->taken++];
}

static int compare_times(const void *a, const void *b)
{
    const struct trace_row *left = a;
    const struct trace_row *right = b;
    return (left->time_s > right->time_s) - (left->time_s < right->time_s);
}

static void sort_run(const struct spool *from, size_t first_row, size_t count, struct spool *into)
{
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(struct trace_row));
    struct spool_cursor cursor;
    start_range(from, first_row, count, &cursor);
    for (const struct trace_row *row; (row = spool_next(&cursor));)
        g_array_append_vals(rows, row, 1);
    g_array_sort(rows, compare_times);
    for (guint i = 0; i < rows->len; i++)
        spool_append(into, &g_array_index(rows, struct trace_row, i));
}

static void merge_halves(const struct spool *from, size_t first_row, size_t count,
                         struct spool *into)
{
    struct spool_cursor halves[2];
    start_range(from, first_row, count / 2, &halves[0]);
    start_range(from, first_row + count / 2, count / 2, &halves[1]);
    const struct trace_row *heads[2] = {spool_next(&halves[0]), spool_next(&halves[1])};
    while (heads[0] || heads[1]) {
        size_t half = !heads[0] || (heads[1] && heads[1]->time_s < heads[0]->time_s);
        spool_append(into, heads[half]);
        heads[half] = spool_next(&halves[half]);
    }
}

/* A merge sort from file to file: each pass doubles the length of the sorted runs. */
bool spool_sort_by_time(struct spool *spool, GError **error)
{
    for (size_t run = ROWS_SORTED_IN_MEMORY;; run *= 2) {
        g_autoptr(Spool) next = spool_new(error);
        if (!next)
            return false;
        for (size_t first = 0; first < spool->row_count; first += run)
            (run == ROWS_SORTED_IN_MEMORY ? sort_run : merge_halves)(spool, first, run, next);
        if (!spool_seal(next, error))
            return false;
        FILE *spent = spool->file;
        spool->file = next->file;
        next->file = spent;
        if (run >= spool->row_count)
            return true;
    }
}
