#include "service/state.h"

#include "service/state_file.h"

#include <malloc.h>
#include <time.h>

#define MOST_VMS 8192
#define KEPT_FOR_S (INT64_C(30) * 24 * 3600)

struct state {
    GHashTable *vms; /* key -> struct saved_vm */
    enum hold hold;
    bool read_only;
    GThread *writer;
    struct state_file file; /* the writer's, while it runs */

    GMutex lock; /* guards the rest */
    bool writing;
    struct state_snapshot *pending;
    char *write_problem;
};

/* A VM that is owed memory or is on hold outlasts the others; then the newer does. */
static int compare_worth(const void *a, const void *b)
{
    const struct saved_vm *first = *(struct saved_vm *const *)a;
    const struct saved_vm *second = *(struct saved_vm *const *)b;
    bool first_matters = first->memory.target_bytes > 0 || first->memory.hold != HOLD_NONE;
    bool second_matters = second->memory.target_bytes > 0 || second->memory.hold != HOLD_NONE;
    if (first_matters != second_matters)
        return first_matters - second_matters;
    return (first->seen_unix_s > second->seen_unix_s) - (first->seen_unix_s < second->seen_unix_s);
}

static struct state_snapshot *take_snapshot(const struct state *state)
{
    struct state_snapshot *snapshot = state_snapshot_new();
    snapshot->hold = state->hold;
    GHashTableIter each;
    void *vm;
    g_hash_table_iter_init(&each, state->vms);
    while (g_hash_table_iter_next(&each, NULL, &vm))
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

struct state *state_open(const char *directory, bool read_only, char **ret_problem)
{
    struct state *state = g_new0(struct state, 1);
    state->vms = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, saved_vm_unref);
    state->read_only = read_only;
    state_file_init(&state->file, directory);
    g_mutex_init(&state->lock);

    struct state_snapshot *snapshot = state_snapshot_new();
    *ret_problem = state_file_load(&state->file, read_only, snapshot);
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
    state_wait(state);
    g_free(state->write_problem);
    g_mutex_clear(&state->lock);
    state_file_clear(&state->file);
    g_hash_table_unref(state->vms);
    g_free(state);
}

bool state_recall(const struct state *state, const char *key, struct guest_memory *ret_memory,
                  struct demand *demand)
{
    const struct saved_vm *vm = g_hash_table_lookup(state->vms, key);
    if (!vm)
        return false;
    *ret_memory = vm->memory;
    if (demand && vm->has_demand)
        demand_restore(demand, vm->demand);
    return true;
}

void state_remember(struct state *state, const char *key, const struct guest_memory *memory,
                    const struct demand *demand)
{
    struct saved_vm *vm = saved_vm_new(key);
    vm->seen_unix_s = time(NULL);
    vm->memory = *memory;
    vm->has_demand = demand != NULL;
    if (demand)
        demand_save(demand, vm->demand);
    store(state, vm);
}

void state_forget(struct state *state, const char *key)
{
    g_hash_table_remove(state->vms, key);
}

static gboolean is_owed_memory(void *key, void *vm, void *unused)
{
    (void)key;
    (void)unused;
    return ((struct saved_vm *)vm)->memory.target_bytes > 0;
}

bool state_owes_memory(const struct state *state)
{
    return g_hash_table_find(state->vms, is_owed_memory, NULL) != NULL;
}

enum hold state_host_hold(const struct state *state)
{
    return state->hold;
}

void state_set_host_hold(struct state *state, enum hold hold)
{
    state->hold = hold;
    g_autoptr(GList) stored = g_hash_table_get_values(state->vms);
    for (GList *each = stored; each; each = each->next) {
        const struct saved_vm *old = each->data;
        struct saved_vm *vm = saved_vm_new(old->key);
        vm->seen_unix_s = old->seen_unix_s;
        vm->memory = old->memory;
        vm->memory.hold = hold;
        vm->has_demand = old->has_demand;
        memcpy(vm->demand, old->demand, demand_memory_length() * sizeof *vm->demand);
        store(state, vm);
    }
}

static void *write_pending(void *context)
{
    struct state *state = context;
    g_mutex_lock(&state->lock);
    while (state->pending) {
        struct state_snapshot *snapshot = g_steal_pointer(&state->pending);
        g_mutex_unlock(&state->lock);
        char *problem = state_file_save(&state->file, snapshot);
        state_snapshot_free(snapshot);

        g_mutex_lock(&state->lock);
        g_free(state->write_problem);
        state->write_problem = problem;
    }
    state->writing = false;
    g_mutex_unlock(&state->lock);
    return NULL;
}

static gboolean was_seen_before(void *key, void *vm, void *unix_s)
{
    (void)key;
    return ((struct saved_vm *)vm)->seen_unix_s < *(int64_t *)unix_s;
}

void state_write(struct state *state)
{
    if (state->read_only)
        return;
    int64_t oldest_unix_s = time(NULL) - KEPT_FOR_S;
    g_hash_table_foreach_remove(state->vms, was_seen_before, &oldest_unix_s);

    g_mutex_lock(&state->lock);
    state_snapshot_free(state->pending);
    state->pending = take_snapshot(state);
    bool was_writing = state->writing;
    state->writing = true;
    g_mutex_unlock(&state->lock);
    if (was_writing)
        return;

    state_wait(state);
    state->writer = g_thread_try_new("state", write_pending, state, NULL);
    if (!state->writer)
        write_pending(state);
}

void state_wait(struct state *state)
{
    if (state->writer)
        g_thread_join(g_steal_pointer(&state->writer));
}

char *state_write_problem(struct state *state)
{
    g_mutex_lock(&state->lock);
    char *problem = g_strdup(state->write_problem);
    g_mutex_unlock(&state->lock);
    return problem;
}
