/* A question about the history, answered on its worker. history.h has the asker's side. */
#pragma once

#include "history/fits.h"
#include "history/history.h"
#include "history/report.h"
#include "workers/workers.h"

/* What every question needs. */
struct desk {
    struct workers *workers;
    char *path;        /* Null while history is off */
    int *open_reports; /* an atomic rc box: the reports that nobody has freed yet */
    history_trouble *troubled;
    void *context;
};

struct answer *answer_refusal(const char *cause);
struct answer *answer_report(const struct desk *desk, const struct report_query *query);

/* Takes `vms`, an array of struct running_vm, and fills it into the query. */
struct answer *answer_fits(const struct desk *desk, const struct fits_query *query, GArray *vms);
