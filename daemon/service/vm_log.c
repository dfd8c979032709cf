#include "service/vm_log.h"

#include "service/journal.h"
#include "service/managed_vm.h"
#include "service/state_text.h"
#include "text/text.h"

#include <math.h>

#define RUN_GAP_S 2.5        /* beyond one tick */
#define CACHE_RUN_GAP_S 12.0 /* cache is taken in slow steps */
#define LONGEST_RUN_S 60.0
#define SMALLEST_RUN_BYTES (8 * MIB)     /* less waits to be told with the next */
#define SMALLEST_REREAD_BYTES (64 * MIB) /* likewise */

/* A guest that flaps may log a burst of entries, then one of each kind in each such time. */
#define ENTRY_BURST 12
#define STATE_ENTRY_COST_S 10.0
#define RESIZE_ENTRY_COST_S 3.0
#define SQUEEZE_PAUSE_S 10.0 /* A shorter one does not end it. */
#define HARM_ENTRY_COST_S 30.0

static bool pay_for_entry(double *paid_s, double cost_s, double now_s)
{
    double base_s = fmax(*paid_s, now_s);
    if (base_s > now_s + ENTRY_BURST * cost_s)
        return false;
    *paid_s = base_s + cost_s;
    return true;
}

static const char *dry_run_mark(const struct managed_vm *vm)
{
    return vm->daemon->is_dry_run ? " [dry run]" : "";
}

static const char *reason_words(enum reason reason, bool grows)
{
    static const struct {
        const char *growing;
        const char *shrinking;
    } words[REASON_COUNT] = {
        [REASON_FORECAST] = {"its need is forecast to rise", nullptr},
        [REASON_FLOOR] = {"keeping clear of its floor", "down to its floor"},
        [REASON_CEILING] = {"up to its ceiling", "it was above its ceiling"},
        [REASON_CACHE] = {"making room for its page cache", "down to the page cache that it uses"},
        [REASON_BURST] = {"staying ahead of a burst", "down to its reserve for bursts"},
        [REASON_DISTRESS] = {"relieving its distress", "its distress has eased"},
        [REASON_SHORTAGE] = {"as much as a shortage allows", "memory is short"},
        [REASON_ROOM] = {"there is room again", nullptr},
        [REASON_REBOOT] = {"it is booting", "it is booting"},
        [REASON_RELEASE] = {"giving its memory back", "back to its configured size"},
        [REASON_MARGIN] = {"restoring its margin of available memory",
                           "down to its margin of available memory"},
        [REASON_COLD_CACHE] = {"making room for its page cache",
                               "taking page cache that seems unused"},
        [REASON_TRIM] = {"the trim is over", "trimming its cold memory"},
        [REASON_TIMED_JOB] = {"a job is due by the clock",
                              "down to the room for a job that is due"},
    };
    const char *chosen = grows ? words[reason].growing : words[reason].shrinking;
    if (chosen)
        return chosen;
    return grows ? "it needs more" : "it has memory to spare";
}

static bool is_growth(const struct order *order)
{
    return order->target_bytes >= order->from_bytes;
}

/* An operator should see these at once, and not merged into a run with another reason. */
static bool is_notable(enum reason reason)
{
    return reason == REASON_DISTRESS || reason == REASON_REBOOT || reason == REASON_RELEASE;
}

static bool is_worth_telling(const struct order *run)
{
    return llabs(run->target_bytes - run->from_bytes) >= SMALLEST_RUN_BYTES;
}

static void log_resize(const struct managed_vm *vm, const struct order *order, int64_t need_bytes,
                       const char *why, const char *mark)
{
    g_autoptr(GString) numbers = g_string_new(nullptr);
    if (need_bytes != UNKNOWN)
        g_string_printf(numbers, "need %s, headroom %s, ", size_text(need_bytes).text,
                        size_text(max_bytes(order->target_bytes - need_bytes, 0)).text);
    struct message_fields fields = {.vm = vm->label,
                                    .reason = reason_name(order->reason),
                                    .old_bytes = order->from_bytes,
                                    .new_bytes = order->target_bytes,
                                    .need_bytes = need_bytes};
    journal_log(vm->daemon->journal, MESSAGE_RESIZED, &fields, "%s -> %s (%sfloor %s): %s%s",
                size_text_beside(order->from_bytes, order->target_bytes).text,
                size_text_beside(order->target_bytes, order->from_bytes).text, numbers->str,
                size_text(vm->policy.floor_bytes).text, why, mark);
}

