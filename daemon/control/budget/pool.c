#include "control/budget/pool.h"

#include "control/budget/pacing.h"

#include <glib.h>
#include <math.h>

/* All assumed. The spare pool is also a tenth of the capacity at most. Needs may use the reserve,
 * all but the last of it or half. */
#define LARGEST_SPARE_BYTES (4 * GIB)
#define LAST_RESERVE_BYTES (512 * MIB)
#define LOOKAHEAD_S 10.0 /* about what it takes to free a few GiB */
#define CALM_S 60.0      /* after which a shortage is reported as over */

enum occasion {
    OCCASION_TICK,
    OCCASION_EMERGENCY, /* the reserve is gone, or about to be */
    OCCASION_LEAVING,
};

/* A pool's guests, for one tick. */
struct members {
    const struct claim **claims;
    struct request *requests;
    struct grant *grants;
    size_t count;
    int64_t held_bytes, ceilings_bytes, promised_bytes;
    bool is_unsettled, is_unseen;
};

/* A guest that touches what it was given is no trend, or each gift would be taken back at once. */
static void follow_trend(struct pool *pool, int64_t fall_bytes, const struct budget_input *input)
{
    int64_t expected_bytes = pool->expected_fall_bytes, promised_bytes = 0;
    for (const struct claim *claim = input->claims; claim < input->claims + input->count; claim++) {
        expected_bytes += pool_holds(pool, claim) ? claim->account->given_bytes : 0;
        promised_bytes += pool_holds(pool, claim) ? claim->account->promised_bytes : 0;
    }
    int64_t explained_bytes = clamp_bytes(fall_bytes, 0, expected_bytes);
    pool->expected_fall_bytes = min_bytes(expected_bytes - explained_bytes, promised_bytes);
    double elapsed_s = input->now_s - pool->read_s;
    double fall = (double)(fall_bytes - explained_bytes) / elapsed_s;
    pool->fall_bytes_per_s +=
        (fall - pool->fall_bytes_per_s) * fmin(3 * elapsed_s / LOOKAHEAD_S, 1);
}

void pool_read(struct pool *pool, struct pool_reading reading, const struct budget_input *input)
{
    if (reading.bytes == UNKNOWN) {
        *pool = (struct pool){};
        return;
    }
    if (pool->read_s > 0 && input->now_s > pool->read_s && !reading.counts_sizes)
        follow_trend(pool, pool->reading.bytes - reading.bytes, input);
    pool->reading = reading;
    pool->read_s = input->now_s;
}

bool pool_holds(const struct pool *pool, const struct claim *claim)
{
    int index = pool->reading.limit_index;
    return pool->read_s > 0 && (index < 0 || (claim->limit_mask >> index & 1));
}

/* Measured anew each tick, so a shrink that frees nothing leaves the host as short. */
static int64_t room_bytes(const struct pool_reading *reading)
{
    return reading->bytes - reading->reserve_bytes * (reading->is_stalling ? 2 : 1);
}

/* No guest is given more untouched memory than the host could back if it touched all of it. */
static int64_t largest_bytes(const struct pool_reading *reading, const struct claim *claim)
{
    return reading->counts_sizes
               ? LARGEST_SIZE_BYTES
               : max_bytes(claim->target_bytes, claim->resident_bytes + room_bytes(reading));
}

static int64_t last_reserve_bytes(const struct pool_reading *reading)
{
    return min_bytes(reading->reserve_bytes / 2, LAST_RESERVE_BYTES);
}

/* A burst that outruns the neighbours' balloons must end in its own guest, not in a VM's kill. Half
 * of the last reserve is kept for the headroom that the guest has already. */
static int64_t backed_bytes(const struct pool_reading *reading)
{
    return reading->counts_sizes ? LARGEST_SIZE_BYTES
                                 : max_bytes(reading->bytes - last_reserve_bytes(reading) / 2, 0);
}

/* Pages that KSM shares are taken to be spread evenly, and a tenth at least to be private. */
static double cost_per_byte(const struct pool_reading *reading, const struct claim *claim)
{
    double shared = (double)claim->ksm_bytes / (double)max_bytes(claim->resident_bytes, 1);
    return reading->counts_sizes ? 1 : fmax(1 - shared, 0.1);
}

