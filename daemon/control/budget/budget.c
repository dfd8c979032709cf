/* Each pool is shared out among the guests inside it, and a guest gets its smallest award. */
#include "control/budget/pool.h"

#include <glib.h>
#include <math.h>

#define STALLING_PERCENT 10 /* of the host's PSI; assumed */
#define DISCOVERY_S 3.0     /* assumed: until then, some VMs may not have been found */

enum {
    POOL_BUDGET,
    POOL_HOST,
    POOL_FIRST_LIMIT,
    POOL_COUNT = POOL_FIRST_LIMIT + MOST_LIMITS,
};

struct budget {
    struct pool pools[POOL_COUNT];
    double started_s; /* 0 before the first tick */
};

struct budget *budget_new(void)
{
    return g_new0(struct budget, 1);
}

/* Under an explicit budget, the others limit only releases and the way out. */
static bool is_enforced(const struct budget *budget, int pool)
{
    return budget->pools[pool].read_s > 0 &&
           (pool == POOL_BUDGET || budget->pools[POOL_BUDGET].read_s == 0);
}

/* With no figure for the host, it is taken to have room. */
static void begin_round(struct budget *budget, const struct budget_input *input)
{
    const struct host_reading *host = input->host;
    int64_t reserve_bytes = input->policy->reserve_bytes;
    struct pool_reading cap = {input->policy->budget_bytes, 0, -1, .counts_sizes = true};
    struct pool_reading whole = {
        host->available_bytes == UNKNOWN ? LARGEST_SIZE_BYTES : host->available_bytes,
        reserve_bytes, -1, .is_stalling = host->pressure_percent > STALLING_PERCENT};
    pool_read(&budget->pools[POOL_BUDGET], cap, input);
    pool_read(&budget->pools[POOL_HOST], whole, input);
    for (int i = 0; i < MOST_LIMITS; i++) {
        const struct memory_limit *limit = &host->limits[i];
        struct pool_reading cgroup = {limit->total_bytes > 0 ? limit->available_bytes : UNKNOWN,
                                      min_bytes(reserve_bytes, limit->total_bytes / 10),
                                      .limit_index = i};
        if (limit->total_bytes > 0 || budget->pools[POOL_FIRST_LIMIT + i].read_s > 0)
            pool_read(&budget->pools[POOL_FIRST_LIMIT + i], cgroup, input);
    }
    for (size_t i = 0; i < input->count; i++)
        account_open(input->claims[i].account);
}

void budget_share(struct budget *budget, const struct budget_input *input)
{
    if (budget->started_s == 0)
        budget->started_s = input->now_s;
    begin_round(budget, input);
    for (int i = 0; i < POOL_COUNT; i++)
        if (budget->pools[i].read_s > 0)
            pool_share(&budget->pools[i], input, is_enforced(budget, i),
                       input->now_s >= budget->started_s + DISCOVERY_S);
}

void budget_give_back(struct budget *budget, const struct budget_input *input,
                      enum departure departure)
{
    begin_round(budget, input);
    for (int i = departure == DEPARTURE_FOR_GOOD ? POOL_HOST : POOL_BUDGET; i < POOL_COUNT; i++)
        if (budget->pools[i].read_s > 0)
            pool_give_back(&budget->pools[i], input);
}

/* What every pool around the claim has left. */
static struct remainder least_left(const struct budget *budget, const struct claim *claim)
{
    int64_t all = LARGEST_SIZE_BYTES;
    struct remainder least = {all, all, all, all, (double)all, all};
    for (int i = 0; i < POOL_COUNT; i++) {
        const struct remainder *left = &budget->pools[i].left;
        if (is_enforced(budget, i) && pool_holds(&budget->pools[i], claim))
            least = (struct remainder){min_bytes(least.need_bytes, left->need_bytes),
                                       min_bytes(least.physical_bytes, left->physical_bytes),
                                       min_bytes(least.spare_bytes, left->spare_bytes),
                                       min_bytes(least.gift_bytes, left->gift_bytes),
                                       fmin(least.fair_bytes_per_share, left->fair_bytes_per_share),
                                       min_bytes(least.backed_bytes, left->backed_bytes)};
    }
    return least;
}

