#include "service/operator/metrics.h"

#include "host/clock.h"
#include "service/operator/sorted_vms.h"
#include "service/operator/totals.h"
#include "service/recording.h"
#include "service/troubles.h"

#include <math.h>
#include <stdio.h>

#define PIECE_BYTES 60000

enum vm_metric {
    VM_STATE,
    VM_SIZE,
    VM_TARGET,
    VM_NEED,
    VM_AVAILABLE,
    VM_CACHE,
    VM_HEADROOM,
    VM_FLOOR,
    VM_CEILING,
    VM_RSS,
    VM_SAVED,
    VM_SQUEEZED,
    VM_SQUEEZED_TIME,
    VM_REREAD,
    VM_MARGIN,
    VM_DEFLATE_ON_OOM,
    VM_SAMPLE_AGE,
    VM_SAMPLES,
    VM_GROWS,
    VM_SHRINKS,
    VM_DISTRESSES,
    VM_METRIC_COUNT,
};

/* Names lack their prefix. One that ends in _total is a counter. */
struct family {
    const char *name;
    const char *help;
};

static const struct family vm_families[VM_METRIC_COUNT] = {
    [VM_STATE] = {"vm_state", "1, with the VM's present state as a label."},
    [VM_SIZE] = {"vm_size_bytes", "Memory that the balloon leaves to the guest."},
    [VM_TARGET] = {"vm_target_bytes", "The size last asked for."},
    [VM_NEED] = {"vm_need_bytes", "Size less available memory."},
    [VM_AVAILABLE] = {"vm_available_bytes", "Free memory and reclaimable cache in the guest."},
    [VM_CACHE] = {"vm_cache_bytes", "The part of available memory that is cache."},
    [VM_HEADROOM] = {"vm_headroom_bytes", "Spare memory that the VM should have above its need."},
    [VM_FLOOR] = {"vm_floor_bytes", "The least size allowed."},
    [VM_CEILING] = {"vm_ceiling_bytes", "The greatest size allowed."},
    [VM_RSS] = {"vm_rss_bytes", "Host memory that the QEMU process occupies."},
    [VM_SAVED] = {"vm_saved_bytes", "Host memory that shrinks freed, less what has been regained."},
    [VM_SQUEEZED] = {"vm_squeezed", "1 if a shortage keeps the VM smaller than it would be."},
    [VM_SQUEEZED_TIME] = {"vm_squeezed_seconds_total", "Time held below its wish by a shortage."},
    [VM_REREAD] = {"vm_reread_bytes_total", "Upper bound on disk reads caused by taking cache."},
    [VM_MARGIN] = {"vm_margin_bytes", "Available memory that only a shortage takes."},
    [VM_DEFLATE_ON_OOM] = {"vm_deflate_on_oom", "1 if the guest is known to use deflate-on-oom."},
    [VM_SAMPLE_AGE] = {"vm_sample_age_seconds", "Time since the last usable statistics."},
    [VM_SAMPLES] = {"vm_samples_total", "Times that statistics were read."},
    [VM_GROWS] = {"vm_grows_total", "Targets that gave the VM memory."},
    [VM_SHRINKS] = {"vm_shrinks_total", "Targets that took memory from the VM."},
    [VM_DISTRESSES] = {"vm_distresses_total", "Times that the guest fell into distress."},
};

struct scrape {
    const struct daemon *daemon;
    struct sorted_vms *sorted;
    GPtrArray *labels; /* of each VM in `sorted` */
    GString *piece;
    bool begun;
    enum vm_metric metric;
    size_t position;
};

static double known(int64_t bytes)
{
    return bytes == UNKNOWN ? NAN : (double)bytes;
}

