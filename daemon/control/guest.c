/* What happens to a guest: samples, events and the operator's commands go to the parts concerned.
 */
#include "control/guest.h"

static void handle(struct guest *guest, enum life_event event)
{
    lifecycle_handle(&guest->lifecycle, event, guest->now_s);
}

static const struct balloon_position *balloon_of(const struct guest *guest)
{
    return balloon_position(guest->balloon);
}

/* Pvestatd is its new master, and with no device there is nothing to order. */
static bool can_be_restored(const struct guest *guest)
{
    return guest->facts.obstacle != OBSTACLE_PVESTATD &&
           guest->facts.obstacle != OBSTACLE_NO_BALLOON;
}

static void take_charge(struct guest *guest)
{
    if (!guest_is_hands_off(guest) && can_be_restored(guest) &&
        guest->facts.obstacle != OBSTACLE_MIGRATING)
        lifecycle_owe_memory(&guest->lifecycle, true);
}

/* Ends each call: a guest that is left alone gets back what it is owed, and any other may grow. */
static void act(struct guest *guest)
{
    if (guest_is_left_alone(guest) && guest->lifecycle.must_restore_on_exit &&
        balloon_of(guest)->target_bytes != UNKNOWN) {
        trim_set_home(&guest->trim, 0);
        if (can_be_restored(guest))
            guest_raise(guest, guest->facts.configured_bytes, REASON_RELEASE);
        lifecycle_owe_memory(&guest->lifecycle, false);
    }
    guest_draw(guest);
}

static void start_afresh(struct guest *guest, enum life_event event)
{
    meter_start_afresh(&guest->meter);
    panel_start_afresh(&guest->panel);
    handle(guest, event);
    guest->wants_sample_now = true;
}

static void boot(struct guest *guest)
{
    start_afresh(guest, LIFE_REBOOTED);
    balloon_expect_boot(guest->balloon, guest->facts.maximum_bytes);
}

/* The hypervisor has moved `actual` and the target by itself: learn them anew. */
static void relocate(struct guest *guest)
{
    start_afresh(guest, LIFE_RELOCATED);
    balloon_forget(guest->balloon);
}

/* A pause, a migration or a lock will pass, and a guest that we shrank may need memory meanwhile.
 */
static void check_exclusion(struct guest *guest)
{
    enum obstacle obstacle = guest->facts.obstacle;
    bool will_pass = obstacle == OBSTACLE_PAUSED || obstacle == OBSTACLE_MIGRATING ||
                     obstacle == OBSTACLE_CONFIG_LOCK;
    bool is_excluded = guest_is_hands_off(guest) || (guest_is_obstructed(guest) && !will_pass);
    handle(guest, is_excluded ? LIFE_EXCLUDED : LIFE_INCLUDED);
}

struct guest *guest_create(struct controller *controller, const struct surroundings *host,
                           const struct vm_policy *policy, const struct vm_facts *facts,
                           double now_s)
{
    struct guest *guest = g_new(struct guest, 1);
    *guest = (struct guest){.controller = controller,
                            .host = host,
                            .policy = *policy,
                            .facts = *facts,
                            .now_s = now_s,
                            .balloon = balloon_new()};
    meter_init(&guest->meter);
    lifecycle_init(&guest->lifecycle, now_s);
    panel_init(&guest->panel);
    guest->demand = demand_adviser_open(guest->panel.states[ADVISER_DEMAND], policy);
    check_exclusion(guest);
    return guest;
}

void guest_destroy(struct guest *guest)
{
    demand_free(guest->demand);
    panel_clear(&guest->panel);
    g_free(guest->balloon);
    g_free(guest);
}

void guest_update(struct guest *guest, const struct vm_policy *policy, const struct vm_facts *facts,
                  double now_s)
{
    struct vm_facts before = guest->facts;
    guest->now_s = now_s;
    guest->policy = *policy;
    guest->facts = *facts;
    demand_adviser_open(guest->panel.states[ADVISER_DEMAND], policy);
    check_exclusion(guest);
    if (guest->meter.reading.is_known)
        lifecycle_warm_up(&guest->lifecycle, now_s + policy->warmup_s);
    if (facts->maximum_bytes != before.maximum_bytes)
        relocate(guest);
    if (facts->obstacle != before.obstacle || facts->driver != before.driver) {
        meter_expect_a_gap(&guest->meter);
        guest->wants_sample_now = true;
    }
    /* A driver that goes takes the balloon with it, and the next one obeys the old target. */
    if (facts->driver == DRIVER_ABSENT && before.driver == DRIVER_BOUND)
        boot(guest);
    act(guest);
}

