#include "history/store.h"

#include "history/forecast.h"
#include "text/text.h"

#include <errno.h>
#include <math.h>
#include <sqlite3.h>
#include <stdio.h>
#include <unistd.h>

#define APPLICATION_ID 0x4165726f /* "Aero" */
#define LOCK_PATIENCE_MS 5000
#define FULL_SHARE 0.9 /* of the limit; the rest is for the next write and its journal */
#define LARGEST_VALUE 1e24

const struct tier_kind tier_kinds[TIER_COUNT] = {
    [TIER_FINE] = {300, 2 * DAY_S / 300},
    [TIER_HOURS] = {HOUR_S, 35 * DAY_HOURS},
    [TIER_DAYS] = {DAY_S, 400},
};

/* Step i turns version i into version i + 1. A released step never changes. Periods are ordered by
 * time, so that writing and pruning touch few pages. */
static const char *const migrations[] = {
    "CREATE TABLE vm (id INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT NOT NULL UNIQUE,"
    " name TEXT NOT NULL, configured_mib NUMERIC, ceiling_mib NUMERIC, seen_s INTEGER NOT NULL);"
    "CREATE TABLE period (span_s INTEGER NOT NULL, start_s INTEGER NOT NULL, vm INTEGER NOT NULL,"
    " covered_s NUMERIC, need_peak_mib NUMERIC, need_mib_s NUMERIC, need_s NUMERIC,"
    " hot_cache_peak_mib NUMERIC, working_peak_mib NUMERIC, cached_peak_mib NUMERIC,"
    " resident_peak_mib NUMERIC,"
    " size_least_mib NUMERIC, size_peak_mib NUMERIC, available_least_mib NUMERIC,"
    " saved_mib_s NUMERIC, saved_s NUMERIC, dry_run_s NUMERIC, trial_low_mib_s NUMERIC,"
    " trial_high_mib_s NUMERIC, trial_s NUMERIC, squeezed_s NUMERIC, distresses NUMERIC,"
    " reread_mib NUMERIC, PRIMARY KEY (span_s, start_s, vm)) WITHOUT ROWID;"
    "CREATE INDEX host_period ON period (span_s, start_s) WHERE vm = 0;",
};

/* After the first failure every call does nothing, so a run of them needs only one check. */
struct store {
    sqlite3 *db;
    char *path;
    GError *failure;
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)

void stored_vm_clear(struct stored_vm *vm)
{
    g_clear_pointer(&vm->key, g_free);
    g_clear_pointer(&vm->name, g_free);
}

static void fail(struct store *store, enum store_error code, const char *cause)
{
    g_autofree char *message = g_strdup_printf("%s: %s", store->path, cause);
    g_autofree char *shown = printable_text(message);
    if (!store->failure)
        store->failure = g_error_new_literal(STORE_ERROR, (int)code, shown);
}

static void check(struct store *store, int status)
{
    if (status == SQLITE_OK || status == SQLITE_ROW || status == SQLITE_DONE)
        return;
    int cause = sqlite3_system_errno(store->db);
    if (status == SQLITE_CORRUPT || status == SQLITE_NOTADB)
        fail(store, STORE_DAMAGED, sqlite3_errmsg(store->db));
    else if ((status == SQLITE_CANTOPEN || status == SQLITE_IOERR) && cause)
        fail(store, cause == ENOENT ? STORE_MISSING : STORE_FAILED, g_strerror(cause));
    else
        fail(store, STORE_FAILED, sqlite3_errmsg(store->db));
}

/* Reports the failure, if any, and undoes the transaction that it broke off. */
static bool conclude(struct store *store, GError **error)
{
    if (!store->failure)
        return true;
    sqlite3_exec(store->db, "ROLLBACK", nullptr, nullptr, nullptr);
    g_propagate_error(error, g_steal_pointer(&store->failure));
    return false;
}

static sqlite3_stmt *prepare(struct store *store, const char *sql)
{
    sqlite3_stmt *statement = nullptr;
    if (!store->failure)
        check(store, sqlite3_prepare_v2(store->db, sql, -1, &statement, nullptr));
    return statement;
}

/* Whether there is a row. */
static bool step(struct store *store, sqlite3_stmt *statement)
{
    if (store->failure)
        return false;
    int status = sqlite3_step(statement);
    check(store, status);
    return status == SQLITE_ROW;
}

static int keep_first_number(void *number, int count, char **texts, char **)
{
    if (count > 0 && texts[0])
        *(int64_t *)number = g_ascii_strtoll(texts[0], nullptr, 10);
    return 0;
}

