#include "service/harm.h"

void harm_init(struct harm *harm, const struct harm_totals *totals, double now_s)
{
    *harm = (struct harm){.totals = *totals, .counted_s = now_s};
}

void harm_count(struct harm *harm, const struct guest_report *report, double now_s)
{
    if (report->squeezed)
        harm->totals.squeezed_s += now_s - harm->counted_s;
    harm->counted_s = now_s;

    int64_t reread_bytes = max_bytes(report->reread_bytes, 0);
    harm->totals.reread_bytes += max_bytes(reread_bytes - harm->reported_reread_bytes, 0);
    harm->reported_reread_bytes = reread_bytes;
}
