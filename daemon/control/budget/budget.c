/* An explicit budget, the host and each cgroup limit are pools. Each is shared out among the guests
 * inside it, and a guest gets its smallest grant. An explicit budget counts sizes. The others count
 * resident memory: there a shrink through untouched pages frees nothing, so none is asked for. */
#include "control/budget.h"

#include "control/budget/fill.h"

#include <glib.h>
#include <math.h>

/* All assumed. */
#define LARGEST_POOL_BYTES (4 * GIB) /* and a tenth of the capacity at most */
#define LAST_RESERVE_BYTES                                                            \
    (512 * MIB)             /* Needs may use the reserve, all but this or half of it. \
                             */
#define STALLING_PERCENT 10 /* of PSI, which doubles the reserve */
#define LOOKAHEAD_S 10.0    /* about what it takes to free a few GiB */
#define CALM_S 60.0         /* ends a shortage; twice this, untouched, ends a promise */

enum {
    POOL_BUDGET,
    POOL_HOST,
    POOL_FIRST_LIMIT,
    POOL_COUNT = POOL_FIRST_LIMIT + MOST_LIMITS,
};

struct pool {
    bool is_measured;
    bool
        is_enforced; /* Under an explicit budget, the others limit only releases and the way out. */
    int64_t available_bytes;
    double fall_bytes_per_s;
    int64_t unspent_bytes;
    struct remainder left;
    struct budget_summary summary;
    double short_until_s, exceeded_until_s;
};

struct budget {
    struct pool pools[POOL_COUNT];
    double started_s, shared_s; /* 0 before the first tick */
};

/* One pool's guests, for one tick. */
struct members {
    const struct claim **claims;
    struct request *requests;
    struct grant *grants;
    size_t count;
    int64_t held_bytes, ceilings_bytes, promised_bytes;
    bool is_unsettled;
};

struct budget *budget_new(void)
{
    return g_new0(struct budget, 1);
}

/* Growth is a promise until resident memory shows it. A shrink that frees none takes it back. */
void account_note(struct account *account, int64_t size_bytes, int64_t resident_bytes, double now_s)
{
    int64_t grown_bytes = account->size_bytes ? size_bytes - account->size_bytes : 0;
    int64_t touched_bytes = account->size_bytes ? resident_bytes - account->resident_bytes : 0;
    if (now_s > account->promised_s + 2 * CALM_S)
        account->promised_bytes = 0;
    if (grown_bytes > 0)
        account->promised_s = now_s;
    int64_t change_bytes = min_bytes(grown_bytes - touched_bytes, max_bytes(grown_bytes, 0));
    account->promised_bytes = clamp_bytes(account->promised_bytes + change_bytes, 0, size_bytes);
    account->size_bytes = size_bytes;
    account->resident_bytes = resident_bytes;
}

void account_restore(struct account *account, int64_t size_bytes, int64_t resident_bytes,
                     int64_t promised_bytes, double now_s)
{
    *account =
        (struct account){size_bytes, resident_bytes, promised_bytes, now_s, .grant_bytes = 0};
}

static bool is_inside(const struct claim *claim, int pool)
{
    return pool < POOL_FIRST_LIMIT || (claim->limit_mask >> (pool - POOL_FIRST_LIMIT) & 1);
}

static int64_t reserve_bytes(const struct budget_input *input, int pool)
{
    if (pool == POOL_HOST)
        return input->policy->reserve_bytes;
    return min_bytes(input->policy->reserve_bytes,
                     input->host->limits[pool - POOL_FIRST_LIMIT].total_bytes / 10);
}

/* With no figure for the host, it is taken to have room. */
static void measure(struct budget *budget, const struct budget_input *input)
{
    double elapsed_s = input->now_s - budget->shared_s;
    for (int i = 0; i < POOL_COUNT; i++) {
        struct pool *pool = &budget->pools[i];
        int64_t bytes =
            i == POOL_BUDGET ? input->policy->budget_bytes : input->host->available_bytes;
        if (i >= POOL_FIRST_LIMIT) {
            const struct memory_limit *limit = &input->host->limits[i - POOL_FIRST_LIMIT];
            bytes = limit->total_bytes > 0 ? limit->available_bytes : UNKNOWN;
        } else if (i == POOL_HOST && bytes == UNKNOWN) {
            bytes = LARGEST_SIZE_BYTES;
        }
        double fall = pool->is_measured && elapsed_s > 0
                          ? (double)(pool->available_bytes - bytes) / elapsed_s
                          : 0;
        pool->fall_bytes_per_s +=
            (fall - pool->fall_bytes_per_s) * fmin(3 * elapsed_s / LOOKAHEAD_S, 1);
        pool->available_bytes = bytes;
        pool->is_measured = bytes != UNKNOWN;
        pool->is_enforced =
            pool->is_measured && (i == POOL_BUDGET || !budget->pools[POOL_BUDGET].is_measured);
    }
}