void vm_log_flush(struct vm_log *log, const struct managed_vm *vm)
{
    if (!log->has_run || !is_worth_telling(&log->run))
        return;
    log->has_run = false;
    log_resize(vm, &log->run, log->run_need_bytes,
               reason_words(log->run.reason, is_growth(&log->run)), dry_run_mark(vm));
}

/* Over the rate limit the run stays open, and takes in the orders that follow. */
static void end_run(struct vm_log *log, const struct managed_vm *vm, double now_s)
{
    if (log->has_run && is_worth_telling(&log->run) &&
        pay_for_entry(&log->resizes_paid_s, RESIZE_ENTRY_COST_S, now_s))
        vm_log_flush(log, vm);
}

void vm_log_order(struct vm_log *log, const struct managed_vm *vm,
                  const struct guest_report *report, const struct order *order, double now_s)
{
    struct order *run = &log->run;
    bool continues_run = is_growth(run) == is_growth(order) &&
                         run->target_bytes == order->from_bytes &&
                         is_notable(run->reason) == is_notable(order->reason);
    if (!continues_run)
        end_run(log, vm, now_s);
    if (!log->has_run || run->target_bytes != order->from_bytes) {
        log->has_run = true;
        run->from_bytes = order->from_bytes;
    }
    if (!is_worth_telling(run) || run->from_bytes == order->from_bytes)
        log->run_started_s = now_s;
    run->target_bytes = order->target_bytes;
    run->reason = order->reason;
    log->run_need_bytes = report->need_bytes;

    bool takes_cache =
        order->reason == REASON_COLD_CACHE || (order->reason == REASON_TRIM && !is_growth(order));
    double gap_s = takes_cache ? CACHE_RUN_GAP_S : RUN_GAP_S;
    log->run_ends_s =
        fmin(now_s + vm->daemon->policy.interval_s + gap_s, log->run_started_s + LONGEST_RUN_S);
    if (is_notable(order->reason))
        end_run(log, vm, now_s);
}

static enum message message_for(enum guest_state state)
{
    if (state == STATE_DISTRESSED)
        return MESSAGE_DISTRESS;
    if (state == STATE_YIELDING)
        return MESSAGE_YIELDING;
    if (state == STATE_UNREACHABLE)
        return MESSAGE_UNREACHABLE;
    return state >= STATE_NO_DRIVER ? MESSAGE_LEFT_ALONE : MESSAGE_STATE;
}

static void log_state(struct vm_log *log, const struct managed_vm *vm,
                      const struct guest_report *report, double now_s)
{
    bool awaits_driver = is_awaiting_driver(vm, report, now_s);
    bool unchanged = log->has_logged_state && report->state == log->state &&
                     vm->facts.obstacle == log->obstacle &&
                     awaits_driver == log->is_awaiting_driver;
    bool too_early_to_say = report->state == STATE_WARMING_UP && report->need_bytes == UNKNOWN;
    if (unchanged || too_early_to_say ||
        !pay_for_entry(&log->states_paid_s, STATE_ENTRY_COST_S, now_s))
        return;
    log->has_logged_state = true;
    log->state = report->state;
    log->obstacle = vm->facts.obstacle;
    log->is_awaiting_driver = awaits_driver;

    struct message_fields fields = {.vm = vm->label, .reason = state_name(report->state)};
    if (report->state == STATE_DISTRESSED)
        fields.reason = distress_name(report->distress);
    else if (report->state == STATE_OBSTRUCTED)
        fields.reason = obstacle_name(vm->facts.obstacle);
    bool is_imagined = vm->daemon->is_dry_run && report->state == STATE_DISTRESSED;
    g_autofree char *sentence = state_text(vm, report, now_s);
    journal_log(vm->daemon->journal,
                awaits_driver || is_imagined ? MESSAGE_STATE : message_for(report->state), &fields,
                "%s%s", sentence, is_imagined ? dry_run_mark(vm) : "");
}

static void log_harm_totals(struct vm_log *log, const struct managed_vm *vm, const char *news)
{
    log->reread_bytes = vm->harm.totals.reread_bytes;
    g_autofree char *totals = harm_text(vm->harm.totals.squeezed_s, log->reread_bytes);
    journal_log(vm->daemon->journal, MESSAGE_HARM, &(struct message_fields){.vm = vm->label},
                "%s; so far: %s", news, totals);
}

