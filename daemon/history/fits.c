#include "history/fits.h"

#include "history/report.h"
#include "history/sizing.h"
#include "history/summary.h"

/* Peaks that have not met so far may meet by chance. Independent ones add up as the root of their
 * squares, and this much of that is planned for. Fitted on business VMs. */
#define CHANCE_SHARE 0.5

/* A running VM that aerostat may shrink. */
struct member {
    const struct vm_reading *reading;
    double covered_s;
    double need_mib_s;
    double peak_mib; /* of its working set */
};

/* The members' sizes are added up hour by hour, so peaks count together only if they fell in the
 * same hour. A member that lacks an hour counts at its own peak there. So each hour is kept as how
 * far the members that it has lie below their peaks. */
struct tally {
    GHashTable *by_key;
    GHashTable *by_id;
    int64_t from_s;
    bool recorded[FORECAST_DAYS * DAY_HOURS];
    double below_peaks_mib[FORECAST_DAYS * DAY_HOURS];
};

struct demand {
    double full_mib;       /* every VM at its full size */
    double apart_mib;      /* forecast VMs each at its own peak */
    double coinciding_mib; /* and at the forecast peak of their sum */
    size_t forecast_vms;
    double history_s;
    double growth_days;
};

static double full_size_mib(const struct vm_reading *vm)
{
    return to_mib(max_bytes(vm->configured_bytes, vm->size_bytes));
}

/* The size that aerostat would leave it with that working set. */
static double size_at_mib(const struct vm_reading *vm, double working_mib)
{
    double size_mib = fmax(working_mib + to_mib(vm->headroom_bytes), to_mib(vm->floor_bytes));
    return fmin(size_mib, full_size_mib(vm));
}

static bool is_forecast(const struct member *member)
{
    return member && member->covered_s >= LEAST_HISTORY_S;
}

static void take_vm(void *context, int64_t vm_id, const struct stored_vm *vm)
{
    struct tally *tally = context;
    struct member *member = g_hash_table_lookup(tally->by_key, vm->key);
    if (member)
        g_hash_table_insert(tally->by_id, g_memdup2(&vm_id, sizeof vm_id), member);
}

static void take_day(void *context, int64_t vm_id, int64_t, const struct period *period)
{
    struct tally *tally = context;
    struct member *member = g_hash_table_lookup(tally->by_id, &vm_id);
    if (!member || !(period->values[COLUMN_NEED_S] > 0))
        return;
    member->covered_s += period->values[COLUMN_NEED_S];
    member->need_mib_s += fmax(period->values[COLUMN_NEED_MIB_S], 0);
    member->peak_mib = fmax(member->peak_mib, period->values[COLUMN_WORKING_PEAK_MIB]);
}

static void take_hour(void *context, int64_t vm_id, int64_t start_s, const struct period *period)
{
    struct tally *tally = context;
    const struct member *member = g_hash_table_lookup(tally->by_id, &vm_id);
    double working_mib = period->values[COLUMN_WORKING_PEAK_MIB];
    if (!is_forecast(member) || isnan(working_mib))
        return;
    int64_t hour = (start_s - tally->from_s) / HOUR_S;
    tally->recorded[hour] = true;
    tally->below_peaks_mib[hour] +=
        size_at_mib(member->reading, member->peak_mib) - size_at_mib(member->reading, working_mib);
}

static bool read_tally(struct store *store, struct tally *tally, int64_t wall_s, GError **error)
{
    static const enum column columns[] = {COLUMN_WORKING_PEAK_MIB, COLUMN_NEED_S,
                                          COLUMN_NEED_MIB_S};
    const struct scan days = {TIER_DAYS, tally->from_s, wall_s, columns, 3, take_day, tally};
    const struct scan hours = {TIER_HOURS, tally->from_s, wall_s, columns, 1, take_hour, tally};
    return store_each_vm(store, take_vm, tally, error) && store_scan(store, &days, error) &&
           store_scan(store, &hours, error);
}

static struct forecast forecast_sum(const struct tally *tally, double peaks_mib)
{
    struct day days[FORECAST_DAYS] = {};
    for (size_t hour = 0; hour < G_N_ELEMENTS(tally->recorded); hour++) {
        double sum_mib = peaks_mib - tally->below_peaks_mib[hour];
        if (tally->recorded[hour])
            day_add(&days[hour / DAY_HOURS], sum_mib, sum_mib, HOUR_S);
    }
    struct forecaster *forecaster = forecaster_new();
    struct forecast forecast = forecast_days(forecaster, days);
    forecaster_free(forecaster);
    return forecast;
}

/* `swings_mib` is the root of the squares of each member's rise from its mean to its peak. */
static double joint_peak_mib(const struct forecast *sum, double peaks_mib, double swings_mib)
{
    /* A small history_limit may have left the days, but too few of the hours. */
    if (sum->covered_s < LEAST_HISTORY_S)
        return peaks_mib;
    double by_chance_mib = fmin(sum->expected_mib + CHANCE_SHARE * swings_mib, peaks_mib);
    return fmax(forecast_peak_mib(sum), by_chance_mib) + forecast_growth_mib(sum);
}

