#include "service/state.h"

#include "host/clock.h"
#include "service/state_file.h"
#include "workers/timer.h"
#include "workers/workers.h"

#include <malloc.h>
#include <math.h>
#include <time.h>

#define MOST_VMS 8192
#define KEPT_FOR_S (INT64_C(30) * 24 * 3600)
#define RETRY_PERIOD_S 10.0
#define FLUSH_PATIENCE_S 10.0

/* The least time between writes. One takes about 0.03 ms of CPU time for each VM. */
static const struct {
    double least_s;
    double per_vm_s;
} write_gaps[] = {[WRITE_AT_ONCE] = {0.02, 0.0005}, [WRITE_SOON] = {1, 0.01}};

struct state {
    GHashTable *vms; /* key -> struct saved_vm */
    enum hold hold;
    bool read_only;
    struct state_file *file;
    struct workers *workers;
    struct event *timer;
    double write_due_s; /* INFINITY if none is planned */
    double written_s;
    bool is_writing;
    char *write_problem;
};

struct write_job {
    struct job job;
    struct state *state;
    struct state_file *file;
    struct state_snapshot *snapshot;
    char *problem;
};

static bool matters(const struct saved_vm *vm)
{
    return vm->record.memory.target_bytes > 0 || vm->record.memory.hold != HOLD_NONE;
}

/* A VM that is owed memory or is on hold outlasts the others; then the newer does. */
static int compare_worth(const void *a, const void *b)
{
    const struct saved_vm *first = *(struct saved_vm *const *)a;
    const struct saved_vm *second = *(struct saved_vm *const *)b;
    if (matters(first) != matters(second))
        return matters(first) - matters(second);
    return (first->seen_unix_s > second->seen_unix_s) - (first->seen_unix_s < second->seen_unix_s);
}

static struct state_snapshot *take_snapshot(const struct state *state)
{
    struct state_snapshot *snapshot = state_snapshot_new(state->hold);
    GHashTableIter each;
    void *vm;
    g_hash_table_iter_init(&each, state->vms);
    while (g_hash_table_iter_next(&each, nullptr, &vm))
        g_ptr_array_add(snapshot->vms, g_atomic_rc_box_acquire(vm));
    return snapshot;
}

/* Drops many at once, so that the sort is rare. */
static void make_room(struct state *state)
{
    struct state_snapshot *snapshot = take_snapshot(state);
    g_ptr_array_sort(snapshot->vms, compare_worth);
    for (unsigned i = 0; i < MOST_VMS / 8; i++)
        g_hash_table_remove(state->vms, ((struct saved_vm *)snapshot->vms->pdata[i])->key);
    state_snapshot_free(snapshot);
}

static void store(struct state *state, struct saved_vm *vm)
{
    if (g_hash_table_size(state->vms) >= MOST_VMS && !g_hash_table_contains(state->vms, vm->key))
        make_room(state);
    g_hash_table_replace(state->vms, vm->key, vm);
}

static void plan_write(struct state *state, double due_s)
{
    state->write_due_s = fmin(state->write_due_s, due_s);
    if (!state->is_writing && isfinite(state->write_due_s))
        timer_set(state->timer, state->write_due_s - clock_now_s());
}

static void run_write(struct job *job)
{
    struct write_job *write = JOB_OWNER(job, struct write_job);
    write->problem = state_file_save(write->file, write->snapshot);
}

static void finish_write(struct job *job)
{
    const struct write_job *write = JOB_OWNER(job, struct write_job);
    struct state *state = write->state;
    g_free(state->write_problem);
    state->write_problem = g_strdup(write->problem);
    state->is_writing = false;
    plan_write(state, write->problem ? clock_now_s() + RETRY_PERIOD_S : INFINITY);
}

static void free_write(struct job *job)
{
    struct write_job *write = JOB_OWNER(job, struct write_job);
    state_file_unref(write->file);
    state_snapshot_free(write->snapshot);
    g_free(write->problem);
    g_free(write);
}

static gboolean was_seen_before(void *, void *vm, void *unix_s)
{
    return ((struct saved_vm *)vm)->seen_unix_s < *(int64_t *)unix_s;
}

static void start_write(struct state *state)
{
    int64_t oldest_unix_s = time(nullptr) - KEPT_FOR_S;
    g_hash_table_foreach_remove(state->vms, was_seen_before, &oldest_unix_s);

    event_del(state->timer);
    state->write_due_s = INFINITY;
    state->written_s = clock_now_s();
    state->is_writing = true;
    struct write_job *write = g_new(struct write_job, 1);
    *write = (struct write_job){.job = {run_write, finish_write, free_write},
                                .state = state,
                                .file = state_file_ref(state->file),
                                .snapshot = take_snapshot(state)};
    workers_submit(state->workers, &write->job);
}