static void log_harm(struct vm_log *log, const struct managed_vm *vm,
                     const struct guest_report *report, double now_s)
{
    bool is_margin_taken = report->squeezed && report->available_bytes != UNKNOWN &&
                           report->available_bytes < report->margin_bytes;
    if (report->squeezed)
        log->squeezed_until_s = now_s + SQUEEZE_PAUSE_S;
    bool is_squeezed = now_s < log->squeezed_until_s;
    bool is_squeeze_news = is_squeezed != log->is_squeezed;
    bool is_margin_news = is_margin_taken && !log->is_margin_taken;
    bool is_reread_news =
        vm->harm.totals.reread_bytes >= max_bytes(2 * log->reread_bytes, SMALLEST_REREAD_BYTES);
    if (!(is_squeeze_news || is_margin_news || is_reread_news) ||
        !pay_for_entry(&log->harm_paid_s, HARM_ENTRY_COST_S, now_s))
        return;

    struct journal *journal = vm->daemon->journal;
    struct message_fields fields = {.vm = vm->label};
    if (is_squeeze_news && is_squeezed)
        journal_log(journal, MESSAGE_SQUEEZED, &fields,
                    "held below its wish, as memory is short: it may be slower");
    else if (is_squeeze_news)
        log_harm_totals(log, vm, "no longer held below its wish");
    else if (is_reread_news)
        log_harm_totals(log, vm, "it reads from disk after losing page cache");
    if (is_margin_news)
        journal_log(journal, MESSAGE_MARGIN_TAKEN, &fields,
                    "the shortage has taken its margin: %s is available in it, of the %s that it "
                    "keeps with room; programs such as earlyoom may act",
                    size_text_beside(report->available_bytes, report->margin_bytes).text,
                    size_text_beside(report->margin_bytes, report->available_bytes).text);
    log->is_squeezed = is_squeezed;
    log->is_margin_taken = is_squeezed && (log->is_margin_taken || is_margin_taken);
}

static void log_read_limit(struct vm_log *log, const struct managed_vm *vm, double now_s)
{
    const struct read_limit *limit = &vm->source->read_limit;
    bool is_limited = limit->bytes_per_s > 0;
    if (is_limited == log->is_read_limited || (limit->has_failed && !is_limited) ||
        !pay_for_entry(&log->harm_paid_s, HARM_ENTRY_COST_S, now_s))
        return;
    log->is_read_limited = is_limited;
    struct message_fields fields = {.vm = vm->label};
    if (is_limited)
        journal_log(
            vm->daemon->journal, MESSAGE_READS_SLOWED, &fields,
            "its disk reads are slowed until balloons have made room, at first to %s a second",
            size_text(limit->bytes_per_s).text);
    else
        journal_log(vm->daemon->journal, MESSAGE_STATE, &fields,
                    "its disk reads are no longer slowed");
}

void vm_log_update(struct vm_log *log, const struct managed_vm *vm,
                   const struct guest_report *report, double now_s)
{
    if (now_s >= log->run_ends_s)
        end_run(log, vm, now_s);
    log_state(log, vm, report, now_s);
    log_read_limit(log, vm, now_s);
    if (!vm->daemon->is_dry_run)
        log_harm(log, vm, report, now_s);
}

void vm_log_found(struct vm_log *log, const struct managed_vm *vm)
{
    log->reread_bytes = vm->harm.totals.reread_bytes;
    journal_log(vm->daemon->journal, MESSAGE_VM_FOUND, &(struct message_fields){.vm = vm->label},
                "found through %s, with %s of memory (floor %s, ceiling %s)", vm->source->backend,
                size_text(vm->facts.configured_bytes).text, size_text(vm->policy.floor_bytes).text,
                size_text(vm->policy.ceiling_bytes).text);
}

void vm_log_gone(struct vm_log *log, const struct managed_vm *vm)
{
    vm_log_flush(log, vm);
    journal_log(vm->daemon->journal, MESSAGE_VM_GONE, &(struct message_fields){.vm = vm->label},
                "gone: it has stopped or moved away");
}

void vm_log_raised(struct vm_log *log, const struct managed_vm *vm)
{
    vm_log_flush(log, vm);
    struct order raise = {vm->real_size_bytes, vm->facts.configured_bytes, REASON_RELEASE};
    log_resize(vm, &raise, UNKNOWN,
               "really raised, though this is a dry run: it was started at its minimum, and "
               "nothing else would raise it",
               "");
}
