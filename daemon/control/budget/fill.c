#include "control/budget/fill.h"

#include <glib.h>
#include <math.h>
#include <stdlib.h>

struct row {
    const struct request *request;
    int64_t grant_bytes;
    int64_t bound_bytes; /* no fill passes this */
    int64_t goal_bytes;  /* of the fill under way */
    int64_t entitled_bytes;
    int64_t aim_bytes; /* its grant, were every shrink done already */
};

struct table {
    struct row *rows, *end;
    struct row **order; /* room to sort in */
};

#define EACH_ROW(table) for (struct row *row = (table)->rows; row < (table)->end; row++)

static struct table table_new(const struct request *requests, size_t count)
{
    struct table table = {.rows = g_new(struct row, count + 1),
                          .order = g_new(struct row *, count + 1)};
    table.end = table.rows + count;
    for (size_t i = 0; i < count; i++)
        table.rows[i] = (struct row){.request = &requests[i], .bound_bytes = INT64_MAX};
    return table;
}

/* What it would be granted with room, short of a gift. */
static int64_t roomy_bytes(const struct request *request)
{
    int64_t most_bytes = request->can_shrink ? request->levels_bytes[LEVEL_COUNT - 1] : INT64_MAX;
    return clamp_bytes(request->target_bytes, request->levels_bytes[LEVEL_IDLE_CACHE], most_bytes);
}

static void table_finish(struct table *table, struct grant *ret_grants)
{
    EACH_ROW (table)
        *ret_grants++ = (struct grant){row->grant_bytes, row->entitled_bytes,
                                       row->grant_bytes < roomy_bytes(row->request)};
    g_free(table->rows);
    g_free(table->order);
}

static int64_t granted_bytes(const struct table *table)
{
    int64_t sum_bytes = 0;
    EACH_ROW (table)
        sum_bytes += row->grant_bytes;
    return sum_bytes;
}

/* Memory on its way back is not free yet, and memory on its way out is already spent. */
static int64_t spent_bytes(const struct table *table)
{
    int64_t sum_bytes = 0;
    EACH_ROW (table)
        sum_bytes += max_bytes(row->grant_bytes, row->request->held_bytes);
    return sum_bytes;
}

static double gap_per_share(const struct row *row)
{
    return (double)(row->goal_bytes - row->grant_bytes) / row->request->shares;
}

static int by_gap_per_share(const void *left, const void *right)
{
    double a = gap_per_share(*(struct row *const *)left),
           b = gap_per_share(*(struct row *const *)right);
    return (a > b) - (a < b);
}

/* Relief comes on top of as much headroom as it got, so that a little does not open the pool.
 * Growth for untested cache ranks below all cache that is there, or guests would take turns. */
static int64_t goal_bytes(const struct row *row, enum level level)
{
    const int64_t *levels = row->request->levels_bytes;
    int64_t bytes = min_bytes(levels[level], row->bound_bytes);
    if (level == LEVEL_RELIEF)
        return min_bytes(bytes, row->grant_bytes + levels[level] - levels[LEVEL_HEADROOM]);
    if (level == LEVEL_BUSY_CACHE || level == LEVEL_IDLE_CACHE)
        return min_bytes(bytes, row->request->target_bytes);
    return bytes;
}

/* Raises the grants toward a level by `room_bytes` in all, closing the smallest gaps first. Returns
 * the bytes that one share bought, or 0 if all got there. */
static double fill(struct table *table, enum level level, int64_t room_bytes)
{
    size_t count = 0;
    double shares = 0;
    int64_t wanted_bytes = 0;
    EACH_ROW (table) {
        row->goal_bytes = goal_bytes(row, level);
        if (row->goal_bytes <= row->grant_bytes || room_bytes <= 0)
            continue;
        table->order[count++] = row;
        shares += row->request->shares;
        wanted_bytes += row->goal_bytes - row->grant_bytes;
    }
    if (wanted_bytes > room_bytes)
        qsort(table->order, count, sizeof(struct row *), by_gap_per_share);
    size_t i = 0;
    for (; i < count; i++) {
        struct row *row = table->order[i];
        if (wanted_bytes > room_bytes && gap_per_share(row) * shares > (double)room_bytes)
            break;
        room_bytes -= row->goal_bytes - row->grant_bytes;
        wanted_bytes -= row->goal_bytes - row->grant_bytes;
        shares -= row->request->shares;
        row->grant_bytes = row->goal_bytes;
    }
    double per_share = i < count ? (double)room_bytes / shares : 0;
    for (; i < count; i++) {
        struct row *row = table->order[i];
        row->grant_bytes =
            raised_within(row->grant_bytes, llround(per_share * row->request->shares));
    }
    return per_share;
}

/* Needs count only against needs. Where they do not all fit, each guest may still grow to its fair
 * part, whatever another has claimed, as long as the memory is free or can be taken. */
