#include "service/operator/documents.h"

#include "host/clock.h"
#include "service/operator/totals.h"
#include "service/recording.h"
#include "service/state.h"
#include "service/state_text.h"
#include "service/troubles.h"
#include "service/vm_settings.h"
#include "text/text.h"

#include <math.h>
#include <unistd.h>

#define TREND_POINTS 30

static const char *reclaim_word(enum reclaim_mode mode)
{
    static const char *const words[] = {[RECLAIM_AUTO] = "auto",
                                        [RECLAIM_ALWAYS] = "always",
                                        [RECLAIM_PRESSURE] = "pressure",
                                        [RECLAIM_NEVER] = "never",
                                        [RECLAIM_TRIM] = "trim"};
    return words[mode];
}

static const char *driver_word(enum driver_state driver)
{
    static const char *const words[] = {
        [DRIVER_UNKNOWN] = "unknown", [DRIVER_ABSENT] = "absent", [DRIVER_BOUND] = "bound"};
    return words[driver];
}

static const char *system_word(enum guest_system system)
{
    static const char *const words[] = {
        [SYSTEM_UNKNOWN] = "unknown", [SYSTEM_LINUX] = "linux", [SYSTEM_WINDOWS] = "windows"};
    return words[system];
}

static void put(json_t *object, const char *key, json_t *value)
{
    json_object_set_new_nocheck(object, key, value ? value : json_null());
}

static void put_bytes(json_t *object, const char *key, int64_t bytes)
{
    put(object, key, bytes == UNKNOWN ? nullptr : json_integer(bytes));
}

static void put_count(json_t *object, const char *key, uint64_t count)
{
    put(object, key, json_integer((json_int_t)count));
}

static void put_text(json_t *object, const char *key, const char *text)
{
    put(object, key, json_string(text));
}

static void put_new_text(json_t *object, const char *key, char *text)
{
    put_text(object, key, text);
    g_free(text);
}

/* A number that is not finite becomes null. */
static void put_number(json_t *object, const char *key, double number)
{
    put(object, key, json_real(number));
}

static void put_flag(json_t *object, const char *key, bool flag)
{
    put(object, key, json_boolean(flag));
}

static json_t *put_object(json_t *object, const char *key)
{
    json_t *inner = json_object();
    put(object, key, inner);
    return inner;
}

static void put_host(json_t *host, const struct daemon *daemon)
{
    struct budget_summary budget = controller_budget(daemon->controller);
    put_bytes(host, "total_bytes", daemon->host_reading.total_bytes);
    put_bytes(host, "available_bytes", daemon->host_reading.available_bytes);
    put_number(host, "pressure_percent", daemon->host_reading.pressure_percent);
    put_bytes(host, "reserve_bytes", daemon->policy.reserve_bytes);
    put_bytes(host, "budget_bytes", daemon->policy.budget_bytes);
    put_bytes(host, "capacity_bytes", budget.capacity_bytes);
    put_bytes(host, "committed_bytes", budget.committed_bytes);
    put_bytes(host, "spare_bytes", budget.spare_bytes);
    put_bytes(host, "needed_bytes", budget.needed_bytes);
    put_bytes(host, "wanted_bytes", budget.wanted_bytes);
    put_flag(host, "is_cgroup_limit", budget.limit_index >= 0);
    put_flag(host, "shortage", budget.shortage);
    put_flag(host, "needs_exceed_capacity", budget.needs_exceed_capacity);
}

static void put_totals(json_t *object, const struct daemon *daemon)
{
    struct totals totals = sum_vms(daemon);
    put_count(object, "vms", daemon->vm_list->vms->len);
    put_bytes(object, "configured_bytes", totals.configured_bytes);
    put_bytes(object, "size_bytes", totals.size_bytes);
    put_bytes(object, "need_bytes", totals.need_bytes);
    put_bytes(object, "floor_bytes", totals.floor_bytes);
    put_bytes(object, "ballooned_bytes", totals.ballooned_bytes);
    put_bytes(object, "saved_bytes", totals.saved_bytes);
    put_bytes(object, "imagined_saved_bytes",
              daemon->is_dry_run ? totals.imagined_saved_bytes : UNKNOWN);
    put_count(object, "squeezed_vms", totals.squeezed_count);
}

