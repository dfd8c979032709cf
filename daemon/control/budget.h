/* Shares out what the host has: claims in, grants out. See docs/budget.md. */
#pragma once

#include "control/claim.h"
#include "control/observation.h"
#include "control/policy.h"

/* Sums of sizes under an explicit budget, and else of resident memory. */
struct budget_summary {
    int64_t capacity_bytes;
    int64_t committed_bytes;
    int64_t spare_bytes;  /* what may be drawn before the next tick */
    int64_t needed_bytes; /* the part that no shortage takes */
    int64_t wanted_bytes; /* what they would add up to with room */
    int limit_index;      /* of the cgroup limit that these figures are for; -1 for the host */
    bool shortage;        /* steady enough to log: it does not flap */
    bool needs_exceed_capacity;
    bool pool_is_low; /* so news of memory that a guest has freed is urgent */
};

/* Both are sums over the guests concerned, in the bytes that the budget counts. */
struct release_cost {
    int64_t wanted_bytes;
    int64_t room_bytes;
};

enum departure {
    DEPARTURE_CRASH,    /* The daemon will be back, so the budget still holds. */
    DEPARTURE_FOR_GOOD, /* Only the host's own memory limits what is given. */
};

struct budget_input {
    const struct host_policy *policy;
    const struct host_reading *host;
    const struct claim *claims;
    size_t count;
    double now_s;
};

struct budget;

struct budget *budget_new(void); /* g_free() it */
struct budget_summary budget_summary(const struct budget *budget);

/* Once a tick: makes an award in each claim's account. O(n log n). */
void budget_share(struct budget *budget, const struct budget_input *input);

/* Between ticks: the size that a claim may have at once, which is never less than its target. */
int64_t budget_draw(struct budget *budget, const struct claim *claim);

/* On the way out: grants each claim as much of its ceiling as fits, and never less than it has. */
void budget_give_back(struct budget *budget, const struct budget_input *input,
                      enum departure departure);

/* What it would take to raise these claims to their ceilings, where the room for it is least. */
struct release_cost budget_release_cost(const struct budget *budget, const struct claim *claims,
                                        size_t count);