/* Up to its target a size costs what is resident of it. Growth beyond that costs in full. */
static struct request request_of(const struct pool_reading *reading, const struct claim *claim,
                                 enum occasion occasion)
{
    int64_t held_bytes = reading->counts_sizes ? max_bytes(claim->actual_bytes, claim->target_bytes)
                                               : claim->resident_bytes;
    int64_t kept_bytes = min_bytes(claim->target_bytes, held_bytes);
    int64_t most_bytes = occasion == OCCASION_LEAVING ? LARGEST_SIZE_BYTES
                                                      : max_bytes(largest_bytes(reading, claim),
                                                                  claim->levels_bytes[LEVEL_NEED]);
    enum shrinkability least =
        occasion == OCCASION_EMERGENCY ? SHRINKS_IN_EMERGENCY : SHRINKS_FREELY;
    double cost = cost_per_byte(reading, claim);
    struct request request = {.target_bytes = scale_bytes(kept_bytes, cost),
                              .held_bytes = scale_bytes(held_bytes, cost),
                              .shares = claim->shares,
                              .can_shrink = claim->shrinks >= least};
    for (int level = 0; level < LEVEL_COUNT; level++) {
        int64_t bytes = min_bytes(claim->levels_bytes[level], most_bytes);
        request.levels_bytes[level] = scale_bytes(min_bytes(bytes, kept_bytes), cost) +
                                      max_bytes(bytes - claim->target_bytes, 0);
    }
    return request;
}

static struct members gather(const struct pool *pool, const struct budget_input *input,
                             enum occasion occasion)
{
    struct members members = {.claims = g_new(const struct claim *, input->count),
                              .requests = g_new(struct request, input->count),
                              .grants = g_new(struct grant, input->count)};
    for (const struct claim *claim = input->claims; claim < input->claims + input->count; claim++) {
        if (!pool_holds(pool, claim))
            continue;
        members.claims[members.count] = claim;
        members.requests[members.count] = request_of(&pool->reading, claim, occasion);
        members.held_bytes += members.requests[members.count++].held_bytes;
        members.ceilings_bytes += max_bytes(claim->ceiling_bytes, claim->actual_bytes);
        members.promised_bytes += pool->reading.counts_sizes ? 0 : claim->account->promised_bytes;
        members.is_unsettled |= claim->is_unsettled;
        members.is_unseen |= claim->is_unseen;
    }
    return members;
}

static void members_clear(struct members *members)
{
    g_free(members->claims);
    g_free(members->requests);
    g_free(members->grants);
}

static struct supply supply_of(const struct pool_reading *reading, const struct members *members,
                               int64_t trend_bytes)
{
    struct supply supply = {reading->bytes, reading->bytes, INT64_MAX / 2,
                            .promised_bytes = members->promised_bytes};
    if (!reading->counts_sizes) {
        supply.capacity_bytes = members->held_bytes + room_bytes(reading);
        supply.physical_bytes = members->held_bytes + reading->bytes;
        supply.for_needs_bytes = supply.physical_bytes - last_reserve_bytes(reading);
    }
    /* Where every guest fits at its ceiling, none can ever have to wait for another. */
    int64_t most_bytes =
        clamp_bytes(supply.capacity_bytes / 10, 0, LARGEST_SPARE_BYTES) + trend_bytes;
    supply.pool_bytes = clamp_bytes(members->ceilings_bytes - supply.capacity_bytes, 0, most_bytes);
    return supply;
}

/* The inverse of request_of(). */
static int64_t size_for(const struct pool_reading *reading, const struct members *members,
                        size_t index, int64_t bytes)
{
    const struct claim *claim = members->claims[index];
    int64_t above_bytes = bytes - members->requests[index].target_bytes;
    return above_bytes < 0 ? scale_bytes(bytes, 1 / cost_per_byte(reading, claim))
                           : claim->target_bytes + above_bytes;
}

/* Untouched memory costs nothing, unless its guest is about to fill more than the host has. */
static int64_t fillable_bytes(const struct pool_reading *reading, const struct claim *claim)
{
    int64_t free_bytes = max_bytes(room_bytes(reading), 0);
    if (reading->counts_sizes || claim->coming_bytes <= free_bytes)
        return LARGEST_SIZE_BYTES;
    return max_bytes(claim->levels_bytes[LEVEL_RELIEF], claim->resident_bytes + free_bytes);
}

static int64_t need_growth_bytes(const struct request *request, const struct grant *grant)
{
    int64_t from_bytes = max_bytes(request->target_bytes, request->levels_bytes[LEVEL_FLOOR]);
    return max_bytes(min_bytes(grant->bytes, grant->entitled_bytes) - from_bytes, 0);
}

/* Cuts the growth for needs in proportion, until it fits. Returns what is left. */
static int64_t ration_growth(const struct members *members, int64_t free_bytes)
{
    int64_t sum_bytes = 0;
    for (size_t i = 0; i < members->count; i++)
        sum_bytes += need_growth_bytes(&members->requests[i], &members->grants[i]);
    for (size_t i = 0; i < members->count && sum_bytes > free_bytes; i++) {
        struct grant *grant = &members->grants[i];
        grant->bytes -= scale_bytes(need_growth_bytes(&members->requests[i], grant),
                                    1 - (double)free_bytes / (double)sum_bytes);
        grant->entitled_bytes = min_bytes(grant->entitled_bytes, grant->bytes);
    }
    return max_bytes(free_bytes - sum_bytes, 0);
}

