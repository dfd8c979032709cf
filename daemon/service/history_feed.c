#include "service/history_feed.h"

#include "service/troubles.h"
#include "service/vm_list.h"

#include <time.h>

static void on_trouble(void *troubles, const char *problem)
{
    troubles_set(troubles, "history", problem);
}

struct history *history_feed_open(const struct daemon *daemon)
{
    return history_new(daemon->loop, on_trouble, daemon->troubles);
}

void history_feed_configure(const struct daemon *daemon)
{
    const struct daemon_settings *settings = config_daemon(daemon->config);
    history_configure(daemon->history, settings->state_dir, settings->history_limit_bytes);
}

static bool is_answering(enum guest_state state)
{
    return state != STATE_BOOTING && state != STATE_UNREACHABLE && state != STATE_NO_DRIVER &&
           state != STATE_NO_STATISTICS;
}

static enum yield yield_of(const struct guest_report *report)
{
    enum guest_state state = report->state;
    if (!is_answering(state) || state == STATE_HELD || state == STATE_RELEASED ||
        state == STATE_HANDS_OFF || state == STATE_OBSTRUCTED)
        return YIELD_NEVER;
    return report->reclaim == RECLAIM_PRESSURE ? YIELD_IN_SHORTAGE : YIELD_ALWAYS;
}

static struct vm_reading reading_of(const struct managed_vm *vm)
{
    struct guest_report report = guest_report(vm->guest);
    bool is_known = is_answering(report.state) && report.need_bytes != UNKNOWN;
    return (struct vm_reading){
        .yield = yield_of(&report),
        .keeps_cache = vm->policy.cache == CACHE_KEEP,
        .reports_free_pages = vm->facts.has_free_page_reporting,
        .was_shrunk = vm->counts.shrinks > 0,
        .squeezed = report.squeezed,
        .configured_bytes = vm->facts.configured_bytes,
        .floor_bytes = vm->policy.floor_bytes,
        .ceiling_bytes = vm->policy.ceiling_bytes,
        .headroom_bytes = max_bytes(vm->policy.min_headroom_bytes,
                                    max_bytes(report.burst_reserve_bytes, report.margin_bytes)),
        .size_bytes = vm->real_size_bytes,
        .need_bytes = is_known ? max_bytes(report.need_bytes, report.peak_need_bytes) : UNKNOWN,
        /* A dry run hides the cache that it imagines to have taken. */
        .cache_bytes = is_known && report.cache_bytes != UNKNOWN
                           ? report.cache_bytes + vm->dry_run.evicted_bytes
                           : UNKNOWN,
        .hot_cache_bytes = report.hot_cache_bytes,
        .resident_bytes = vm->real_rss_bytes,
        .saved_bytes = savings_bytes(&vm->savings),
        .shared_bytes = vm->dry_run.shared_bytes,
        .imagined_saved_bytes = vm->dry_run.freed_bytes,
        .harm = {(int64_t)vm->counts.distresses, vm->harm.totals.reread_bytes},
    };
}

static struct host_figures figures_of(const struct daemon *daemon)
{
    const struct host_reading *host = &daemon->host_reading;
    int64_t spare_bytes = host->available_bytes - daemon->policy.reserve_bytes;
    for (size_t i = 0; i < MOST_LIMITS; i++)
        if (host->limits[i].total_bytes > 0)
            spare_bytes = min_bytes(spare_bytes, host->limits[i].available_bytes);
    return (struct host_figures){
        .dry_run = daemon->is_dry_run,
        .shortage = controller_budget(daemon->controller).shortage,
        .total_bytes = host->total_bytes,
        .available_bytes = host->available_bytes,
        .spare_bytes = spare_bytes,
        .reserve_bytes = daemon->policy.reserve_bytes,
        .budget_bytes = daemon->policy.budget_bytes,
    };
}

void history_feed(const struct daemon *daemon, double now_s)
{
    struct host_figures host = figures_of(daemon);
    history_begin_tick(daemon->history, &host, now_s, time(nullptr));
    const GPtrArray *vms = daemon->vm_list->vms;
    for (guint i = 0; i < vms->len; i++) {
        const struct managed_vm *vm = vms->pdata[i];
        struct vm_reading reading = reading_of(vm);
        history_add_vm(daemon->history, vm->escaped_key, vm->label, &reading);
    }
    history_end_tick(daemon->history);
}
