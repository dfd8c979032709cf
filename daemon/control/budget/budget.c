/* Grants rise level by level, each split by shares, until the memory runs out: docs/budget.md. */
#include "control/budget.h"

#include "control/budget/fill.h"
#include "control/budget/supply.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

/* How long there must be room before `pressure` guests get memory back. */
#define ROOM_WAIT_S 30.0

/* They leave this part of the pool free as well, and get no less at a time, so that noise in the
 * host's figures moves no balloon. */
#define ROOM_MARGIN 0.25

/* Even hot cache leaves this part of the pool free, for the shrinks that the gate finds too small.
 */
#define SLACK_SHARE 0.05

/* How long a shortage must have been over to be reported so. */
#define CALM_S 60.0

struct budget {
    struct gap *gaps;
    size_t gap_count;
    bool shared; /* at least once */
    double shared_s;
    struct budget_summary summary;

    /* What budget_draw() may give to needs. */
    int64_t need_room_bytes;
    int64_t physical_room_bytes;
    double fair_bytes_per_share;

    double short_s; /* when each was last true */
    double needs_exceeded_s;
    double no_room_s;
    int64_t least_room_bytes; /* since then */
};

struct budget *budget_new(void)
{
    struct budget *budget = malloc(sizeof *budget);
    if (budget)
        *budget = (struct budget){.short_s = -INFINITY, .needs_exceeded_s = -INFINITY};
    return budget;
}

void budget_free(struct budget *budget)
{
    if (budget)
        free(budget->gaps);
    free(budget);
}

static int64_t floor_level(const struct claim *claim)
{
    return claim->floor_bytes;
}

static int64_t essential_level(const struct claim *claim)
{
    return claim->essential_bytes;
}

static int64_t cached_level(const struct claim *claim)
{
    return claim->cached_bytes;
}

static int64_t wish_level(const struct claim *claim)
{
    return claim->wish_bytes;
}

static int64_t extra_relief_bytes(const struct claim *claim)
{
    return max_bytes(claim->relief_bytes - claim->wish_bytes, 0);
}

/* On top of as much of its wish as it got, so that a little relief does not open the whole pool. */
static int64_t relief_level(const struct claim *claim)
{
    return min_bytes(claim->grant_bytes + extra_relief_bytes(claim), claim->relief_bytes);
}

static int64_t ceiling_level(const struct claim *claim)
{
    return claim->ceiling_bytes;
}

/* What it keeps whatever the others need. */
static int64_t protected_level(const struct claim *claim)
{
    return max_bytes(claim->floor_bytes, min_bytes(claim->essential_bytes, held_level(claim)));
}

/* What it would be granted with room. */
static int64_t roomy_level(const struct claim *claim)
{
    int64_t asked_bytes = max_bytes(claim->wish_bytes, claim->relief_bytes);
    if (!claim->can_shrink)
        return max_bytes(asked_bytes, claim->target_bytes);
    if (claim->keeps_surplus)
        return clamp_bytes(claim->target_bytes, asked_bytes, claim->ceiling_bytes);
    return asked_bytes;
}

static int64_t surplus_without_net_level(const struct claim *claim)
{
    return claim->deflate_on_oom ? 0 : roomy_level(claim);
}

static int64_t regrown_level(const struct claim *claim)
{
    return claim->keeps_surplus ? max_bytes(claim->ceiling_bytes, claim->grant_bytes)
                                : claim->grant_bytes;
}

static int64_t spent_level(const struct claim *claim)
{
    return max_bytes(held_level(claim), claim->grant_bytes);
}

static int64_t unshrinkable_level(const struct claim *claim)
{
    return claim->can_shrink ? claim->notes.entitled_bytes : spent_level(claim);
}

static int64_t aim_level(const struct claim *claim)
{
    return claim->notes.aim_bytes;
}

/* The part of its aim that does not wait for free memory. */
static int64_t immediate_level(const struct claim *claim)
{
    return min_bytes(aim_level(claim), max_bytes(held_level(claim), claim->notes.entitled_bytes));
}

static int64_t growth_bytes(const struct claims *claims, const struct supply *supply)
{
    return sum_of(claims, spent_level) - supply->held_bytes;
}

static double fair_bytes_per_share(const struct claims *claims, const struct supply *supply)
{
    double shares = 0;
    for (size_t i = 0; i < claims->count; i++)
        shares += claims->each[i]->fixed ? 0 : shares_of(claims->each[i]);
    return (double)(supply->for_needs_bytes - sum_of(claims, floor_level)) / fmax(shares, 1);
}