void guest_notify(struct guest *guest, enum vm_event event, double now_s)
{
    guest->now_s = now_s;
    guest->wants_sample_now = true;
    if (event == EVENT_RESET)
        boot(guest);
    else if (event == EVENT_HOTPLUG || event == EVENT_MIGRATED)
        relocate(guest);
    else if (event == EVENT_POWERDOWN)
        handle(guest, LIFE_POWERDOWN);
    else if (event == EVENT_CONTACT_GAP)
        meter_expect_a_gap(&guest->meter);
    act(guest);
}

void guest_hold(struct guest *guest, enum hold hold, double now_s)
{
    guest->now_s = now_s;
    guest->wants_sample_now = true;
    lifecycle_hold(&guest->lifecycle, hold);
    if (hold == HOLD_NONE)
        handle(guest, LIFE_RESUMED);
    if (hold == HOLD_RELEASED && balloon_of(guest)->target_bytes < guest->facts.configured_bytes)
        take_charge(guest);
    act(guest);
}

static void signal_distress(struct guest *guest, enum distress cause)
{
    struct situation now = guest_situation(guest);
    distress_signal(guest->panel.states[ADVISER_DISTRESS], &now, cause);
}

/* The old target would go on pulling the guest down, so it is replaced whatever the budget says. */
static void withdraw_target(struct guest *guest, enum distress cause)
{
    int64_t actual_bytes = balloon_of(guest)->actual_bytes;
    int64_t most_bytes =
        actual_bytes <= guest->policy.ceiling_bytes ? guest->policy.ceiling_bytes : INT64_MAX;
    signal_distress(guest, cause);
    guest_raise(guest, min_bytes(actual_bytes + guest->policy.min_headroom_bytes, most_bytes),
                REASON_DISTRESS);
}

/* A guest deflates only for memory that it needs; anyone else's rise leaves it room to spare. */
static bool has_deflated_itself(const struct guest *guest, int64_t target_bytes)
{
    int64_t need_bytes = guest->meter.reading.urgent_need_bytes;
    return guest->facts.deflate_on_oom_offered && guest->meter.reading.is_known &&
           (guest->meter.unanswered_since_s > 0 ||
            need_bytes + guest->policy.min_headroom_bytes / 2 > target_bytes);
}

/* The order is our own if we knew this guest before a restart. Otherwise a new kernel is obeying
 * its platform's start size, or a target from before a reboot. */
static void stop_earlier_inflation(struct guest *guest, bool is_own_order)
{
    take_charge(guest);
    if (!is_own_order)
        boot(guest);
    if (guest->lifecycle.must_restore_on_exit)
        guest_raise(guest, balloon_of(guest)->actual_bytes,
                    is_own_order ? REASON_RELEASE : REASON_REBOOT);
}

/* It pulls a new kernel down, and must go even if the budget has nothing to add. */
static void replace_old_target(struct guest *guest)
{
    int64_t size_bytes = balloon_of(guest)->actual_bytes + BALLOON_TOLERANCE_BYTES;
    balloon_accept_size(guest->balloon, guest->now_s);
    guest_raise(guest, min_bytes(size_bytes, guest->policy.ceiling_bytes), REASON_REBOOT);
}

static void follow_balloon(struct guest *guest, enum balloon_event event, int64_t target_bytes)
{
    bool falls = event == BALLOON_FELL_UNASKED || event == BALLOON_EARLIER_INFLATION;
    bool is_booting = guest->lifecycle.phase == PHASE_BOOTING;
    if (is_booting && event == BALLOON_ROSE_UNASKED)
        return; /* A new kernel starts from its full size. */
    if (falls && guest->facts.starts_at_minimum)
        take_charge(guest);
    if (!guest->lifecycle.must_restore_on_exit || guest_is_left_alone(guest)) {
        balloon_accept_size(guest->balloon, guest->now_s);
    } else if (is_booting && event == BALLOON_FELL_UNASKED) {
        replace_old_target(guest);
    } else if (event == BALLOON_INFLATION_STALLED) {
        withdraw_target(guest, DISTRESS_STALLED_INFLATION);
    } else if (balloon_of(guest)->actual_bytes > target_bytes &&
               has_deflated_itself(guest, target_bytes)) {
        withdraw_target(guest, DISTRESS_SELF_DEFLATION);
    } else if (event == BALLOON_EARLIER_INFLATION) {
        stop_earlier_inflation(guest, guest->was_known_before);
    } else {
        handle(guest, LIFE_RIVAL_MOVED);
        trim_set_home(&guest->trim, 0);
        balloon_accept_size(guest->balloon, guest->now_s);
    }
}

