#include "history/history.h"

#include "history/answer.h"

#define BATCH_S 60         /* divides every tier's span; a crash loses at most this much */
#define LONGEST_TICK_S 120 /* after a longer gap, nothing is known of the time between */
#define CLOSING_PATIENCE_S 3
#define MOST_WAITING_WRITES 4
#define MOST_WAITING_JOBS 32
#define MOST_OPEN_REPORTS 4 /* each may hold megabytes until its reader has taken them */
#define TOO_BUSY "too many questions are waiting for the history; try again"

struct entry {
    char *name;
    struct vm_reading reading;
    uint64_t tick;        /* of that reading */
    struct period period; /* since the last write */
};

struct history {
    struct desk desk;
    int64_t limit_bytes;
    unsigned waiting_writes;

    uint64_t tick;
    double now_s;
    double elapsed_s;
    int64_t wall_s;
    struct host_figures host;
    struct period tick_sum;

    GHashTable *entries; /* by key */
    struct period host_period;
};

struct write {
    struct job job;
    struct history *history; /* for `finish` alone */
    char *path;
    int64_t limit_bytes;
    int64_t wall_s;
    GArray *rows;
    GError *error;
};

/* The file is opened anew each time, so it may be deleted or replaced at any moment. */
static bool write_rows(const struct write *write, GError **error)
{
    g_autoptr(history_store) store = store_open_to_write(write->path, error);
    return store && store_prune(store, write->wall_s, write->limit_bytes, error) &&
           store_add(store, (const void *)write->rows->data, write->rows->len, write->wall_s,
                     error);
}

static void run_write(struct job *job)
{
    struct write *write = (struct write *)job;
    g_autofree char *folder = g_path_get_dirname(write->path);
    g_mkdir_with_parents(folder, 0700);
    if (!write_rows(write, &write->error) && write->error->code == STORE_DAMAGED &&
        store_salvage(write->path, write->wall_s, &write->error))
        write_rows(write, nullptr);
}

static void finish_write(struct job *job)
{
    struct write *write = (struct write *)job;
    write->history->waiting_writes--;
    const struct desk *desk = &write->history->desk;
    /* Once the history is off, no later write would clear the trouble. */
    desk->troubled(desk->context, write->error && desk->path ? write->error->message : nullptr);
}

static void free_write(struct job *job)
{
    struct write *write = (struct write *)job;
    g_free(write->path);
    g_array_unref(write->rows);
    g_clear_error(&write->error);
    g_free(write);
}

static void clear_row(void *row)
{
    stored_vm_clear(&((struct batch_row *)row)->vm);
}

/* Starts every period afresh, and forgets the VMs that are gone. */
static GArray *take_rows(struct history *history)
{
    GArray *rows = g_array_sized_new(FALSE, FALSE, sizeof(struct batch_row),
                                     g_hash_table_size(history->entries) + 1);
    g_array_set_clear_func(rows, clear_row);
    struct batch_row row = {.period = history->host_period};
    g_array_append_val(rows, row);
    history->host_period = blank_period();

    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, history->entries);
    for (void *key, *value; g_hash_table_iter_next(&iterator, &key, &value);) {
        struct entry *entry = value;
        if (entry->period.values[COLUMN_COVERED_S] > 0) {
            row = (struct batch_row){{g_strdup(key), g_strdup(entry->name),
                                      to_mib(entry->reading.configured_bytes),
                                      to_mib(entry->reading.ceiling_bytes)},
                                     entry->period};
            g_array_append_val(rows, row);
        }
        entry->period = blank_period();
        if (entry->tick != history->tick)
            g_hash_table_iter_remove(&iterator);
    }
    return rows;
}

static void write_batch(struct history *history)
{
    if (!(history->host_period.values[COLUMN_COVERED_S] > 0))
        return;
    g_autoptr(GArray) rows = take_rows(history);
    if (!history->desk.path || history->wall_s < 0)
        return;
    if (history->waiting_writes >= MOST_WAITING_WRITES) {
        history->desk.troubled(history->desk.context, "the disk does not answer");
        return;
    }
    struct write *write = g_new(struct write, 1);
    *write = (struct write){.job = {run_write, finish_write, free_write},
                            .history = history,
                            .path = g_strdup(history->desk.path),
                            .limit_bytes = history->limit_bytes,
                            .wall_s = history->wall_s,
                            .rows = g_steal_pointer(&rows)};
    history->waiting_writes++;
    workers_submit(history->desk.workers, &write->job);
}

static void free_entry(void *entry)
{
    g_free(((struct entry *)entry)->name);
    g_free(entry);
}