/* Shared pages are taken to be spread evenly, and a tenth at least to be private. */
static double cost_per_byte(const struct claim *claim, int pool)
{
    double shared = (double)claim->ksm_bytes / (double)max_bytes(claim->resident_bytes, 1);
    return pool == POOL_BUDGET ? 1 : fmax(1 - shared, 0.1);
}

/* Up to its target a size costs what is resident of it. Growth beyond that costs in full. */
static struct request request_of(const struct claim *claim, int pool, int64_t largest_bytes,
                                 bool is_emergency)
{
    int64_t held_bytes = pool == POOL_BUDGET ? max_bytes(claim->actual_bytes, claim->target_bytes)
                                             : claim->resident_bytes;
    int64_t kept_bytes = min_bytes(claim->target_bytes, held_bytes);
    double cost = cost_per_byte(claim, pool);
    struct request request = {.target_bytes = scale_bytes(kept_bytes, cost),
                              .held_bytes = scale_bytes(held_bytes, cost),
                              .shares = claim->shares,
                              .can_shrink = claim->shrinks >=
                                            (is_emergency ? SHRINKS_IN_EMERGENCY : SHRINKS_FREELY)};
    for (int level = 0; level < LEVEL_COUNT; level++) {
        int64_t bytes = min_bytes(claim->levels_bytes[level],
                                  max_bytes(largest_bytes, claim->levels_bytes[LEVEL_NEED]));
        request.levels_bytes[level] = scale_bytes(min_bytes(bytes, kept_bytes), cost) +
                                      max_bytes(bytes - claim->target_bytes, 0);
    }
    return request;
}

static int64_t size_for(const struct claim *claim, int pool, const struct request *request,
                        int64_t bytes)
{
    return bytes < request->target_bytes ? scale_bytes(bytes, 1 / cost_per_byte(claim, pool))
                                         : claim->target_bytes + bytes - request->target_bytes;
}

/* No guest is given more untouched memory than the host could back if it touched all of it. */
static int64_t largest_bytes(const struct claim *claim, int pool, int64_t room_bytes)
{
    return pool == POOL_BUDGET ? LARGEST_SIZE_BYTES
                               : max_bytes(claim->target_bytes, claim->resident_bytes + room_bytes);
}

static struct members gather(const struct budget_input *input, int pool, int64_t room_bytes,
                             bool is_emergency)
{
    struct members members = {.claims = g_new(const struct claim *, input->count),
                              .requests = g_new(struct request, input->count),
                              .grants = g_new(struct grant, input->count)};
    for (const struct claim *claim = input->claims; claim < input->claims + input->count; claim++) {
        if (!is_inside(claim, pool))
            continue;
        members.is_unsettled |= claim->is_unsettled;
        members.claims[members.count] = claim;
        members.requests[members.count] =
            request_of(claim, pool, largest_bytes(claim, pool, room_bytes), is_emergency);
        members.held_bytes += members.requests[members.count++].held_bytes;
        members.ceilings_bytes += max_bytes(claim->ceiling_bytes, claim->actual_bytes);
        members.promised_bytes += pool == POOL_BUDGET ? 0 : claim->account->promised_bytes;
    }
    return members;
}

static void members_clear(struct members *members)
{
    g_free(members->claims);
    g_free(members->requests);
    g_free(members->grants);
}

/* Measured anew each tick, so a shrink that frees nothing leaves the host as short. */
static int64_t room_bytes(const struct pool *pool, const struct budget_input *input, int index)
{
    int stalls = index == POOL_HOST && input->host->pressure_percent > STALLING_PERCENT;
    return index == POOL_BUDGET
               ? 0
               : pool->available_bytes - reserve_bytes(input, index) * (1 + stalls);
}

static struct supply supply_of(const struct pool *pool, const struct budget_input *input, int index,
                               const struct members *members, int64_t trend_bytes)
{
    struct supply supply = {pool->available_bytes, pool->available_bytes, INT64_MAX / 2,
                            .promised_bytes = members->promised_bytes};
    if (index != POOL_BUDGET) {
        supply.capacity_bytes = members->held_bytes + room_bytes(pool, input, index);
        supply.physical_bytes = members->held_bytes + pool->available_bytes;
        supply.for_needs_bytes =
            supply.physical_bytes - min_bytes(reserve_bytes(input, index) / 2, LAST_RESERVE_BYTES);
    }
    /* Where every guest fits at its ceiling, none can ever have to wait for another. */
    supply.pool_bytes =
        clamp_bytes(members->ceilings_bytes - supply.capacity_bytes, 0,
                    clamp_bytes(supply.capacity_bytes / 10, 0, LARGEST_POOL_BYTES) + trend_bytes);
    return supply;
}