static void follow_silence(struct guest *guest)
{
    bool is_small = balloon_of(guest)->target_bytes < guest->policy.ceiling_bytes;
    if (is_small && guest->lifecycle.phase != PHASE_SILENT &&
        !guest->lifecycle.must_restore_on_exit && !guest_is_left_alone(guest)) {
        take_charge(guest);
        balloon_expect_boot(guest->balloon, guest->facts.maximum_bytes);
    }
    if (is_small && guest->meter.reading.is_known && guest_situation(guest).is_held)
        signal_distress(guest, DISTRESS_SILENT);
    else
        handle(guest, LIFE_FELL_SILENT);
}

static void follow_meter(struct guest *guest, enum meter_event event)
{
    bool has_rebooted = event == METER_REBOOTED || event == METER_ACTUAL_STALE;
    if (event == METER_NEW_FIGURES || has_rebooted) {
        if (!guest_is_left_alone(guest))
            take_charge(guest);
        if (guest->lifecycle.phase != PHASE_YIELDING)
            guest->rival_need_bytes = guest->meter.reading.need_bytes;
        handle(guest, LIFE_ANSWERED);
        lifecycle_warm_up(&guest->lifecycle, guest->now_s + guest->policy.warmup_s);
    } else if (guest->facts.obstacle == OBSTACLE_PAUSED ||
               guest->facts.obstacle == OBSTACLE_MIGRATING) {
        meter_expect_a_gap(&guest->meter);
    } else if (event == METER_SILENT) {
        follow_silence(guest);
    } else if (event == METER_UNREACHABLE) {
        handle(guest, LIFE_LOST_CONTACT);
    }
    if (has_rebooted)
        boot(guest);
    /* It holds everything already, so any smaller target would be a cut. */
    if (event == METER_ACTUAL_STALE && guest->lifecycle.must_restore_on_exit)
        guest_raise(guest, guest->policy.ceiling_bytes, REASON_REBOOT);
}

/* A guest that is found small and will not be managed is restored, not stranded. */
static void meet(struct guest *guest)
{
    bool is_small =
        balloon_of(guest)->actual_bytes < guest->facts.configured_bytes - BALLOON_TOLERANCE_BYTES;
    bool may_yet_inflate = is_small || !guest->meter.reading.is_known;
    if (guest->facts.starts_at_minimum && !guest->was_known_before && may_yet_inflate)
        stop_earlier_inflation(guest, false);
    else if (is_small && guest_is_left_alone(guest))
        take_charge(guest);
    else if (is_small && guest->facts.driver == DRIVER_ABSENT &&
             guest->lifecycle.must_restore_on_exit)
        boot(guest);
}

/* It answers, and has its full size or has waited ten ticks for the budget to make room. */
static bool has_booted(const struct guest *guest)
{
    const struct balloon_position *balloon = balloon_of(guest);
    double waited_s = guest->now_s - guest->lifecycle.entered_s;
    return guest->meter.reading.is_new && balloon->has_arrived &&
           (balloon->target_bytes >= guest->policy.ceiling_bytes ||
            waited_s > 10 * fmax(guest->host->policy.interval_s, 1));
}

void guest_observe(struct guest *guest, const struct sample *sample)
{
    guest->now_s = sample->received_s;
    if (guest->lifecycle.phase == PHASE_BOOTING && sample->requested_s < guest->lifecycle.entered_s)
        return; /* It shows the old kernel, and would start the warm-up too soon. */
    bool is_first = balloon_of(guest)->target_bytes == UNKNOWN;
    int64_t target_bytes = balloon_last_target_bytes(guest->balloon);
    enum balloon_event movement = BALLOON_AS_ORDERED;
    if (sample_has_sizes(sample, &guest->facts))
        movement = balloon_observe(guest->balloon, sample, guest->facts.maximum_bytes);
    follow_meter(guest, meter_take(&guest->meter, sample, &guest->facts, &guest->policy));
    if (is_first && balloon_of(guest)->target_bytes != UNKNOWN)
        meet(guest);
    if (movement != BALLOON_AS_ORDERED)
        follow_balloon(guest, movement, target_bytes);
    else if (has_booted(guest))
        handle(guest, LIFE_BOOT_ENDED);

    struct situation now = guest_situation(guest);
    panel_observe(&guest->panel, &now);
    if (distress_record(guest->panel.states[ADVISER_DISTRESS]).signalled_s == guest->now_s)
        handle(guest, LIFE_DISTRESS);
    act(guest);
    guest->wants_sample_now = false;
}

