#include "history/summary.h"

#include <math.h>

/* A tier is read if the window holds at most this many of its periods. */
#define MOST_PERIODS_READ 200

struct gathering {
    struct summary *summary;
    GHashTable *vms; /* by id */
    int64_t from_s;  /* of the scan under way */
};

int64_t series_start_s(int64_t wall_s, int64_t span_s, int64_t count)
{
    return (wall_s / span_s - (count - 1)) * span_s;
}

static struct window choose_window(int64_t wall_s, int64_t since_s)
{
    struct window window = {.tier = TIER_FINE, .to_s = wall_s};
    while (window.tier < TIER_DAYS && since_s / tier_kinds[window.tier].span_s > MOST_PERIODS_READ)
        window.tier++;
    int64_t span_s = tier_kinds[window.tier].span_s;
    window.from_s = MAX(wall_s - since_s, 0) / span_s * span_s;
    int64_t periods = (wall_s - window.from_s) / span_s + 1;
    window.step_s = (periods + MOST_CHART_POINTS - 1) / MOST_CHART_POINTS * span_s;
    window.points = (size_t)((wall_s - window.from_s) / window.step_s + 1);
    return window;
}

static void vm_summary_free(void *pointer)
{
    struct vm_summary *vm = pointer;
    stored_vm_clear(&vm->vm);
    g_free(vm->chart);
    g_free(vm);
}

static struct vm_summary *find_vm(const struct gathering *gathering, int64_t vm_id)
{
    return g_hash_table_lookup(gathering->vms, &vm_id);
}

static struct vm_summary *add_vm(struct gathering *gathering, int64_t vm_id, int64_t start_s)
{
    struct summary *summary = gathering->summary;
    if (summary->vms->len == MOST_REPORTED_VMS) {
        summary->has_more_vms = true;
        return nullptr;
    }
    struct vm_summary *vm = g_new0(struct vm_summary, 1);
    vm->last_start_s = start_s;
    vm->total = blank_period();
    vm->chart = g_new(struct chart_point, summary->window.points);
    for (size_t i = 0; i < summary->window.points; i++)
        vm->chart[i] = (struct chart_point){NAN, NAN, NAN, NAN};
    g_ptr_array_add(summary->vms, vm);
    g_hash_table_insert(gathering->vms, g_memdup2(&vm_id, sizeof vm_id), vm);
    return vm;
}

static void take_period(void *context, int64_t vm_id, int64_t start_s, const struct period *period)
{
    struct gathering *gathering = context;
    struct summary *summary = gathering->summary;
    int64_t index = (start_s - summary->window.from_s) / summary->window.step_s;
    if (vm_id == HOST_ID) {
        period_merge(&summary->host_total, period);
        period_merge(&summary->host_chart[index], period);
        summary->last_start_s = MAX(summary->last_start_s, start_s);
        return;
    }
    struct vm_summary *vm = find_vm(gathering, vm_id);
    if (!vm && !(vm = add_vm(gathering, vm_id, start_s)))
        return;
    period_merge(&vm->total, period);
    struct chart_point *point = &vm->chart[index];
    const double *values = period->values;
    point->working_mib = fmaxf(point->working_mib, (float)values[COLUMN_WORKING_PEAK_MIB]);
    point->resident_mib = fmaxf(point->resident_mib, (float)values[COLUMN_RESIDENT_PEAK_MIB]);
    point->least_size_mib = fminf(point->least_size_mib, (float)values[COLUMN_SIZE_LEAST_MIB]);
    point->peak_size_mib = fmaxf(point->peak_size_mib, (float)values[COLUMN_SIZE_PEAK_MIB]);
}