/* As much of its need as it holds, as fits beside the other needs, or as is its fair part; but no
 * more than the host has now. */
static int64_t drawable_need_bytes(const struct claim *claim, const struct remainder *left)
{
    const int64_t *levels = claim->levels_bytes;
    int64_t had_bytes = claim->account->award.entitled_bytes;
    double fair_bytes =
        fmin(fmax(left->fair_bytes_per_share, 0) * claim->shares, (double)LARGEST_SIZE_BYTES);
    int64_t allowed_bytes =
        clamp_bytes(levels[LEVEL_FLOOR] + (int64_t)fair_bytes, had_bytes + left->need_bytes,
                    had_bytes + left->physical_bytes);
    allowed_bytes =
        min_bytes(allowed_bytes, max_bytes(had_bytes, claim->target_bytes) + left->backed_bytes);
    int64_t held_bytes = max_bytes(claim->actual_bytes, claim->target_bytes);
    return clamp_bytes(max_bytes(allowed_bytes, held_bytes), levels[LEVEL_FLOOR],
                       levels[LEVEL_NEED]);
}

int64_t budget_draw(struct budget *budget, const struct claim *claim)
{
    const int64_t *levels = claim->levels_bytes;
    const struct award award = claim->account->award;
    int64_t target_bytes = claim->target_bytes;
    if (levels[LEVEL_SURPLUS] <= target_bytes)
        return target_bytes;
    struct remainder left = least_left(budget, claim);
    int64_t need_bytes = drawable_need_bytes(claim, &left);

    /* Headroom or relief that the last tick refused would only be taken again by the next. */
    int64_t asked_bytes = levels[LEVEL_RELIEF];
    if (award.is_squeezed)
        asked_bytes -= levels[LEVEL_HEADROOM] - levels[LEVEL_MARGIN];
    if (award.refused_bytes > 0)
        asked_bytes =
            min_bytes(asked_bytes, award.grant_bytes + levels[LEVEL_RELIEF] - award.refused_bytes);
    int64_t relief_bytes = min_bytes(asked_bytes, raised_within(target_bytes, left.spare_bytes));
    int64_t gift_bytes =
        min_bytes(levels[LEVEL_SURPLUS], raised_within(target_bytes, left.gift_bytes));
    int64_t bytes = min_bytes(max_bytes(relief_bytes, gift_bytes), award.largest_bytes);
    bytes = max_bytes(bytes, max_bytes(need_bytes, target_bytes));

    int64_t more_need_bytes = max_bytes(need_bytes - award.entitled_bytes, 0);
    account_entitle(claim->account, award.entitled_bytes + more_need_bytes);
    for (int i = 0; i < POOL_COUNT; i++)
        if (pool_holds(&budget->pools[i], claim))
            pool_charge(&budget->pools[i], more_need_bytes, bytes - target_bytes);
    return bytes;
}

struct release_cost budget_release_cost(const struct budget *budget, const struct claim *claims,
                                        size_t count)
{
    struct release_cost worst = {.room_bytes = 64 * LARGEST_SIZE_BYTES};
    for (const struct pool *pool = budget->pools; pool < budget->pools + POOL_COUNT; pool++) {
        if (pool->read_s == 0)
            continue;
        struct release_cost cost = {.room_bytes = max_bytes(pool->unspent_bytes, 0)};
        for (const struct claim *claim = claims; claim < claims + count; claim++)
            if (pool_holds(pool, claim))
                cost.wanted_bytes += max_bytes(claim->ceiling_bytes - claim->target_bytes, 0);
        if (cost.wanted_bytes - cost.room_bytes > worst.wanted_bytes - worst.room_bytes)
            worst = cost;
    }
    return worst;
}

/* Of the pool that is in the most trouble. */
struct budget_summary budget_summary(const struct budget *budget)
{
    struct budget_summary worst = {.limit_index = -1};
    int worst_rank = -1;
    for (int i = 0; i < POOL_COUNT; i++) {
        const struct budget_summary *summary = &budget->pools[i].summary;
        int rank = summary->shortage + summary->needs_exceed_capacity;
        if (is_enforced(budget, i) && rank > worst_rank) {
            worst = *summary;
            worst_rank = rank;
        }
    }
    return worst;
}
