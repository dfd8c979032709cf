/* Each pair of phase and event, and what each phase permits. */
#include "control/lifecycle.h"
#include "suite.h"

#include <math.h>
#include <string.h>

#define PHASES (PHASE_COUNT - PHASE_UNMANAGED)

/* A letter a phase, in the order of the enum. */
static const char letters[] = "UABRDYSXP";

/* A column an event: excluded, included, answered, fell silent, lost contact, rebooted, boot ended,
 * relocated, distress, rival moved, resumed, powerdown, timed out. A dot changes nothing. */
static const struct {
    const char *next;
    bool may_grow, may_shrink, has_full_size;
    double lasts_s;
} expected[PHASES] = {
    {".A...........", false, false, false, INFINITY}, /* U: unmanaged */
    {"U.RSXB.A...P.", true, false, false, INFINITY},  /* A: attaching */
    {"U....BRA...PS", true, false, true, 120},        /* B: booting */
    {"U..SXB.ADY.P.", true, true, false, INFINITY},   /* R: running */
    {"U...XB.AD..PR", true, false, false, 4},         /* D: distressed */
    {"U...XB.ADYRPR", true, true, false, 300},        /* Y: yielding */
    {"U.R.XB.AD..P.", true, false, true, INFINITY},   /* S: silent */
    {"U.RS.B.AD..P.", false, false, false, INFINITY}, /* X: unreachable */
    {"U....B.A...PR", true, false, true, 300},        /* P: stopping */
};

static struct lifecycle lifecycle_in(int row)
{
    return (struct lifecycle){.phase = PHASE_UNMANAGED + row,
                              .entered_s = 10,
                              .no_shrinking_until_s = 70,
                              .must_restore_on_exit = true};
}

START_TEST(a_phase_and_an_event_give_the_next_phase)
{
    int row = _i / LIFE_EVENT_COUNT;
    enum life_event event = _i % LIFE_EVENT_COUNT;
    ck_assert_uint_eq(strlen(expected[row].next), LIFE_EVENT_COUNT);
    char next = expected[row].next[event];
    struct lifecycle lifecycle = lifecycle_in(row);
    lifecycle_handle(&lifecycle, event, 20);
    ck_assert_int_eq(letters[lifecycle.phase - PHASE_UNMANAGED], next == '.' ? letters[row] : next);
    ck_assert_double_eq(lifecycle.entered_s, next == '.' ? 10 : 20);
    bool warms_up_again = event == LIFE_REBOOTED || event == LIFE_RELOCATED;
    ck_assert_double_eq(lifecycle.no_shrinking_until_s, warms_up_again ? 0 : 70);
}

START_TEST(holds_and_passing_obstacles_mask_a_phases_permits)
{
    struct lifecycle lifecycle = lifecycle_in(_i);
    struct permits permits = lifecycle_permits(&lifecycle, OBSTACLE_NONE);
    ck_assert(permits.may_grow == expected[_i].may_grow);
    ck_assert(permits.may_shrink == expected[_i].may_shrink);
    ck_assert((permits.full_size_reason != REASON_NONE) == expected[_i].has_full_size);
    ck_assert(lifecycle_timeout_s(&lifecycle) == 10 + expected[_i].lasts_s);
    ck_assert(!lifecycle_permits(&lifecycle, OBSTACLE_PAUSED).may_grow);

    struct permits locked = lifecycle_permits(&lifecycle, OBSTACLE_CONFIG_LOCK);
    lifecycle_hold(&lifecycle, HOLD_PAUSED);
    struct permits paused = lifecycle_permits(&lifecycle, OBSTACLE_NONE);
    ck_assert(!locked.may_shrink && locked.may_grow == permits.may_grow);
    ck_assert(!paused.may_shrink && paused.may_grow == permits.may_grow);
    lifecycle_hold(&lifecycle, HOLD_RELEASED);
    ck_assert(!lifecycle_permits(&lifecycle, OBSTACLE_NONE).may_grow);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_phase_and_an_event_give_the_next_phase, 0,
                        PHASES * LIFE_EVENT_COUNT);
    tcase_add_loop_test(tests, holds_and_passing_obstacles_mask_a_phases_permits, 0, PHASES);
}