static void summarise(struct pool *pool, const struct supply *supply, const struct members *members,
                      int index, double now_s)
{
    struct budget_summary summary = {.capacity_bytes = max_bytes(supply->capacity_bytes, 0),
                                     .committed_bytes = members->held_bytes,
                                     .spare_bytes = pool->left.spare_bytes,
                                     .limit_index = MAX(index - POOL_FIRST_LIMIT, -1),
                                     .pool_is_low =
                                         pool->left.spare_bytes < supply->pool_bytes / 2};
    bool is_short = members->held_bytes > supply->capacity_bytes;
    for (size_t i = 0; i < members->count; i++) {
        const struct request *request = &members->requests[i];
        summary.needed_bytes += request->levels_bytes[LEVEL_NEED];
        summary.wanted_bytes +=
            max_bytes(request->levels_bytes[LEVEL_IDLE_CACHE], request->target_bytes);
        is_short |= members->grants[i].is_squeezed;
    }
    if (members->count > 0 && !members->is_unsettled &&
        summary.needed_bytes > supply->capacity_bytes)
        pool->short_until_s = pool->exceeded_until_s = now_s + CALM_S;
    if (is_short)
        pool->short_until_s = now_s + CALM_S;
    summary.shortage = now_s < pool->short_until_s;
    summary.needs_exceed_capacity = now_s < pool->exceeded_until_s;
    pool->summary = summary;
}

static void enter_grants(const struct members *members, int pool, int64_t room_bytes)
{
    for (size_t i = 0; i < members->count; i++) {
        const struct claim *claim = members->claims[i];
        const struct request *request = &members->requests[i];
        struct account *account = claim->account;
        int64_t bytes = size_for(claim, pool, request, members->grants[i].bytes);
        if (request->can_shrink)
            bytes = min_bytes(bytes, claim->levels_bytes[LEVEL_SURPLUS]);
        account->grant_bytes = min_bytes(account->grant_bytes, bytes);
        account->entitled_bytes =
            min_bytes(account->entitled_bytes,
                      size_for(claim, pool, request, members->grants[i].entitled_bytes));
        account->largest_bytes =
            min_bytes(account->largest_bytes, largest_bytes(claim, pool, room_bytes));
        account->is_squeezed |= members->grants[i].is_squeezed;
    }
}

static void open_accounts(const struct budget_input *input)
{
    for (size_t i = 0; i < input->count; i++) {
        struct account *account = input->claims[i].account;
        account->grant_bytes = account->entitled_bytes = account->largest_bytes =
            LARGEST_SIZE_BYTES;
        account->is_squeezed = false;
    }
}

static void share_pool(struct budget *budget, const struct budget_input *input, int index)
{
    struct pool *pool = &budget->pools[index];
    int64_t room = room_bytes(pool, input, index);
    int64_t trend_bytes = index == POOL_BUDGET
                              ? 0
                              : (int64_t)fmin(fmax(pool->fall_bytes_per_s, 0) * LOOKAHEAD_S,
                                              (double)reserve_bytes(input, index));
    struct members members = gather(input, index, room, room < trend_bytes);
    struct supply supply = supply_of(pool, input, index, &members, trend_bytes);
    /* Just after a start, some VMs may not have been found yet. */
    supply.allows_gifts =
        input->now_s >= budget->started_s + LOOKAHEAD_S / 2 && !members.is_unsettled;
    pool->unspent_bytes = supply.capacity_bytes - members.held_bytes - members.promised_bytes;
    if (pool->is_enforced) {
        pool->left = fill_share(&supply, members.requests, members.count, members.grants);
        enter_grants(&members, index, room);
        summarise(pool, &supply, &members, index, input->now_s);
    }
    members_clear(&members);
}

void budget_share(struct budget *budget, const struct budget_input *input)
{
    if (budget->shared_s == 0)
        budget->started_s = input->now_s;
    measure(budget, input);
    open_accounts(input);
    for (int i = 0; i < POOL_COUNT; i++)
        if (budget->pools[i].is_measured)
            share_pool(budget, input, i);
    budget->shared_s = input->now_s;
}

/* What every pool around the claim has left. */
static struct remainder least_left(const struct budget *budget, const struct claim *claim)
{
    int64_t all = LARGEST_SIZE_BYTES;
    struct remainder least = {all, all, all, all, (double)all};
    for (int i = 0; i < POOL_COUNT; i++) {
        const struct remainder *left = &budget->pools[i].left;
        if (budget->pools[i].is_enforced && is_inside(claim, i))
            least =
                (struct remainder){min_bytes(least.need_bytes, left->need_bytes),
                                   min_bytes(least.physical_bytes, left->physical_bytes),
                                   min_bytes(least.spare_bytes, left->spare_bytes),
                                   min_bytes(least.gift_bytes, left->gift_bytes),
                                   fmin(least.fair_bytes_per_share, left->fair_bytes_per_share)};
    }
    return least;
}