static json_t *trouble_list(GHashTable *troubles)
{
    json_t *list = json_array();
    g_autoptr(GList) subjects = g_list_sort(g_hash_table_get_keys(troubles), (GCompareFunc)strcmp);
    for (GList *link = subjects; link; link = link->next)
        json_array_append_new(list, json_pack("{ss ss}", "subject", link->data, "problem",
                                              g_hash_table_lookup(troubles, link->data)));
    return list;
}

json_t *daemon_document(const struct daemon *daemon)
{
    json_t *document = json_object();
    json_t *about = put_object(document, "daemon");
    put_text(about, "version", AEROSTAT_VERSION);
    put(about, "pid", json_integer(getpid()));
    put_number(about, "uptime_s", clock_now_s() - daemon->started_s);
    put_number(about, "interval_s", daemon->policy.interval_s);
    put_count(about, "ticks", daemon->tick_count);
    put_number(about, "tick_duration_s", daemon->tick_duration_s);
    put_flag(about, "dry_run", daemon->is_dry_run);
    put_text(about, "hold", hold_name(state_host_hold(daemon->state)));
    put_flag(about, "reload_failed", daemon->last_reload_failed);
    put_count(about, "dropped_log_entries", journal_dropped_entries(daemon->journal));
    put_count(about, "dropped_recording_rows", recording_dropped_rows(daemon->recording));
    put_host(put_object(document, "host"), daemon);
    put_totals(put_object(document, "totals"), daemon);
    put(document, "troubles", trouble_list(daemon->troubles->problems));
    return document;
}

static void put_table_columns(json_t *object, const struct managed_vm *vm,
                              const struct guest_report *report, double now_s)
{
    struct guest_report decided = guest_report(vm->guest);
    put_text(object, "state", state_name(report->state));
    put_new_text(object, "detail", state_text(vm, &decided, now_s));
    put_text(object, "reclaim", reclaim_word(report->reclaim));
    put_bytes(object, "size_bytes", report->actual_bytes);
    put_bytes(object, "target_bytes", report->target_bytes);
    put_bytes(object, "need_bytes", report->need_bytes);
    put_bytes(object, "floor_bytes", vm->policy.floor_bytes);
    put_bytes(object, "ceiling_bytes", vm->policy.ceiling_bytes);
    put_bytes(object, "saved_bytes", savings_bytes(&vm->savings));
    put_flag(object, "squeezed", report->squeezed);
    put_number(object, "squeezed_s", vm->harm.totals.squeezed_s);
    put_bytes(object, "reread_bytes", vm->harm.totals.reread_bytes);
}

static void put_facts(json_t *object, const struct vm_facts *facts)
{
    put_bytes(object, "configured_bytes", facts->configured_bytes);
    put_bytes(object, "maximum_bytes", facts->maximum_bytes);
    put_bytes(object, "virtio_mem_bytes", facts->virtio_mem_bytes);
    put_bytes(object, "pluggable_bytes", facts->pluggable_bytes);
    put_bytes(object, "least_bytes", facts->least_bytes);
    put_flag(object, "pinned", facts->is_pinned);
    put_text(object, "obstacle", facts->obstacle ? obstacle_name(facts->obstacle) : nullptr);
    put_text(object, "driver", driver_word(facts->driver));
    put_flag(object, "deflate_on_oom_offered", facts->deflate_on_oom_offered);
    put_flag(object, "deflate_on_oom", facts->deflate_on_oom);
    put_flag(object, "cpu_clock_readable", facts->cpu_clock_readable);
    put_flag(object, "shared_socket", facts->min_sample_gap_s > 0);
    put_text(object, "system", system_word(facts->system));
    put_flag(object, "free_page_reporting", facts->has_free_page_reporting);
    put_flag(object, "several_numa_nodes", facts->has_several_numa_nodes);
    put_flag(object, "openstack", facts->is_openstack);
    put_flag(object, "starts_at_minimum", facts->starts_at_minimum);
}