/* The format is sqlite3_mprintf()'s. Returns the number that the SQL selects, or 0. */
static int64_t run(struct store *store, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *sql = sqlite3_vmprintf(format, arguments);
    va_end(arguments);
    int64_t number = 0;
    if (!store->failure)
        check(store, sql ? sqlite3_exec(store->db, sql, keep_first_number, &number, nullptr)
                         : SQLITE_NOMEM);
    sqlite3_free(sql);
    return number;
}

/* 0 for an empty file. */
static size_t read_version(struct store *store)
{
    int64_t version = run(store, "PRAGMA user_version");
    bool is_empty = version == 0 && run(store, "SELECT count(*) FROM sqlite_schema") == 0;
    if (!is_empty && (run(store, "PRAGMA application_id") != APPLICATION_ID || version <= 0))
        fail(store, STORE_FAILED, "this database is not aerostat's history");
    if (version > (int64_t)G_N_ELEMENTS(migrations))
        fail(store, STORE_FAILED, "a newer aerostat wrote this; upgrade, or move it away");
    return store->failure ? 0 : (size_t)version;
}

static struct store *open_file(const char *path, int flags)
{
    struct store *store = g_new0(struct store, 1);
    store->path = g_strdup(path);
    /* SQLite would take some relative names for a URI, or for a database in memory. */
    g_autofree char *absolute = g_canonicalize_filename(path, nullptr);
    check(store, sqlite3_open_v2(absolute, &store->db, flags | SQLITE_OPEN_NOMUTEX, nullptr));
    sqlite3_busy_timeout(store->db, LOCK_PATIENCE_MS);
    run(store,
        "PRAGMA cache_size = -512; PRAGMA trusted_schema = OFF; PRAGMA cell_size_check = ON");
    run(store, "PRAGMA temp_store = MEMORY"); /* The service's sandbox has no writable /tmp. */
    return store;
}

static struct store *opened(struct store *store, GError **error)
{
    if (conclude(store, error))
        return store;
    store_close(store);
    return nullptr;
}

struct store *store_open_to_write(const char *path, GError **error)
{
    struct store *store = open_file(path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);
    size_t version = read_version(store);
    if (version == 0)
        run(store, "PRAGMA auto_vacuum = INCREMENTAL");
    for (; version < G_N_ELEMENTS(migrations); version++)
        run(store, "BEGIN; %s PRAGMA application_id = %d; PRAGMA user_version = %d; COMMIT",
            migrations[version], APPLICATION_ID, (int)version + 1);
    return opened(store, error);
}

struct store *store_open_to_read(const char *path, GError **error)
{
    /* Writable where permitted, so that SQLite can undo a write that was cut short. The transaction
     * makes all scans see the same periods. */
    struct store *store = open_file(path, SQLITE_OPEN_READWRITE);
    run(store, "PRAGMA query_only = ON; BEGIN");
    if (read_version(store) == 0)
        fail(store, STORE_MISSING, "nothing is recorded in it");
    return opened(store, error);
}

void store_close(struct store *store)
{
    if (!store)
        return;
    sqlite3_close(store->db);
    g_clear_error(&store->failure);
    g_free(store->path);
    g_free(store);
}

static sqlite3_stmt *prepare_merge(struct store *store)
{
    static const char *const merges[] = {
        [MERGE_SUM] = "(", [MERGE_MAX] = "max(", [MERGE_MIN] = "min("};
    g_autoptr(GString) sql = g_string_new("INSERT INTO period (span_s, start_s, vm");
    g_autoptr(GString) values = g_string_new(") VALUES (?, ?, ?");
    g_autoptr(GString) updates = g_string_new(") ON CONFLICT DO UPDATE SET ");
    for (enum column column = 0; column < COLUMN_COUNT; column++) {
        const char *name = column_kinds[column].name;
        enum merge merge = column_kinds[column].merge;
        g_string_append_printf(sql, ", %s", name);
        g_string_append(values, ", ?");
        g_string_append_printf(updates, "%s%s = coalesce(%s%s %c excluded.%s), %s, excluded.%s)",
                               column ? ", " : "", name, merges[merge], name,
                               merge == MERGE_SUM ? '+' : ',', name, name, name);
    }
    return prepare(store, g_string_append(g_string_append(sql, values->str), updates->str)->str);
}