static void take_day(void *context, int64_t vm_id, int64_t start_s, const struct period *period)
{
    struct gathering *gathering = context;
    struct vm_summary *vm = find_vm(gathering, vm_id);
    if (!vm)
        return;
    int64_t index = (start_s - gathering->from_s) / DAY_S;
    const double *values = period->values;
    double mean_mib = period_mean(period, COLUMN_NEED_MIB_S, COLUMN_NEED_S);
    day_add(&vm->need_days[index], values[COLUMN_NEED_PEAK_MIB], mean_mib, values[COLUMN_NEED_S]);
    day_add(&vm->working_days[index], values[COLUMN_WORKING_PEAK_MIB], mean_mib,
            values[COLUMN_NEED_S]);
}

static void take_hour(void *context, int64_t vm_id, int64_t start_s, const struct period *period)
{
    struct gathering *gathering = context;
    struct vm_summary *vm = find_vm(gathering, vm_id);
    if (vm)
        vm->working_hours_mib[(start_s - gathering->from_s) / HOUR_S] =
            (float)period->values[COLUMN_WORKING_PEAK_MIB];
}

static void take_vm(void *context, int64_t vm_id, const struct stored_vm *record)
{
    struct vm_summary *vm = find_vm(context, vm_id);
    if (!vm || vm->vm.key)
        return;
    vm->vm = *record;
    vm->vm.key = g_strdup(record->key);
    vm->vm.name = g_strdup(record->name);
}

static bool gather(struct store *store, struct gathering *gathering, GError **error)
{
    static const enum column of_days[] = {COLUMN_WORKING_PEAK_MIB, COLUMN_NEED_PEAK_MIB,
                                          COLUMN_NEED_MIB_S, COLUMN_NEED_S};
    static const enum column of_hours[] = {COLUMN_WORKING_PEAK_MIB};
    const struct window *window = &gathering->summary->window;
    int64_t to_s = window->to_s;
    const struct scan scans[] = {
        {window->tier, window->from_s, to_s, nullptr, 0, take_period, gathering},
        {TIER_DAYS, series_start_s(to_s, DAY_S, FORECAST_DAYS), to_s, of_days,
         G_N_ELEMENTS(of_days), take_day, gathering},
        {TIER_HOURS, series_start_s(to_s, HOUR_S, FORECAST_HOURS), to_s, of_hours,
         G_N_ELEMENTS(of_hours), take_hour, gathering},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(scans); i++) {
        gathering->from_s = scans[i].from_s;
        if (!store_scan(store, &scans[i], error))
            return false;
    }
    return store_each_vm(store, take_vm, gathering, error);
}

static int compare_names(const void *left, const void *right)
{
    const struct stored_vm *first = &(*(struct vm_summary *const *)left)->vm;
    const struct stored_vm *second = &(*(struct vm_summary *const *)right)->vm;
    int order = strverscmp(first->name, second->name);
    return order ? order : strcmp(first->key, second->key);
}

struct summary *summary_read(struct store *store, int64_t wall_s, int64_t since_s, GError **error)
{
    struct summary *summary = g_new0(struct summary, 1);
    summary->window = choose_window(wall_s, since_s);
    summary->vms = g_ptr_array_new_with_free_func(vm_summary_free);
    summary->host_total = blank_period();
    for (size_t i = 0; i < MOST_CHART_POINTS; i++)
        summary->host_chart[i] = blank_period();

    g_autoptr(GHashTable) vms = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, nullptr);
    struct gathering gathering = {.summary = summary, .vms = vms};
    if (store && !gather(store, &gathering, error)) {
        summary_free(summary);
        return nullptr;
    }
    /* Periods can outlast their VM's record in a salvaged file. */
    for (guint i = summary->vms->len; i-- > 0;)
        if (!((struct vm_summary *)summary->vms->pdata[i])->vm.key)
            g_ptr_array_remove_index_fast(summary->vms, i);
    g_ptr_array_sort(summary->vms, compare_names);
    return summary;
}

void summary_free(struct summary *summary)
{
    g_ptr_array_free(summary->vms, TRUE);
    g_free(summary);
}
