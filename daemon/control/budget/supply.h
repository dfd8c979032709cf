/* What the host has for its guests. */
#pragma once

#include "control/budget/fill.h"

/* The first three are limits on the sum of the guests' sizes, in rising order. */
struct supply {
    int64_t capacity_bytes;  /* past this the host is short */
    int64_t for_needs_bytes; /* past this even needs are rationed */
    int64_t physical_bytes;  /* past this there is no memory */
    int64_t held_bytes;
    int64_t promised_bytes; /* part of that, though the host still shows it as available */
    int64_t ceilings_bytes;
};

/* Also brings each claim's promise up to date, `elapsed_s` after the last call. */
struct supply measure_supply(const struct claims *claims, const struct host_policy *policy,
                             const struct host_reading *host, double elapsed_s);

/* What is kept free, so that one guest can grow at once. */
int64_t spare_pool_bytes(const struct supply *supply);

/* What guests may grow by now, without waiting for a shrink. */
int64_t growable_bytes(const struct supply *supply);

/* What nobody holds or was promised. Negative in a shortage. */
int64_t unspent_bytes(const struct supply *supply);
