/* What our shrinks may have cost one VM since its QEMU started. */
#pragma once

#include "control/controller.h"

struct harm_totals {
    double squeezed_s;    /* held below its wish by a shortage */
    int64_t reread_bytes; /* an upper bound: any read after an eviction may count */
};

struct harm {
    struct harm_totals totals;
    int64_t reported_reread_bytes; /* the controller's own count starts anew with each daemon */
    double counted_s;
};

void harm_init(struct harm *harm, const struct harm_totals *totals, double now_s);

/* Once a tick. */
void harm_count(struct harm *harm, const struct guest_report *report, double now_s);