static struct remainder grant_needs(struct table *table, const struct supply *supply)
{
    double shares = 0;
    EACH_ROW (table) {
        row->grant_bytes = row->request->levels_bytes[LEVEL_FLOOR];
        shares += row->request->shares;
    }
    int64_t above_floors_bytes = supply->for_needs_bytes - granted_bytes(table);
    int64_t physical_bytes = supply->physical_bytes;
    double rationed = fill(table, LEVEL_NEED, above_floors_bytes);
    EACH_ROW (table) {
        const int64_t *levels = row->request->levels_bytes;
        row->bound_bytes = row->grant_bytes;
        row->grant_bytes =
            clamp_bytes(row->request->held_bytes, levels[LEVEL_FLOOR], levels[LEVEL_NEED]);
        if (!row->request->can_shrink)
            physical_bytes -= max_bytes(row->request->held_bytes - row->grant_bytes, 0);
    }
    fill(table, LEVEL_NEED, physical_bytes - granted_bytes(table));
    EACH_ROW (table)
        row->entitled_bytes = row->grant_bytes;
    return (struct remainder){.need_bytes = supply->for_needs_bytes - granted_bytes(table),
                              .physical_bytes = physical_bytes - granted_bytes(table),
                              .fair_bytes_per_share =
                                  fmax(rationed, (double)above_floors_bytes / fmax(shares, 1))};
}

/* The pool is what relief is for. Hot cache leaves a twentieth of it, for the shrinks that the gate
 * finds too small. */
static void fill_levels(struct table *table, const struct supply *supply, int64_t less_bytes)
{
    for (enum level level = LEVEL_MARGIN; level < LEVEL_COUNT; level++) {
        int64_t kept_bytes = less_bytes + supply->pool_bytes / (level == LEVEL_HOT_CACHE ? 20 : 1);
        if (level == LEVEL_MARGIN || level == LEVEL_RELIEF)
            kept_bytes = 0;
        if (level > LEVEL_RELIEF)
            kept_bytes += supply->coming_bytes;
        fill(table, level, supply->capacity_bytes - kept_bytes - granted_bytes(table));
    }
}

/* Guests that cannot shrink get their fair part or what they hold; the others share the rest. */
static void fill_all(struct table *table, const struct supply *supply, int64_t less_bytes)
{
    EACH_ROW (table) {
        row->grant_bytes = row->entitled_bytes;
        row->bound_bytes = roomy_bytes(row->request);
    }
    fill_levels(table, supply, less_bytes);
    EACH_ROW (table) {
        if (row->request->can_shrink)
            row->grant_bytes = row->entitled_bytes;
        else
            row->bound_bytes = row->grant_bytes =
                max_bytes(row->grant_bytes, row->request->held_bytes);
    }
    fill_levels(table, supply, less_bytes);
}

/* A guest shrinks to what there is, and grows only to what there would be with a band less. So
 * noise in the host's figures moves no balloon back and forth. */
static void choose_aims(struct table *table, const struct supply *supply, int64_t band_bytes)
{
    fill_all(table, supply, band_bytes);
    EACH_ROW (table)
        row->aim_bytes = max_bytes(row->grant_bytes, row->request->target_bytes);
    fill_all(table, supply, 0);
    EACH_ROW (table)
        row->aim_bytes =
            min_bytes(min_bytes(row->aim_bytes, row->grant_bytes), roomy_bytes(row->request));
}

/* Promises do not close the pool, or one large guest's reboot would deny all others relief. */
static int64_t growable_bytes(const struct table *table, const struct supply *supply)
{
    int64_t free_bytes = supply->capacity_bytes - spent_bytes(table);
    return max_bytes(free_bytes - supply->promised_bytes,
                     min_bytes(free_bytes, supply->pool_bytes));
}

static int64_t giveable_bytes(const struct table *table, const struct supply *supply,
                              int64_t band_bytes)
{
    int64_t bytes = supply->capacity_bytes - spent_bytes(table) - supply->promised_bytes -
                    supply->pool_bytes - band_bytes;
    return bytes >= band_bytes ? bytes : 0;
}

struct remainder fill_share(const struct supply *supply, bool allows_gifts,
                            const struct request *requests, size_t count, struct grant *ret_grants)
{
    struct table table = table_new(requests, count);
    struct remainder left = grant_needs(&table, supply);
    int64_t band_bytes = supply->pool_bytes / 4;
    choose_aims(&table, supply, band_bytes);

    /* Only needs do not wait for memory to come free. */
    EACH_ROW (&table) {
        row->bound_bytes = row->aim_bytes;
        row->grant_bytes =
            min_bytes(row->aim_bytes, max_bytes(row->request->target_bytes, row->entitled_bytes));
    }
    fill(&table, LEVEL_SURPLUS, growable_bytes(&table, supply));

    /* Sizes beyond the aims are gifts, made only while nobody is short. */
    EACH_ROW (&table) {
        allows_gifts &= row->grant_bytes >= roomy_bytes(row->request);
        row->bound_bytes = INT64_MAX;
    }
    for (enum level level = LEVEL_CUSHION; level < LEVEL_COUNT && allows_gifts; level++)
        fill(&table, level, giveable_bytes(&table, supply, band_bytes));
    left.gift_bytes = allows_gifts ? giveable_bytes(&table, supply, band_bytes) : 0;
    left.spare_bytes = max_bytes(growable_bytes(&table, supply), 0);
    table_finish(&table, ret_grants);
    return left;
}

void fill_give_back(int64_t room_bytes, const struct request *requests, size_t count,
                    struct grant *ret_grants)
{
    struct table table = table_new(requests, count);
    EACH_ROW (&table)
        row->grant_bytes = row->request->held_bytes;
    int64_t limit_bytes = granted_bytes(&table) + room_bytes;
    fill(&table, LEVEL_HEADROOM, room_bytes);
    fill(&table, LEVEL_SURPLUS, limit_bytes - granted_bytes(&table));
    table_finish(&table, ret_grants);
}