struct history *history_new(struct event_base *loop, history_trouble *troubled, void *context)
{
    struct history *history = g_new0(struct history, 1);
    history->desk.workers = workers_open(loop, 1);
    history->desk.troubled = troubled;
    history->desk.context = context;
    history->desk.open_reports = g_atomic_rc_box_new0(int);
    history->entries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_entry);
    history->host_period = blank_period();
    return history;
}

void history_free(struct history *history)
{
    if (!history)
        return;
    write_batch(history);
    workers_drain(history->desk.workers, CLOSING_PATIENCE_S);
    workers_close(history->desk.workers);
    g_hash_table_unref(history->entries);
    g_atomic_rc_box_release(history->desk.open_reports);
    g_free(history->desk.path);
    g_free(history);
}

void history_configure(struct history *history, const char *folder, int64_t limit_bytes)
{
    if (limit_bytes == 0)
        history->desk.troubled(history->desk.context, nullptr);
    g_free(history->desk.path);
    history->desk.path =
        limit_bytes > 0 ? g_build_filename(folder, HISTORY_FILE, nullptr) : nullptr;
    history->limit_bytes = limit_bytes;
}

void history_begin_tick(struct history *history, const struct host_figures *host, double now_s,
                        int64_t wall_s)
{
    if (wall_s / BATCH_S != history->wall_s / BATCH_S)
        write_batch(history);
    double elapsed_s = now_s - history->now_s;
    history->elapsed_s = history->tick > 0 && elapsed_s <= LONGEST_TICK_S ? elapsed_s : 0;
    history->tick++;
    history->now_s = now_s;
    history->wall_s = wall_s;
    history->host = *host;
    history->tick_sum = blank_period();
}

void history_add_vm(struct history *history, const char *key, const char *name,
                    const struct vm_reading *reading)
{
    struct entry *entry = g_hash_table_lookup(history->entries, key);
    if (!entry) {
        entry = g_new(struct entry, 1);
        *entry = (struct entry){.reading = *reading, .period = blank_period()};
        g_hash_table_insert(history->entries, g_strdup(key), entry);
    }
    if (g_strcmp0(entry->name, name) != 0) {
        g_free(entry->name);
        entry->name = g_strdup(name);
    }
    struct period period =
        vm_period(reading, &entry->reading.harm, history->host.dry_run, history->elapsed_s);
    period_merge(&entry->period, &period);
    period_add_vm(&history->tick_sum, &period);
    entry->reading = *reading;
    entry->tick = history->tick;
}

void history_end_tick(struct history *history)
{
    struct period period = host_period(&history->tick_sum, &history->host, history->elapsed_s);
    period_merge(&history->host_period, &period);
}

struct answer *history_report(struct history *history, int64_t since_s, bool with_charts)
{
    if (!history->desk.path)
        return answer_refusal("no history is kept, because history_limit is off");
    if (since_s < 1 || since_s > LONGEST_REPORT_S)
        return answer_refusal("a report covers from 1 s to 400 days");
    if (g_atomic_int_get(history->desk.open_reports) >= MOST_OPEN_REPORTS)
        return answer_refusal("too many reports are being read at once; try again");
    if (workers_backlog(history->desk.workers) >= MOST_WAITING_JOBS)
        return answer_refusal(TOO_BUSY);

    /* So that it reaches up to now. However often people ask, that is one write a second. */
    if (history->waiting_writes == 0 && history->host_period.values[COLUMN_COVERED_S] >= 1)
        write_batch(history);
    struct report_query query = {MAX(history->wall_s, 0), since_s, with_charts};
    return answer_report(&history->desk, &query);
}

static void clear_running_vm(void *vm)
{
    g_free(((struct running_vm *)vm)->key);
}

struct answer *history_fits(struct history *history, int64_t size_bytes)
{
    if (size_bytes < MIB || size_bytes > LARGEST_SIZE_BYTES)
        return answer_refusal("a VM's size is from 1M to 64T");
    if (workers_backlog(history->desk.workers) >= MOST_WAITING_JOBS)
        return answer_refusal(TOO_BUSY);

    GArray *vms = g_array_new(FALSE, FALSE, sizeof(struct running_vm));
    g_array_set_clear_func(vms, clear_running_vm);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, history->entries);
    for (void *key, *value; g_hash_table_iter_next(&iterator, &key, &value);) {
        const struct entry *entry = value;
        if (entry->tick == history->tick)
            g_array_append_vals(vms, &(struct running_vm){g_strdup(key), entry->reading}, 1);
    }
    struct fits_query query = {
        .wall_s = MAX(history->wall_s, 0), .size_bytes = size_bytes, .host = history->host};
    return answer_fits(&history->desk, &query, vms);
}
