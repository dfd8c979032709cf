#include "service/narration.h"

#include "service/journal.h"
#include "text/text.h"

#include <math.h>

#define RUN_GAP_S 2.5        /* beyond one tick */
#define PROBE_RUN_GAP_S 12.0 /* cache is taken in slow steps */
#define LONGEST_RUN_S 60.0
#define SMALLEST_RUN_BYTES (8 * MIB) /* less waits to be told with the next */

/* A guest that flaps may log a burst of entries, then one state or resize in each such time. */
#define ENTRY_BURST 12
#define STATE_ENTRY_COST_S 10.0
#define RESIZE_ENTRY_COST_S 3.0

static bool spend_credit(double *spent_s, double cost_s, double now_s)
{
    double base_s = fmax(*spent_s, now_s);
    if (base_s > now_s + ENTRY_BURST * cost_s)
        return false;
    *spent_s = base_s + cost_s;
    return true;
}

static const char *reason_words(enum reason reason, bool grows)
{
    static const char *const words[REASON_COUNT] = {
        [REASON_FORECAST] = "its need is forecast to rise",
        [REASON_FLOOR] = "it is near its floor",
        [REASON_CEILING] = "it was above its ceiling",
        [REASON_CACHE] = "sized for its page cache",
        [REASON_BURST] = "staying ahead of a burst",
        [REASON_DISTRESS] = "relieving its distress",
        [REASON_SHORTAGE] = "the host is short of memory",
        [REASON_ROOM] = "the host has room again",
        [REASON_REBOOT] = "it is booting",
        [REASON_RELEASE] = "giving its memory back",
    };
    if (words[reason])
        return words[reason];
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

void narrate_flush(struct vm_narration *narration, const struct service *service,
                   const struct managed_vm *vm)
{
    const struct order *run = &narration->run;
    const struct guest_report *report = &narration->run_report;
    if (!narration->in_run || !is_worth_telling(run))
        return;
    narration->in_run = false;

    g_autoptr(GString) numbers = g_string_new(NULL);
    if (report->need_bytes != UNKNOWN)
        g_string_printf(numbers, "need %s, headroom %s, ", size_text(report->need_bytes).text,
                        size_text(max_bytes(run->target_bytes - report->need_bytes, 0)).text);
    struct message_fields fields = {.vm = vm->label,
                                    .reason = reason_name(run->reason),
                                    .old_bytes = run->from_bytes,
                                    .new_bytes = run->target_bytes,
                                    .need_bytes = report->need_bytes};
    journal_log(MESSAGE_RESIZED, &fields, "%s -> %s (%sfloor %s): %s%s",
                size_text(run->from_bytes).text, size_text(run->target_bytes).text, numbers->str,
                size_text(vm->policy.floor_bytes).text, reason_words(run->reason, is_growth(run)),
                service->policy.dry_run ? " [dry run]" : "");
}

/* Without credit the run stays open, and takes in the orders that follow. */
static void end_run(struct vm_narration *narration, const struct service *service,
                    const struct managed_vm *vm, double now_s)
{
    if (narration->in_run && is_worth_telling(&narration->run) &&
        spend_credit(&narration->resizes_spent_s, RESIZE_ENTRY_COST_S, now_s))
        narrate_flush(narration, service, vm);
}

void narrate_order(struct vm_narration *narration, const struct service *service,
                   struct managed_vm *vm, const struct order *order, double now_s)
{
    struct order *run = &narration->run;
    bool same_story = is_growth(run) == is_growth(order) &&
                      run->target_bytes == order->from_bytes &&
                      is_notable(run->reason) == is_notable(order->reason);
    if (!same_story)
        end_run(narration, service, vm, now_s);
    if (!narration->in_run || run->target_bytes != order->from_bytes) {
        narration->in_run = true;
        run->from_bytes = order->from_bytes;
    }
    if (!is_worth_telling(run) || run->from_bytes == order->from_bytes)
        narration->run_started_s = now_s;
    run->target_bytes = order->target_bytes;
    run->reason = order->reason;
    narration->run_report = guest_report(vm->guest);

    double gap_s = order->reason == REASON_CACHE ? PROBE_RUN_GAP_S : RUN_GAP_S;
    narration->run_ends_s =
        fmin(now_s + service->policy.interval_s + gap_s, narration->run_started_s + LONGEST_RUN_S);
    if (is_notable(order->reason))
        end_run(narration, service, vm, now_s);
}

static enum message message_for(enum guest_state state)
{
    if (state == STATE_DISTRESSED)
        return MESSAGE_DISTRESS;
    if (state == STATE_YIELDING)
        return MESSAGE_YIELDING;
    return state >= STATE_NO_DRIVER ? MESSAGE_LEFT_ALONE : MESSAGE_STATE;
}

void narrate_vm(struct vm_narration *narration, const struct service *service,
                struct managed_vm *vm, double now_s)
{
    if (now_s >= narration->run_ends_s)
        end_run(narration, service, vm, now_s);

    struct guest_report report = guest_report(vm->guest);
    bool distressed = report.state == STATE_DISTRESSED;
    vm->distress_count += distressed && !narration->distressed;
    narration->distressed = distressed;

    bool unchanged = narration->introduced && report.state == narration->state &&
                     vm->facts.obstacle == narration->obstacle;
    bool too_early_to_say = report.state == STATE_WARMING_UP && report.need_bytes == UNKNOWN;
    if (unchanged || too_early_to_say ||
        !spend_credit(&narration->states_spent_s, STATE_ENTRY_COST_S, now_s))
        return;
    narration->introduced = true;
    narration->state = report.state;
    narration->obstacle = vm->facts.obstacle;

    struct message_fields fields = {.vm = vm->label, .reason = state_name(report.state)};
    if (distressed)
        fields.reason = distress_name(report.distress);
    else if (report.state == STATE_OBSTRUCTED)
        fields.reason = obstacle_name(vm->facts.obstacle);
    g_autofree char *sentence = describe_state(vm, &report, now_s);
    journal_log(message_for(report.state), &fields, "%s", sentence);
}

void narrate_budget(const struct budget_summary *before, const struct budget_summary *now)
{
    struct short_text held = size_text(now->committed_bytes);
    struct short_text capacity = size_text(now->capacity_bytes);
    if (now->shortage && !before->shortage)
        journal_log(MESSAGE_SHORTAGE, NULL,
                    "The host is short of memory: its VMs hold %s, and there is %s for them. "
                    "Taking what they can spare.",
                    held.text, capacity.text);
    if (now->needs_exceed_capacity && !before->needs_exceed_capacity)
        journal_log(MESSAGE_NEEDS_EXCEED_HOST, NULL,
                    "The VMs need more than the %s that there is for them, so growth is rationed "
                    "by shares. Move or stop a VM, or raise `budget`.",
                    capacity.text);
    if (!now->needs_exceed_capacity && before->needs_exceed_capacity)
        journal_log(MESSAGE_SHORTAGE_OVER, NULL, "The VMs' needs fit in %s again.", capacity.text);
    if (!now->shortage && before->shortage)
        journal_log(MESSAGE_SHORTAGE_OVER, NULL,
                    "The shortage is over: the VMs hold %s, and there is %s for them.", held.text,
                    capacity.text);
}

void narrate_trouble(struct service *service, const char *subject, const char *problem)
{
    if (!problem && g_hash_table_size(service->troubles) == 0)
        return;
    g_autofree char *shown_subject = printable_text(subject);
    g_autofree char *shown_problem = problem ? printable_text(problem) : NULL;
    if (g_strcmp0(g_hash_table_lookup(service->troubles, shown_subject), shown_problem) == 0)
        return;

    if (problem) {
        journal_log(MESSAGE_TROUBLE, NULL, "%s: %s", shown_subject, shown_problem);
        g_hash_table_replace(service->troubles, g_steal_pointer(&shown_subject),
                             g_steal_pointer(&shown_problem));
    } else {
        journal_log(MESSAGE_TROUBLE_OVER, NULL, "%s: the problem is over", shown_subject);
        g_hash_table_remove(service->troubles, shown_subject);
    }
}