struct claim guest_begin_tick(struct guest *guest, double now_s)
{
    guest->now_s = now_s;
    lifecycle_tick(&guest->lifecycle, now_s);
    balloon_tick(guest->balloon, now_s);
    struct situation now = guest_situation(guest);
    panel_tick(&guest->panel, &now);
    return guest_claim(guest);
}

void guest_end_tick(struct guest *guest, bool may_start_trim)
{
    guest->is_shrinking = guest_apply_grant(guest, may_start_trim);
}

/* Whatever its phase, a guest that is owed memory claims its configured size. */
struct claim guest_begin_leaving(struct guest *guest, double now_s)
{
    guest->now_s = now_s;
    guest_end_trim(guest);
    struct claim claim = guest_claim(guest);
    int64_t owed_bytes = guest->lifecycle.must_restore_on_exit ? guest->facts.configured_bytes : 0;
    claim.shares = MAX(guest->policy.shares, 1);
    claim.shrinks = SHRINKS_NEVER;
    for (int level = 0; level < LEVEL_COUNT; level++)
        claim.levels_bytes[level] =
            level == LEVEL_SURPLUS ? owed_bytes : min_bytes(claim.levels_bytes[level], owed_bytes);
    return claim;
}

/* Unseen since a hotplug or a restart, only its full size is sure not to shrink it. */
void guest_end_leaving(struct guest *guest)
{
    int64_t grant_bytes = guest->account.award.grant_bytes;
    bool is_seen = balloon_of(guest)->target_bytes != UNKNOWN;
    if (!guest->lifecycle.must_restore_on_exit ||
        (!is_seen && grant_bytes < guest->facts.maximum_bytes))
        return;
    guest_raise(guest, grant_bytes, REASON_RELEASE);
    lifecycle_owe_memory(&guest->lifecycle,
                         balloon_of(guest)->target_bytes < guest->facts.configured_bytes);
}

bool guest_take_order(struct guest *guest, struct order *ret_order)
{
    return balloon_take_order(guest->balloon, ret_order);
}

void guest_order_failed(struct guest *guest, double now_s)
{
    balloon_order_failed(guest->balloon, now_s);
}

/* The saved target is not resent: the guest may have deflated itself or rebooted since. */
void guest_restore(struct guest *guest, const struct guest_memory *memory)
{
    const struct run_memory *run = &memory->run;
    int64_t maximum_bytes = guest->facts.maximum_bytes;
    guest->was_known_before = run->warm_s > 0;
    lifecycle_hold(&guest->lifecycle, memory->hold);
    lifecycle_owe_memory(&guest->lifecycle, memory->target_bytes > 0);
    clock_restore(guest->panel.states[ADVISER_CLOCK], &memory->timetable);
    struct cache_record cache = {memory->cache_knee_bytes < maximum_bytes ? memory->cache_knee_bytes
                                                                          : 0,
                                 memory->cache_wait_s,
                                 run->evicted_bytes,
                                 run->evicted_s,
                                 run->unseen_bytes,
                                 0,
                                 0};
    cache_restore(guest->panel.states[ADVISER_CACHE], &cache, guest->now_s);
    int64_t target_bytes =
        guest->was_known_before ? min_bytes(memory->target_bytes, maximum_bytes) : 0;
    balloon_restore(guest->balloon, target_bytes, memory->deflate_bytes_per_s);
    account_restore(&guest->account, max_bytes(target_bytes, run->trim_home_bytes),
                    run->resident_bytes, run->promised_bytes, guest->now_s);
    trim_set_home(&guest->trim, min_bytes(run->trim_home_bytes, maximum_bytes));
    if (!guest->was_known_before)
        return;
    struct distress_record distress = {.cause = (enum distress)(run->distress % DISTRESS_COUNT),
                                       .ends_s = run->distress_ends_s,
                                       .safe_bytes = run->safe_bytes,
                                       .hidden_need_bytes = run->hidden_need_bytes};
    distress_restore(guest->panel.states[ADVISER_DISTRESS], &distress, guest->now_s);
    if (run->rival_moved_s > 0)
        lifecycle_handle(&guest->lifecycle, LIFE_RIVAL_MOVED,
                         fmin(run->rival_moved_s, guest->now_s));
    meter_restore(&guest->meter, run->minor_faults, &guest->facts);
    lifecycle_warm_up(&guest->lifecycle, fmin(run->warm_s, guest->now_s + guest->policy.warmup_s));
}