static void put_setup(json_t *object, const struct vm_setup *setup)
{
    put_flag(object, "offers_free_page_reporting", setup->offers_free_page_reporting);
    put_flag(object, "awaits_deflate_on_oom", setup->awaits_deflate_on_oom);
    put_flag(object, "awaits_free_page_reporting", setup->awaits_free_page_reporting);
    put_flag(object, "awaits_end_of_obstacle", setup->awaits_end_of_obstacle);
}

static void put_particulars(json_t *object, const struct managed_vm *vm,
                            const struct guest_report *report, double now_s)
{
    put_new_text(object, "name", g_utf8_make_valid(vm->source->name, -1));
    put_new_text(object, "id", vm->source->id ? printable_text(vm->source->id) : nullptr);
    put_text(object, "backend", vm->source->backend);
    put(object, "pid", vm->source->pid ? json_integer(vm->source->pid) : nullptr);
    put_text(object, "hold", hold_name(guest_save(vm->guest).hold));
    put_text(object, "reason", report->reason ? reason_name(report->reason) : nullptr);
    put_text(object, "distress", report->distress ? distress_name(report->distress) : nullptr);
    put_flag(object, "trimming", report->is_trimming);
    put_bytes(object, "available_bytes", report->available_bytes);
    put_bytes(object, "cache_bytes", report->cache_bytes);
    put_bytes(object, "rss_bytes", report->rss_bytes);
    put_number(object, "sample_age_s", report->sampled_s > 0 ? now_s - report->sampled_s : NAN);
    put_facts(put_object(object, "facts"), &vm->facts);
    put_setup(put_object(object, "setup"), &vm->source->setup);
}

static int64_t *read_window(const struct managed_vm *vm, size_t *ret_length)
{
    size_t capacity = (size_t)vm->policy.forecast.window_ticks;
    int64_t *needs_bytes = g_new(int64_t, capacity);
    *ret_length = demand_window(guest_demand(vm->guest), needs_bytes, capacity);
    return needs_bytes;
}

/* One digit a point, from 0 to 7: the need in eighths of the ceiling, over the whole window. A list
 * of numbers for each of a thousand VMs would double the cost of a frame of `aerostat top`. */
static json_t *trend_digits(const struct managed_vm *vm)
{
    size_t length;
    g_autofree int64_t *needs_bytes = read_window(vm, &length);
    size_t count = MIN(length, TREND_POINTS);
    char digits[TREND_POINTS] = {};
    int64_t eighth_bytes = max_bytes(vm->policy.ceiling_bytes / 8, 1);
    for (size_t i = 0; i < length; i++) {
        char digit = (char)('0' + clamp_bytes(needs_bytes[i] / eighth_bytes, 0, 7));
        char *point = &digits[i * count / length];
        if (digit > *point)
            *point = digit;
    }
    return json_stringn(digits, count);
}

json_t *vm_document(const struct managed_vm *vm, enum vm_view view, double now_s)
{
    json_t *document = json_object();
    put_text(document, "label", vm->label);
    put_text(document, "key", vm->escaped_key);
    if (view == VIEW_NAMES)
        return document;

    struct guest_report report = shown_report(vm);
    put_table_columns(document, vm, &report, now_s);
    if (view == VIEW_TREND)
        put(document, "trend", trend_digits(vm));
    if (view == VIEW_FULL)
        put_particulars(document, vm, &report, now_s);
    return document;
}

static json_t *window_list(const struct managed_vm *vm)
{
    size_t length;
    g_autofree int64_t *needs_bytes = read_window(vm, &length);
    json_t *list = json_array();
    for (size_t i = 0; i < length; i++)
        json_array_append_new(list, json_integer(needs_bytes[i]));
    return list;
}

