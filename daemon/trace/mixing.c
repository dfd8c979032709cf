#include "trace/mixing.h"

#include <string.h>

#define FEWEST_ROWS_JUDGED 4
#define ONE_VM_REMEDY "; if all rows are of one VM, add --vm-column " NO_VM_COLUMN

struct label {
    size_t column;
    char *last;
    size_t changes;
};

void mixing_check_init(struct mixing_check *check, const struct table *table,
                       const struct csv_columns *columns)
{
    *check =
        (struct mixing_check){table, .labels = g_array_new(FALSE, FALSE, sizeof(struct label))};
    for (size_t i = 0; i < table->column_count; i++) {
        if (csv_columns_include(columns, i))
            continue;
        check->has_unused_columns = true;
        const char *cell = records_cell(&table->row, i);
        if (!number_is_missing(cell) && !number_is_valid(cell) && !timestamp_is_valid(cell))
            g_array_append_vals(check->labels, &(struct label){.column = i}, 1);
    }
}

void mixing_check_clear(struct mixing_check *check)
{
    for (guint i = 0; i < check->labels->len; i++)
        g_free(g_array_index(check->labels, struct label, i).last);
    g_array_unref(check->labels);
}

static bool fail_on(const struct mixing_check *check, const struct label *label, GError **error)
{
    return input_fail(error,
                      "seems to mix several VMs or metrics, told apart by column \"%.60s\"; pick "
                      "one, as in --vm-column %zu --vm \"%.60s\"" ONE_VM_REMEDY,
                      check->table->names[label->column], label->column + 1, label->last);
}

/* A new label at a time that the trace already covers starts another VM's rows. */
bool mixing_check_row(struct mixing_check *check, const struct trace *trace, double time_s,
                      GError **error)
{
    bool is_covered = time_s >= trace->earliest_s && time_s <= trace->latest_s;
    for (guint i = 0; i < check->labels->len; i++) {
        struct label *label = &g_array_index(check->labels, struct label, i);
        const char *cell = records_cell(&check->table->row, label->column);
        if (!*cell || g_strcmp0(cell, label->last) == 0)
            continue;
        if (label->last && is_covered)
            return fail_on(check, label, error);
        label->changes += label->last != nullptr;
        g_free(label->last);
        label->last = g_strdup(cell);
    }
    return true;
}

/* VMs that are sampled in turn change the label at most rows. */
bool mixing_check_end(const struct mixing_check *check, const struct trace *trace, GError **error)
{
    for (guint i = 0; i < check->labels->len && trace->row_count >= FEWEST_ROWS_JUDGED; i++) {
        const struct label *label = &g_array_index(check->labels, struct label, i);
        if (2 * label->changes > trace->row_count)
            return fail_on(check, label, error);
    }
    return true;
}

/* VMs that are told apart by a number show only in the times, of which two VMs repeat half. */
bool mixing_check_times(const struct trace *trace, GError **error)
{
    if (trace->row_count < FEWEST_ROWS_JUDGED ||
        3 * trace->oddities[ODDITY_DUPLICATE].count < trace->row_count)
        return true;
    return input_fail(error, "repeats many of its times, so it seems to mix several VMs; pick one "
                             "with --vm-column and --vm" ONE_VM_REMEDY);
}