/* Returns the VM's id. An upsert would use up an id each time. */
static int64_t note_vm(struct store *store, sqlite3_stmt *update, const struct stored_vm *vm,
                       int64_t wall_s)
{
    sqlite3_reset(update);
    sqlite3_bind_text(update, 1, vm->name, -1, SQLITE_STATIC);
    sqlite3_bind_double(update, 2, vm->configured_mib);
    sqlite3_bind_double(update, 3, vm->ceiling_mib);
    sqlite3_bind_int64(update, 4, wall_s);
    sqlite3_bind_text(update, 5, vm->key, -1, SQLITE_STATIC);
    if (!step(store, update)) {
        run(store, "INSERT INTO vm (key, name, seen_s) VALUES (%Q, '', 0)", vm->key);
        sqlite3_reset(update);
        step(store, update);
    }
    int64_t id = sqlite3_column_int64(update, 0);
    step(store, update);
    return id;
}

static void add_rows(struct store *store, const struct batch_row *rows, size_t count,
                     int64_t wall_s)
{
    g_autoptr(sqlite3_stmt) merge = prepare_merge(store);
    g_autoptr(sqlite3_stmt) update =
        prepare(store, "UPDATE vm SET name = ?, configured_mib = ?, ceiling_mib = ?,"
                       " seen_s = max(seen_s, ?) WHERE key = ? RETURNING id");
    for (size_t i = 0; i < count && !store->failure; i++) {
        const struct stored_vm *vm = &rows[i].vm;
        sqlite3_bind_int64(merge, 3, vm->key ? note_vm(store, update, vm, wall_s) : HOST_ID);
        for (int column = 0; column < COLUMN_COUNT; column++) /* NAN is bound as null. */
            sqlite3_bind_double(merge, 4 + column, rows[i].period.values[column]);
        for (enum tier tier = 0; tier < TIER_COUNT; tier++) {
            int span_s = tier_kinds[tier].span_s;
            sqlite3_bind_int(merge, 1, span_s);
            sqlite3_bind_int64(merge, 2, wall_s - wall_s % span_s);
            step(store, merge);
            sqlite3_reset(merge);
        }
    }
}

bool store_add(struct store *store, const struct batch_row *rows, size_t count, int64_t wall_s,
               GError **error)
{
    run(store, "BEGIN IMMEDIATE");
    add_rows(store, rows, count, wall_s);
    run(store, "COMMIT");
    return conclude(store, error);
}

/* Age is counted in recorded periods, and only in those before now. So a clock that is wrong by
 * years, either way, drops nothing early. Returns whether it dropped any. */
static bool keep_newest(struct store *store, enum tier tier, int64_t periods, int64_t wall_s)
{
    int span_s = tier_kinds[tier].span_s;
    run(store,
        "DELETE FROM period WHERE span_s = %d AND start_s <= (SELECT start_s FROM period"
        " INDEXED BY host_period WHERE vm = 0 AND span_s = %d AND start_s <= %lld"
        " ORDER BY start_s DESC LIMIT 1 OFFSET %lld)",
        span_s, span_s, (long long)wall_s, (long long)periods);
    return !store->failure && sqlite3_changes(store->db) > 0;
}

/* Drops an eighth of the finest tier that has more than its current period. */
static bool make_room(struct store *store, int64_t wall_s)
{
    for (enum tier tier = 0; tier < TIER_COUNT; tier++) {
        int64_t periods = run(store,
                              "SELECT count(*) FROM period INDEXED BY host_period"
                              " WHERE vm = 0 AND span_s = %d AND start_s <= %lld",
                              tier_kinds[tier].span_s, (long long)wall_s);
        if (periods > 1)
            return keep_newest(store, tier, periods * 7 / 8, wall_s);
        run(store, "DELETE FROM period WHERE span_s = %d AND start_s > %lld",
            tier_kinds[tier].span_s, (long long)wall_s);
        if (!store->failure && sqlite3_changes(store->db) > 0)
            return true;
    }
    return false;
}

static int64_t used_bytes(struct store *store)
{
    return (run(store, "PRAGMA page_count") - run(store, "PRAGMA freelist_count")) *
           run(store, "PRAGMA page_size");
}

bool store_prune(struct store *store, int64_t wall_s, int64_t limit_bytes, GError **error)
{
    for (enum tier tier = 0; tier < TIER_COUNT; tier++)
        keep_newest(store, tier, tier_kinds[tier].kept_periods, wall_s);
    bool is_full;
    while ((is_full = (double)used_bytes(store) > FULL_SHARE * (double)limit_bytes) &&
           make_room(store, wall_s))
        continue;
    run(store,
        "DELETE FROM vm WHERE seen_s < (SELECT min(start_s) FROM period WHERE span_s = %d);"
        "PRAGMA incremental_vacuum",
        DAY_S);
    if (is_full)
        fail(store, STORE_FAILED, "history_limit is too small for this many VMs");
    return conclude(store, error);
}