static void put_forecast(json_t *object, const struct demand_estimate *estimate, double interval_s)
{
    put_bytes(object, "forecast_bytes", estimate->forecast_bytes);
    put_bytes(object, "unbarred_bytes", estimate->unbarred_bytes);
    put_bytes(object, "wish_bytes", estimate->wish_bytes);
    put_number(object, "slope_bytes_per_s", estimate->slope_bytes_per_tick / interval_s);
    put_flag(object, "failed", estimate->fit_failed);
}

static void put_headroom(json_t *object, const struct managed_vm *vm,
                         const struct guest_report *report)
{
    put_bytes(object, "total_bytes", report->estimate.headroom_bytes);
    put_bytes(object, "minimum_bytes", vm->policy.min_headroom_bytes);
    put_bytes(object, "learned_bytes", report->estimate.learned_headroom_bytes);
    put_bytes(object, "hot_cache_bytes", report->hot_cache_bytes);
    put_bytes(object, "burst_reserve_bytes", report->burst_reserve_bytes);
    put_bytes(object, "margin_bytes", report->margin_bytes);
    put_number(object, "reaction_s", report->reaction_s);
    put_number(object, "deflate_bytes_per_s", report->deflate_bytes_per_s);
}

static void append_setting(void *list, const struct setting_value *setting)
{
    json_t *object = json_object();
    put_text(object, "key", setting->key);
    put_new_text(object, "value", printable_text(setting->value));
    put_new_text(object, "origin", printable_text(setting->origin));
    put_flag(object, "is_default", setting->is_default);
    json_array_append_new(list, object);
}

static json_t *adviser_list(const struct managed_vm *vm)
{
    struct explanation explanation = guest_explain(vm->guest);
    json_t *list = json_array();
    for (enum adviser adviser = 0; adviser < ADVISER_COUNT; adviser++) {
        const struct figure *figure = &explanation.figures[adviser];
        bool advises = figure->size_bytes > 0;
        json_t *object = json_object();
        put_text(object, "name", adviser_name(adviser));
        put_bytes(object, "size_bytes", advises ? figure->size_bytes : UNKNOWN);
        put_text(object, "reason", advises ? reason_name(figure->reason) : nullptr);
        put_flag(object, "won", advises && adviser == explanation.winner);
        json_array_append_new(list, object);
    }
    return list;
}

static json_t *timed_job_list(const struct managed_vm *vm)
{
    struct timetable table = guest_save(vm->guest).timetable;
    double unix_s = (double)g_get_real_time() / G_USEC_PER_SEC;
    json_t *list = json_array();
    for (const struct timed_job *job = table.jobs; job < table.jobs + TIMED_JOBS; job++) {
        if (job->period_s == 0)
            continue;
        json_t *object = json_object();
        put_number(object, "period_s", job->period_s);
        put_number(object, "due_in_s", MAX(job->due_s - unix_s, 0));
        put_bytes(object, "rise_bytes", job->height_mib * MIB);
        json_array_append_new(list, object);
    }
    return list;
}

json_t *explain_document(const struct daemon *daemon, const struct managed_vm *vm, double now_s)
{
    struct guest_report report = shown_report(vm);
    json_t *document = vm_document(vm, VIEW_FULL, now_s);
    put_flag(document, "dry_run", daemon->is_dry_run);
    put_number(document, "interval_s", daemon->policy.interval_s);
    put(document, "window_bytes", window_list(vm));
    put_forecast(put_object(document, "fit"), &report.estimate, daemon->policy.interval_s);
    put_headroom(put_object(document, "headroom"), vm, &report);
    put(document, "advisers", adviser_list(vm));
    put(document, "timed_jobs", timed_job_list(vm));
    put_bytes(document, "grant_bytes", report.grant_bytes);

    json_t *counts = put_object(document, "counts");
    put_count(counts, "samples", vm->counts.samples);
    put_count(counts, "grows", vm->counts.grows);
    put_count(counts, "shrinks", vm->counts.shrinks);
    put_count(counts, "distresses", vm->counts.distresses);

    json_t *settings = json_array();
    vm_settings_each(daemon->config, vm->source, append_setting, settings);
    put(document, "settings", settings);
    return document;
}