static void on_write_due(evutil_socket_t, short, void *state)
{
    start_write(state);
}

struct state *state_open(struct event_base *loop, const char *directory, bool read_only,
                         char **ret_problem)
{
    struct state *state = g_new(struct state, 1);
    *state = (struct state){
        .vms = g_hash_table_new_full(g_str_hash, g_str_equal, nullptr, saved_vm_unref),
        .read_only = read_only,
        .file = state_file_new(directory),
        .workers = workers_open(loop, 1),
        .timer = evtimer_new(loop, on_write_due, state),
        .write_due_s = INFINITY};

    struct state_snapshot *snapshot = state_snapshot_new(HOLD_NONE);
    *ret_problem = state_file_load(state->file, read_only, snapshot);
    state->hold = snapshot->hold;
    for (unsigned i = 0; i < snapshot->vms->len; i++)
        store(state, g_atomic_rc_box_acquire(snapshot->vms->pdata[i]));
    state_snapshot_free(snapshot);

    /* The parsed JSON lay below what is kept, where free() returns nothing to the kernel. */
    malloc_trim(0);
    return state;
}

void state_close(struct state *state)
{
    if (!state)
        return;
    workers_close(state->workers);
    event_free(state->timer);
    g_free(state->write_problem);
    state_file_unref(state->file);
    g_hash_table_unref(state->vms);
    g_free(state);
}

bool state_recall(const struct state *state, const char *key, const struct process_id *process,
                  struct vm_record *ret_record, struct demand *demand)
{
    const struct saved_vm *vm = g_hash_table_lookup(state->vms, key);
    if (!vm)
        return false;
    struct vm_record record = vm->record;
    if (!process_id_is_same(process, &record.process)) {
        record.memory.run = (struct run_memory){};
        record.saved = (struct saved_memory){};
        record.harm = (struct harm_totals){};
    }
    if (process_id_is_other(process, &record.process))
        record.memory.target_bytes = record.pluggable_bytes = 0;
    *ret_record = record;
    if (demand && vm->has_demand)
        demand_restore(demand, vm->demand);
    return true;
}

void state_remember(struct state *state, const char *key, const struct vm_record *record,
                    const struct demand *demand)
{
    store(state, saved_vm_new(key, record, demand));
}

void state_forget(struct state *state, const char *key)
{
    g_hash_table_remove(state->vms, key);
}

static gboolean is_owed_memory(void *, void *vm, void *)
{
    return ((struct saved_vm *)vm)->record.memory.target_bytes > 0;
}

void state_each_debt(const struct state *state,
                     void (*visit)(const void *context, const char *key,
                                   const struct vm_record *record),
                     const void *context)
{
    GHashTableIter each;
    void *key;
    void *vm;
    g_hash_table_iter_init(&each, state->vms);
    while (g_hash_table_iter_next(&each, &key, &vm))
        if (is_owed_memory(key, vm, nullptr))
            visit(context, key, &((struct saved_vm *)vm)->record);
}

bool state_owes_memory(const struct state *state)
{
    return g_hash_table_find(state->vms, is_owed_memory, nullptr) != nullptr;
}

enum hold state_host_hold(const struct state *state)
{
    return state->hold;
}

void state_set_host_hold(struct state *state, enum hold hold)
{
    g_autoptr(GList) stored = g_hash_table_get_values(state->vms);
    for (GList *each = stored; each; each = each->next) {
        const struct saved_vm *old = each->data;
        store(state, saved_vm_with_holds(
                         old, holds_after_host_command(old->record.own_hold, state->hold, hold)));
    }
    state->hold = hold;
}

void state_write(struct state *state, enum write_urgency urgency)
{
    double gap_s = fmax(write_gaps[urgency].least_s,
                        write_gaps[urgency].per_vm_s * g_hash_table_size(state->vms));
    if (!state->read_only && state->written_s + gap_s < state->write_due_s)
        plan_write(state, state->written_s + gap_s);
}

bool state_flush(struct state *state)
{
    if (isfinite(state->write_due_s))
        start_write(state);
    if (!workers_drain(state->workers, FLUSH_PATIENCE_S)) {
        g_free(state->write_problem);
        state->write_problem = g_strdup("its disk does not answer");
    }
    return !state->write_problem;
}

const char *state_write_problem(const struct state *state)
{
    return state->write_problem;
}

bool state_mark_restart(struct state *state)
{
    return state->read_only || state_file_mark_restart(state->file);
}

bool state_take_restart_mark(struct state *state)
{
    return !state->read_only && state_file_take_restart_mark(state->file);
}