/* Needs count only against needs. Where they do not all fit, each guest may still grow to its fair
 * part, whatever another has claimed, as long as the memory exists. */
static void grant_needs(struct budget *budget, const struct claims *claims,
                        const struct supply *supply)
{
    grant_exactly(claims, floor_level);
    double rationed = fill_up_to(claims, essential_level, supply->for_needs_bytes);
    budget->fair_bytes_per_share = fmax(rationed, fair_bytes_per_share(claims, supply));
    for (size_t i = 0; i < claims->count; i++)
        claims->each[i]->notes.aim_bytes = claims->each[i]->grant_bytes;

    grant_exactly(claims, protected_level);
    fill_up_to(claims, aim_level, supply->physical_bytes);
    for (size_t i = 0; i < claims->count; i++)
        claims->each[i]->notes.entitled_bytes = claims->each[i]->grant_bytes;

    int64_t granted_bytes = sum_of(claims, granted_level);
    budget->need_room_bytes = supply->for_needs_bytes - granted_bytes;
    budget->physical_room_bytes = supply->physical_bytes - granted_bytes;
}

/* The reverse of the order in which a shortage takes. The pool is refilled from surplus and
 * headroom, and relief is what it is for. */
static void fill_levels(const struct claims *claims, const struct supply *supply)
{
    int64_t beside_pool_bytes = supply->capacity_bytes - spare_pool_bytes(supply);
    fill_up_to(claims, cached_level,
               supply->capacity_bytes - scale_bytes(spare_pool_bytes(supply), SLACK_SHARE));
    fill_up_to(claims, wish_level, beside_pool_bytes);
    fill_up_to(claims, relief_level, supply->capacity_bytes);
    fill_up_to(claims, surplus_without_net_level, beside_pool_bytes);
    fill_up_to(claims, roomy_level, beside_pool_bytes);
}

/* Guests that cannot shrink get their fair part or what they hold; the others share the rest. */
static void choose_aims(const struct claims *claims, const struct supply *supply)
{
    fill_levels(claims, supply);
    grant_exactly(claims, unshrinkable_level);
    struct claims others = *claims;
    others.shrinkable_only = true;
    fill_levels(&others, supply);
    for (size_t i = 0; i < claims->count; i++) {
        struct claim *claim = claims->each[i];
        claim->notes.aim_bytes = min_bytes(claim->grant_bytes, roomy_level(claim));
    }
}

/* Returns whether any guest is squeezed. */
static bool grant_aims(const struct claims *claims, const struct supply *supply)
{
    grant_exactly(claims, immediate_level);
    fill(claims, aim_level, growable_bytes(supply) - growth_bytes(claims, supply));

    bool any = false;
    for (size_t i = 0; i < claims->count; i++) {
        struct claim *claim = claims->each[i];
        claim->squeezed = !claim->fixed && claim->grant_bytes < roomy_level(claim);
        any |= claim->squeezed;
    }
    return any;
}

/* Gives `pressure` guests the least room that there was throughout the wait. */
static void regrow(struct budget *budget, const struct claims *claims, const struct supply *supply,
                   bool squeezed, double now_s)
{
    int64_t pool_bytes = spare_pool_bytes(supply);
    int64_t margin_bytes = scale_bytes(pool_bytes, ROOM_MARGIN);
    int64_t room_bytes =
        unspent_bytes(supply) - growth_bytes(claims, supply) - pool_bytes - margin_bytes;
    int64_t wanted_bytes = sum_of(claims, regrown_level) - sum_of(claims, granted_level);
    bool room =
        !squeezed && wanted_bytes > 0 && room_bytes >= min_bytes(wanted_bytes, margin_bytes);

    budget->least_room_bytes = min_bytes(budget->least_room_bytes, room_bytes);
    if (room && budget->shared) {
        if (now_s - budget->no_room_s < ROOM_WAIT_S)
            return;
        fill(claims, regrown_level, budget->least_room_bytes);
    }
    budget->no_room_s = now_s;
    budget->least_room_bytes = INT64_MAX;
}