/* A statement that meets a damaged page copies nothing, so each takes one period. */
static void copy_readable(struct store *store, int64_t wall_s)
{
    run(store, "INSERT INTO vm SELECT * FROM damaged.vm");
    if (store->failure)
        return;
    for (enum tier tier = 0; tier < TIER_COUNT; tier++) {
        int span_s = tier_kinds[tier].span_s;
        for (int age = tier_kinds[tier].kept_periods; age >= 0; age--) {
            run(store,
                "INSERT INTO period SELECT * FROM damaged.period WHERE span_s = %d AND start_s = "
                "%lld",
                span_s, (long long)(wall_s / span_s - age) * span_s);
            g_clear_error(&store->failure);
        }
    }
}

bool store_salvage(const char *path, int64_t wall_s, GError **damage)
{
    g_autofree char *absolute = g_canonicalize_filename(path, nullptr);
    g_autofree char *aside = g_strconcat(absolute, ".damaged", nullptr);
    g_autofree char *journal = g_strconcat(absolute, "-journal", nullptr);
    if (rename(path, aside) != 0)
        return false;
    unlink(journal);
    g_prefix_error(damage, "moved to " HISTORY_FILE ".damaged, keeping what could be read: ");
    g_autoptr(history_store) store = store_open_to_write(path, nullptr);
    if (!store)
        return false;
    /* With a writable schema, SQLite also reads a file that was cut short. */
    run(store, "PRAGMA synchronous = OFF; PRAGMA writable_schema = ON; ATTACH %Q AS damaged",
        aside);
    copy_readable(store, wall_s);
    return true;
}

/* A file from elsewhere may hold anything. */
static double read_value(sqlite3_stmt *statement, int index)
{
    sqlite3_value *value = sqlite3_column_value(statement, index);
    int type = sqlite3_value_type(value);
    double number =
        type == SQLITE_INTEGER || type == SQLITE_FLOAT ? sqlite3_value_double(value) : -1;
    return number >= 0 && number <= LARGEST_VALUE ? number : NAN;
}

static enum column scanned_column(const struct scan *scan, size_t index)
{
    return scan->columns ? scan->columns[index] : (enum column)index;
}

bool store_scan(struct store *store, const struct scan *scan, GError **error)
{
    size_t count = scan->columns ? scan->column_count : COLUMN_COUNT;
    g_autoptr(GString) sql = g_string_new("SELECT vm, start_s");
    for (size_t i = 0; i < count; i++)
        g_string_append_printf(sql, ", %s", column_kinds[scanned_column(scan, i)].name);
    g_string_append(sql, " FROM period WHERE span_s = ? AND start_s BETWEEN ? AND ?"
                         " ORDER BY start_s DESC");
    g_autoptr(sqlite3_stmt) select = prepare(store, sql->str);
    sqlite3_bind_int(select, 1, tier_kinds[scan->tier].span_s);
    sqlite3_bind_int64(select, 2, scan->from_s);
    sqlite3_bind_int64(select, 3, scan->to_s);

    struct period period = blank_period();
    while (step(store, select)) {
        for (size_t i = 0; i < count; i++)
            period.values[scanned_column(scan, i)] = read_value(select, 2 + (int)i);
        int64_t start_s = sqlite3_column_int64(select, 1);
        if (start_s >= scan->from_s && start_s <= scan->to_s) /* Damage can break the order. */
            scan->visit(scan->context, sqlite3_column_int64(select, 0), start_s, &period);
    }
    return conclude(store, error);
}

static char *read_text(sqlite3_stmt *statement, int index)
{
    const char *text = (const char *)sqlite3_column_text(statement, index);
    return printable_text(text ? text : "");
}

bool store_each_vm(struct store *store,
                   void (*visit)(void *context, int64_t vm_id, const struct stored_vm *vm),
                   void *context, GError **error)
{
    g_autoptr(sqlite3_stmt) select =
        prepare(store, "SELECT id, key, name, configured_mib, ceiling_mib FROM vm");
    while (step(store, select)) {
        struct stored_vm vm = {read_text(select, 1), read_text(select, 2), read_value(select, 3),
                               read_value(select, 4)};
        visit(context, sqlite3_column_int64(select, 0), &vm);
        stored_vm_clear(&vm);
    }
    return conclude(store, error);
}