static struct demand add_up(const struct tally *tally, const struct fits_query *query)
{
    struct demand demand = {};
    double fixed_mib = 0;
    double peaks_mib = 0;
    double swings_mib = 0;
    for (size_t i = 0; i < query->vm_count; i++) {
        const struct vm_reading *vm = &query->vms[i].reading;
        const struct member *member = g_hash_table_lookup(tally->by_key, query->vms[i].key);
        demand.full_mib += full_size_mib(vm);
        if (!is_forecast(member)) {
            fixed_mib += full_size_mib(vm);
            continue;
        }
        double peak_mib = size_at_mib(vm, member->peak_mib);
        double mean_mib = size_at_mib(vm, member->need_mib_s / member->covered_s);
        demand.forecast_vms++;
        peaks_mib += peak_mib;
        swings_mib = hypot(swings_mib, peak_mib - mean_mib);
    }
    struct forecast sum = forecast_sum(tally, peaks_mib);
    demand.history_s = sum.covered_s;
    demand.growth_days = sum.growing_days;
    demand.apart_mib = fixed_mib + peaks_mib;
    demand.coinciding_mib =
        fmin(fixed_mib + joint_peak_mib(&sum, peaks_mib, swings_mib), demand.full_mib);
    return demand;
}

/* What the VMs and their QEMUs may occupy: what they do now, and what is spare. */
static double host_capacity_mib(const struct fits_query *query)
{
    const struct host_figures *host = &query->host;
    int64_t capacity_bytes = host->spare_bytes;
    for (size_t i = 0; i < query->vm_count; i++)
        capacity_bytes += max_bytes(query->vms[i].reading.resident_bytes, 0);
    /* KSM makes resident memory overstate what the VMs occupy. */
    return (double)clamp_bytes(host->total_bytes - host->reserve_bytes, 0,
                               max_bytes(capacity_bytes, 0)) /
           MIB;
}

struct room {
    const char *limit;
    double capacity_mib;
    double used_mib;
    int64_t count;
};

static struct room room_under(const char *limit, double capacity_mib, double used_mib,
                              double each_mib)
{
    return (struct room){limit, capacity_mib, used_mib,
                         (int64_t)(fmax(capacity_mib - used_mib, 0) / each_mib)};
}

/* Under the tighter of the host's memory and the budget, which counts only sizes. */
static struct room find_room(const struct fits_query *query, double sizes_mib)
{
    double size_mib = to_mib(query->size_bytes);
    double overhead_mib = to_mib(QEMU_OVERHEAD_BYTES);
    struct room host =
        room_under("host", host_capacity_mib(query),
                   sizes_mib + (double)query->vm_count * overhead_mib, size_mib + overhead_mib);
    if (query->host.budget_bytes == UNKNOWN)
        return host;
    struct room budget =
        room_under("budget", to_mib(query->host.budget_bytes), sizes_mib, size_mib);
    return budget.count <= host.count || query->host.available_bytes == UNKNOWN ? budget : host;
}

static json_t *fits_document(const struct fits_query *query, const struct demand *demand)
{
    /* A dry run takes nothing back, so a script must not start VMs on the strength of it. */
    bool dry_run = query->host.dry_run;
    struct room managed = find_room(query, demand->coinciding_mib);
    struct room real = dry_run ? find_room(query, demand->full_mib) : managed;
    return json_pack("{sI sI so ss so so so so so sI sI sI sI si}", "fits", (json_int_t)real.count,
                     "size_bytes", (json_int_t)query->size_bytes, "imagined_fits",
                     dry_run ? json_integer(managed.count) : json_null(), "limit", real.limit,
                     "capacity_bytes", json_bytes(real.capacity_mib), "planned_bytes",
                     json_bytes(real.used_mib), "full_sizes_bytes", json_bytes(demand->full_mib),
                     "separate_peaks_bytes", json_bytes(demand->apart_mib), "coinciding_peak_bytes",
                     json_bytes(demand->coinciding_mib), "overhead_bytes",
                     (json_int_t)QEMU_OVERHEAD_BYTES, "vms", (json_int_t)query->vm_count,
                     "forecast_vms", (json_int_t)demand->forecast_vms, "history_s",
                     (json_int_t)demand->history_s, "growth_days", (int)demand->growth_days);
}

GString *compose_fits(struct store *store, const struct fits_query *query, GError **error)
{
    if (query->host.available_bytes == UNKNOWN && query->host.budget_bytes == UNKNOWN) {
        g_set_error(error, STORE_ERROR, STORE_FAILED, "the host's free memory is not known");
        return nullptr;
    }
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, nullptr, g_free);
    g_autoptr(GHashTable) by_id =
        g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, nullptr);
    for (size_t i = 0; i < query->vm_count; i++) {
        struct member member = {.reading = &query->vms[i].reading};
        if (member.reading->yield != YIELD_NEVER)
            g_hash_table_insert(by_key, query->vms[i].key, g_memdup2(&member, sizeof member));
    }
    struct tally tally = {.by_key = by_key,
                          .by_id = by_id,
                          .from_s = series_start_s(query->wall_s, DAY_S, FORECAST_DAYS)};
    if (store && !read_tally(store, &tally, query->wall_s, error))
        return nullptr;
    struct demand demand = add_up(&tally, query);
    GString *text = g_string_new(nullptr);
    append_json(text, fits_document(query, &demand), 0);
    return g_string_append_c(text, '\n');
}