/* NAN where the figure is unknown. */
static double vm_value(enum vm_metric metric, const struct managed_vm *vm,
                       const struct guest_report *report, double now_s)
{
    const double values[VM_METRIC_COUNT] = {
        [VM_STATE] = 1,
        [VM_SIZE] = known(report->actual_bytes),
        [VM_TARGET] = known(report->target_bytes),
        [VM_NEED] = known(report->need_bytes),
        [VM_AVAILABLE] = known(report->available_bytes),
        [VM_CACHE] = known(report->cache_bytes),
        [VM_HEADROOM] = known(report->estimate.headroom_bytes),
        [VM_FLOOR] = known(vm->policy.floor_bytes),
        [VM_CEILING] = known(vm->policy.ceiling_bytes),
        [VM_RSS] = known(report->rss_bytes),
        [VM_SAVED] = known(savings_bytes(&vm->savings)),
        [VM_SQUEEZED] = report->squeezed,
        [VM_SQUEEZED_TIME] = vm->harm.totals.squeezed_s,
        [VM_REREAD] = known(vm->harm.totals.reread_bytes),
        [VM_MARGIN] = known(report->margin_bytes),
        [VM_DEFLATE_ON_OOM] = vm->facts.deflate_on_oom,
        [VM_SAMPLE_AGE] = report->sampled_s > 0 ? now_s - report->sampled_s : NAN,
        [VM_SAMPLES] = (double)vm->counts.samples,
        [VM_GROWS] = (double)vm->counts.grows,
        [VM_SHRINKS] = (double)vm->counts.shrinks,
        [VM_DISTRESSES] = (double)vm->counts.distresses,
    };
    return values[metric];
}

static void append_family(GString *out, struct family family)
{
    g_string_append_printf(out, "# HELP aerostat_%s %s\n# TYPE aerostat_%s %s\n", family.name,
                           family.help, family.name,
                           g_str_has_suffix(family.name, "_total") ? "counter" : "gauge");
}

/* An unknown value has no series. */
static void append_series(GString *out, const char *name, const char *labels, double value)
{
    if (!isfinite(value))
        return;
    char number[32];
    if (value == floor(value) && fabs(value) < 1e18) /* several times faster than %g */
        snprintf(number, sizeof number, " %lld\n", (long long)value);
    else
        snprintf(number, sizeof number, " %.10g\n", value);
    g_string_append(out, "aerostat_");
    g_string_append(out, name);
    if (labels) {
        g_string_append_c(out, '{');
        g_string_append(out, labels);
        g_string_append_c(out, '}');
    }
    g_string_append(out, number);
}

static void append_counts(GString *out, const struct totals *totals)
{
    append_family(out, (struct family){"build_info", "1, with the version as a label."});
    append_series(out, "build_info", "version=\"" AEROSTAT_VERSION "\"", 1);
    append_family(out, (struct family){"vms", "VMs in each state."});
    for (enum guest_state state = 0; state < STATE_COUNT; state++) {
        g_autofree char *label = g_strdup_printf("state=\"%s\"", state_name(state));
        append_series(out, "vms", label, totals->state_counts[state]);
    }
}

