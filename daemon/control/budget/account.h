/* What the budget keeps on a guest between ticks. */
#pragma once

#include "control/units.h"

struct award {
    int64_t grant_bytes;
    int64_t entitled_bytes; /* as much of its need as it may have */
    int64_t largest_bytes;  /* past this the host could not back it */
    int64_t refused_bytes;  /* the relief that it claimed, if it was cut below that; else 0 */
    bool is_squeezed;       /* a shortage made the grant smaller than it would be with room */
};

/* Starts as zeros. */
struct account {
    int64_t size_bytes; /* as last noted */
    int64_t resident_bytes;
    int64_t promised_bytes; /* given lately, and not touched yet */
    double promised_s;
    int64_t given_bytes; /* since the last round of awards */
    struct award award;  /* the least that any pool made at the last tick */
    int64_t read_limit_bytes_per_s;
    double read_limited_s; /* when a pool last called for that */
};

/* After each change of a guest's size or resident memory. */
void account_note(struct account *account, int64_t size_bytes, int64_t resident_bytes,
                  double now_s);
void account_restore(struct account *account, int64_t size_bytes, int64_t resident_bytes,
                     int64_t promised_bytes, double now_s);

void account_open(struct account *account); /* before each round of awards */
void account_award(struct account *account, struct award award);
void account_entitle(struct account *account, int64_t size_bytes);

void account_limit_reads(struct account *account, int64_t bytes_per_s, double now_s);
int64_t account_read_limit_bytes_per_s(const struct account *account, double now_s); /* 0: none */