static void summarise(struct budget *budget, const struct claims *claims,
                      const struct supply *supply, bool squeezed, double now_s)
{
    if (squeezed || supply->held_bytes > supply->capacity_bytes)
        budget->short_s = now_s;
    if (claims->count > 0 && sum_of(claims, essential_level) > supply->capacity_bytes)
        budget->short_s = budget->needs_exceeded_s = now_s;
    int64_t spare_bytes = max_bytes(growable_bytes(supply) - growth_bytes(claims, supply), 0);
    budget->summary = (struct budget_summary){
        .capacity_bytes = max_bytes(supply->capacity_bytes, 0),
        .committed_bytes = supply->held_bytes,
        .spare_bytes = spare_bytes,
        .needed_bytes = sum_of(claims, essential_level),
        .wanted_bytes = sum_of(claims, roomy_level),
        .limit_index = -1,
        .shortage = now_s - budget->short_s < CALM_S,
        .needs_exceed_capacity = now_s - budget->needs_exceeded_s < CALM_S,
        .pool_is_low = spare_bytes < spare_pool_bytes(supply) / 2,
    };
}

/* On failure each claim is granted what it has, or what it needs if that is more. */
static int make_room_to_sort(struct budget *budget, struct claims *claims)
{
    if (claims->count > budget->gap_count) {
        struct gap *gaps = reallocarray(budget->gaps, 2 * claims->count, sizeof *gaps);
        if (!gaps) {
            grant_exactly(claims, essential_level);
            grant_exactly(claims, spent_level);
            return -ENOMEM;
        }
        budget->gaps = gaps;
        budget->gap_count = 2 * claims->count;
    }
    claims->gaps = budget->gaps;
    return 0;
}

int budget_share(struct budget *budget, const struct host_policy *policy,
                 const struct host_reading *host, struct claim *const *claims, size_t count,
                 double now_s)
{
    struct claims all = {.each = claims, .count = count};
    int r = make_room_to_sort(budget, &all);
    if (r < 0)
        return r;

    double elapsed_s = budget->shared ? now_s - budget->shared_s : 0;
    struct supply supply = measure_supply(&all, policy, host, elapsed_s);
    grant_needs(budget, &all, &supply);
    choose_aims(&all, &supply);
    bool squeezed = grant_aims(&all, &supply);
    regrow(budget, &all, &supply, squeezed, now_s);
    summarise(budget, &all, &supply, squeezed, now_s);
    budget->shared = true;
    budget->shared_s = now_s;
    return 0;
}

static int64_t draw_need(struct budget *budget, struct claim *claim)
{
    int64_t had_bytes = claim->notes.entitled_bytes;
    double fair_bytes =
        fmin(fmax(budget->fair_bytes_per_share, 0) * shares_of(claim), (double)LARGEST_SIZE_BYTES);
    int64_t allowed_bytes =
        clamp_bytes(claim->floor_bytes + (int64_t)fair_bytes, had_bytes + budget->need_room_bytes,
                    had_bytes + budget->physical_room_bytes);
    int64_t bytes = clamp_bytes(allowed_bytes, protected_level(claim), claim->essential_bytes);
    budget->need_room_bytes -= bytes - had_bytes;
    budget->physical_room_bytes -= bytes - had_bytes;
    claim->notes.entitled_bytes = bytes;
    return bytes;
}

int64_t budget_draw(struct budget *budget, struct claim *claim)
{
    if (!budget->shared)
        return max_bytes(claim->target_bytes, claim->relief_bytes);

    int64_t held_bytes = held_level(claim);
    int64_t *spare_bytes = &budget->summary.spare_bytes;
    int64_t bytes = max_bytes(claim->target_bytes, draw_need(budget, claim));
    /* Headroom that the last tick refused would only be taken again by the next. */
    int64_t asked_bytes = claim->relief_bytes;
    if (claim->squeezed)
        asked_bytes = min_bytes(asked_bytes, claim->essential_bytes + extra_relief_bytes(claim));
    bytes = max_bytes(bytes, min_bytes(asked_bytes, raised_within(held_bytes, *spare_bytes)));
    *spare_bytes -= clamp_bytes(bytes - held_bytes, 0, *spare_bytes);
    return bytes;
}

int budget_give_back(struct budget *budget, const struct host_policy *policy,
                     const struct host_reading *host, struct claim *const *claims, size_t count)
{
    struct claims all = {.each = claims, .count = count};
    int r = make_room_to_sort(budget, &all);
    if (r < 0)
        return r;

    struct supply supply = measure_supply(&all, policy, host, 0);
    int64_t limit_bytes = supply.held_bytes + unspent_bytes(&supply);
    grant_exactly(&all, held_level);
    fill_up_to(&all, wish_level, limit_bytes);
    fill_up_to(&all, ceiling_level, limit_bytes);
    return 0;
}

struct budget_summary budget_summary(const struct budget *budget)
{
    return budget->summary;
}