static void append_host(GString *out, const struct daemon *daemon)
{
    struct budget_summary budget = controller_budget(daemon->controller);
    struct totals totals = sum_vms(daemon);
    const struct host_reading *host = &daemon->host_reading;
    const struct {
        struct family family;
        double value;
    } metrics[] = {
        {{"uptime_seconds", "Time since the daemon started."}, clock_now_s() - daemon->started_s},
        {{"ticks_total", "Completed ticks."}, (double)daemon->tick_count},
        {{"tick_duration_seconds", "Time that the last tick took."}, daemon->tick_duration_s},
        {{"dry_run", "1 if no balloon is moved."}, daemon->is_dry_run},
        {{"last_reload_successful", "0 if the last reload was refused."},
         !daemon->last_reload_failed},
        {{"troubles", "Things that the daemon cannot use now, such as sockets."},
         g_hash_table_size(daemon->troubles->problems)},
        {{"dropped_log_entries_total", "Entries lost while the log was not being read."},
         (double)journal_dropped_entries(daemon->journal)},
        {{"dropped_recording_rows_total", "Rows lost to a slow or failing record_dir."},
         (double)recording_dropped_rows(daemon->recording)},
        {{"host_memory_bytes", "RAM outside hugepages, within a container's limit."},
         known(host->total_bytes)},
        {{"host_available_bytes", "The host's available memory, with reclaimable ARC."},
         known(host->available_bytes)},
        {{"host_reserve_bytes", "What an automatic budget keeps available for the host."},
         known(daemon->policy.reserve_bytes)},
        {{"host_pressure_ratio", "Share of the last minute in which tasks waited for memory."},
         host->pressure_percent / 100},
        {{"budget_capacity_bytes", "The most that the VMs may hold now."},
         known(budget.capacity_bytes)},
        {{"budget_committed_bytes", "What the VMs hold: their sizes, or under auto their RSS."},
         known(budget.committed_bytes)},
        {{"shortage", "1 while the host is short of memory."}, budget.shortage},
        {{"needs_exceed_capacity", "1 while the VMs need more than there is; 0 in a dry run."},
         budget.needs_exceed_capacity && !daemon->is_dry_run},
        {{"ballooned_bytes", "What all balloons hold."}, known(totals.ballooned_bytes)},
        {{"saved_bytes", "What the host got back from all VMs, by RSS."},
         known(totals.saved_bytes)},
    };
    append_counts(out, &totals);
    for (size_t i = 0; i < G_N_ELEMENTS(metrics); i++) {
        append_family(out, metrics[i].family);
        append_series(out, metrics[i].family.name, nullptr, metrics[i].value);
    }
}

static void append_vm(struct scrape *scrape, double now_s)
{
    const struct managed_vm *vm = sorted_vms_at(scrape->sorted, scrape->position);
    if (!vm)
        return;
    struct guest_report report = shown_report(vm);
    const char *labels = scrape->labels->pdata[scrape->position];
    g_autofree char *with_state =
        scrape->metric == VM_STATE
            ? g_strconcat(labels, ",state=\"", state_name(report.state), "\"", nullptr)
            : nullptr;
    append_series(scrape->piece, vm_families[scrape->metric].name, with_state ? with_state : labels,
                  vm_value(scrape->metric, vm, &report, now_s));
}

static char *vm_labels(const struct managed_vm *vm)
{
    g_autoptr(GString) name = g_string_new(vm->label);
    g_string_replace(name, "\\", "\\\\", 0);
    g_string_replace(name, "\"", "\\\"", 0);
    return g_strconcat("vm=\"", name->str, "\",key=\"", vm->escaped_key, "\"", nullptr);
}

struct scrape *scrape_new(const struct daemon *daemon)
{
    struct scrape *scrape = g_new0(struct scrape, 1);
    scrape->daemon = daemon;
    scrape->sorted = sorted_vms_new(daemon->vm_list->vms);
    scrape->piece = g_string_new(nullptr);
    scrape->labels = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < sorted_vms_length(scrape->sorted); i++)
        g_ptr_array_add(scrape->labels, vm_labels(sorted_vms_at(scrape->sorted, i)));
    return scrape;
}

void scrape_free(struct scrape *scrape)
{
    sorted_vms_free(scrape->sorted);
    g_ptr_array_unref(scrape->labels);
    g_string_free(scrape->piece, TRUE);
    g_free(scrape);
}

const GString *scrape_next(struct scrape *scrape)
{
    GString *piece = g_string_truncate(scrape->piece, 0);
    if (!scrape->begun)
        append_host(piece, scrape->daemon);
    scrape->begun = true;

    double now_s = clock_now_s();
    size_t length = sorted_vms_length(scrape->sorted);
    while (length > 0 && scrape->metric < VM_METRIC_COUNT && piece->len < PIECE_BYTES) {
        if (scrape->position == 0)
            append_family(piece, vm_families[scrape->metric]);
        append_vm(scrape, now_s);
        if (++scrape->position == length) {
            scrape->position = 0;
            scrape->metric++;
        }
    }
    return piece->len > 0 ? piece : nullptr;
}