static void make_awards(const struct pool_reading *reading, const struct members *members)
{
    for (size_t i = 0; i < members->count; i++) {
        const struct claim *claim = members->claims[i];
        const struct grant *grant = &members->grants[i];
        struct award award = {.grant_bytes = size_for(reading, members, i, grant->bytes),
                              .entitled_bytes =
                                  size_for(reading, members, i, grant->entitled_bytes),
                              .largest_bytes = largest_bytes(reading, claim),
                              .is_squeezed = grant->is_squeezed};
        if (members->requests[i].can_shrink) {
            int64_t bytes = min_bytes(award.grant_bytes, claim->levels_bytes[LEVEL_SURPLUS]);
            award.grant_bytes = min_bytes(bytes, fillable_bytes(reading, claim));
            award.is_squeezed |= award.grant_bytes < bytes;
        }
        if (award.grant_bytes < min_bytes(claim->target_bytes, claim->levels_bytes[LEVEL_RELIEF]))
            award.refused_bytes = claim->levels_bytes[LEVEL_RELIEF];
        account_award(claim->account, award);
    }
}

static void summarise(struct pool *pool, const struct supply *supply, const struct members *members)
{
    struct budget_summary summary = {.capacity_bytes = max_bytes(supply->capacity_bytes, 0),
                                     .committed_bytes = members->held_bytes,
                                     .spare_bytes = pool->left.spare_bytes,
                                     .limit_index = pool->reading.limit_index};
    bool is_short = members->held_bytes > supply->capacity_bytes;
    bool are_needs_known = members->count > 0 && !members->is_unsettled && !members->is_unseen;
    for (size_t i = 0; i < members->count; i++) {
        const struct request *request = &members->requests[i];
        summary.needed_bytes += request->levels_bytes[LEVEL_NEED];
        summary.wanted_bytes +=
            max_bytes(request->levels_bytes[LEVEL_IDLE_CACHE], request->target_bytes);
        is_short |= members->grants[i].is_squeezed;
    }
    if (are_needs_known && summary.needed_bytes > supply->capacity_bytes)
        pool->short_until_s = pool->exceeded_until_s = pool->read_s + CALM_S;
    if (is_short && (pool->summary.shortage || !members->is_unseen))
        pool->short_until_s = pool->read_s + CALM_S;
    summary.shortage = pool->read_s < pool->short_until_s;
    summary.needs_exceed_capacity = pool->read_s < pool->exceeded_until_s;
    summary.pool_is_low = pool->left.spare_bytes < supply->pool_bytes / 2;
    pool->summary = summary;
}

void pool_share(struct pool *pool, const struct budget_input *input, bool is_enforced,
                bool allows_gifts)
{
    const struct pool_reading *reading = &pool->reading;
    int64_t trend_bytes = (int64_t)fmin(fmax(pool->fall_bytes_per_s, 0) * LOOKAHEAD_S,
                                        (double)reading->reserve_bytes);
    int64_t coming_bytes = 0;
    for (size_t i = 0; i < input->count && !reading->counts_sizes; i++)
        coming_bytes += pool_holds(pool, &input->claims[i]) ? input->claims[i].coming_bytes : 0;
    bool is_running_out = room_bytes(reading) < trend_bytes + coming_bytes;
    struct members members =
        gather(pool, input, is_running_out ? OCCASION_EMERGENCY : OCCASION_TICK);
    struct supply supply = supply_of(reading, &members, trend_bytes);
    supply.coming_bytes = coming_bytes;
    pool->unspent_bytes = supply.capacity_bytes - members.held_bytes - members.promised_bytes;
    if (is_enforced) {
        pool->left = fill_share(&supply, allows_gifts && !members.is_unsettled, members.requests,
                                members.count, members.grants);
        pool->left.backed_bytes = ration_growth(&members, backed_bytes(reading));
        make_awards(reading, &members);
        summarise(pool, &supply, &members);
        if (!reading->counts_sizes)
            pace_reads(members.claims, members.count, room_bytes(reading), input->now_s);
    }
    members_clear(&members);
}

void pool_give_back(const struct pool *pool, const struct budget_input *input)
{
    struct members members = gather(pool, input, OCCASION_LEAVING);
    int64_t capacity_bytes = supply_of(&pool->reading, &members, 0).capacity_bytes;
    fill_give_back(capacity_bytes - members.held_bytes - members.promised_bytes, members.requests,
                   members.count, members.grants);
    make_awards(&pool->reading, &members);
    members_clear(&members);
}

void pool_charge(struct pool *pool, int64_t need_bytes, int64_t grown_bytes)
{
    struct remainder *left = &pool->left;
    left->need_bytes -= need_bytes;
    left->physical_bytes -= need_bytes;
    left->backed_bytes = max_bytes(left->backed_bytes - min_bytes(need_bytes, grown_bytes), 0);
    left->spare_bytes = max_bytes(left->spare_bytes - grown_bytes, 0);
    left->gift_bytes = max_bytes(left->gift_bytes - grown_bytes, 0);
}