static void charge(struct budget *budget, const struct claim *claim, int64_t need_bytes,
                   int64_t grown_bytes)
{
    for (int i = 0; i < POOL_COUNT; i++) {
        struct pool *pool = &budget->pools[i];
        struct remainder left = pool->left;
        if (pool->is_enforced && is_inside(claim, i))
            pool->left = (struct remainder){
                left.need_bytes - need_bytes, left.physical_bytes - need_bytes,
                max_bytes(left.spare_bytes - grown_bytes, 0),
                max_bytes(left.gift_bytes - grown_bytes, 0), left.fair_bytes_per_share};
    }
}

int64_t budget_draw(struct budget *budget, const struct claim *claim)
{
    const int64_t *levels = claim->levels_bytes;
    struct account *account = claim->account;
    if (levels[LEVEL_SURPLUS] <= claim->target_bytes)
        return claim->target_bytes;
    struct remainder left = least_left(budget, claim);
    int64_t held_bytes = max_bytes(claim->actual_bytes, claim->target_bytes);
    int64_t had_bytes = account->entitled_bytes;
    double fair_bytes =
        fmin(fmax(left.fair_bytes_per_share, 0) * claim->shares, (double)LARGEST_SIZE_BYTES);
    int64_t allowed_bytes =
        clamp_bytes(levels[LEVEL_FLOOR] + (int64_t)fair_bytes, had_bytes + left.need_bytes,
                    had_bytes + left.physical_bytes);
    int64_t need_bytes =
        clamp_bytes(max_bytes(allowed_bytes, held_bytes), levels[LEVEL_FLOOR], levels[LEVEL_NEED]);
    account->entitled_bytes = max_bytes(had_bytes, need_bytes);

    /* Headroom that the last tick refused would only be taken again by the next. */
    int64_t asked_bytes = levels[LEVEL_RELIEF];
    if (account->is_squeezed)
        asked_bytes -= levels[LEVEL_HEADROOM] - levels[LEVEL_MARGIN];
    int64_t target_bytes = claim->target_bytes;
    int64_t bytes =
        max_bytes(min_bytes(asked_bytes, raised_within(target_bytes, left.spare_bytes)),
                  min_bytes(levels[LEVEL_SURPLUS], raised_within(target_bytes, left.gift_bytes)));
    bytes =
        max_bytes(min_bytes(bytes, account->largest_bytes), max_bytes(need_bytes, target_bytes));
    charge(budget, claim, account->entitled_bytes - had_bytes, bytes - target_bytes);
    return bytes;
}

void budget_give_back(struct budget *budget, const struct budget_input *input,
                      enum departure departure)
{
    measure(budget, input);
    open_accounts(input);
    for (int i = 0; i < POOL_COUNT; i++) {
        const struct pool *pool = &budget->pools[i];
        if (!pool->is_measured || (i == POOL_BUDGET && departure == DEPARTURE_FOR_GOOD))
            continue;
        struct members members = gather(input, i, LARGEST_SIZE_BYTES, false);
        int64_t capacity_bytes = supply_of(pool, input, i, &members, 0).capacity_bytes;
        fill_give_back(capacity_bytes - members.held_bytes - members.promised_bytes,
                       members.requests, members.count, members.grants);
        enter_grants(&members, i, 0);
        members_clear(&members);
    }
}

struct release_cost budget_release_cost(const struct budget *budget, const struct claim *claims,
                                        size_t count)
{
    struct release_cost worst = {.room_bytes = 64 * LARGEST_SIZE_BYTES};
    for (int i = 0; i < POOL_COUNT; i++) {
        struct release_cost cost = {.room_bytes = max_bytes(budget->pools[i].unspent_bytes, 0)};
        for (const struct claim *claim = claims;
             claim < claims + count && budget->pools[i].is_measured; claim++)
            cost.wanted_bytes +=
                is_inside(claim, i) ? max_bytes(claim->ceiling_bytes - claim->target_bytes, 0) : 0;
        if (budget->pools[i].is_measured &&
            cost.wanted_bytes - cost.room_bytes > worst.wanted_bytes - worst.room_bytes)
            worst = cost;
    }
    return worst;
}

/* Of the pool that is in the most trouble. */
struct budget_summary budget_summary(const struct budget *budget)
{
    struct budget_summary worst = {.limit_index = -1};
    int worst_rank = -1;
    for (const struct pool *pool = budget->pools; pool < budget->pools + POOL_COUNT; pool++) {
        int rank = pool->summary.shortage + pool->summary.needs_exceed_capacity;
        if (pool->is_enforced && rank > worst_rank) {
            worst = pool->summary;
            worst_rank = rank;
        }
    }
    return worst;
}
