/* What replaying one trace showed, and the runs that find it out. */
#pragma once

#include "cli/replay/chart.h"
#include "cli/replay/progress.h"

/* One line of a comparison. */
struct rival {
    const char *name;
    struct score score;
    struct score at_equal_slack; /* of a peer */
};

struct result {
    char *name;         /* printable */
    char *columns;      /* printable */
    struct trace trace; /* its figures only: no texts or rows */
    struct score score;
    const char *left_alone; /* why its settings rule out shrinking; else null */
    GArray *peers;          /* of struct rival; empty unless compared */
    GArray *models;
};

struct result *result_new(const char *untrusted_name);
void result_free(void *data);

/* `series` and `chart` may be null. */
void result_replay(struct result *result, const struct replay_subject *subject, FILE *series,
                   struct chart *chart, struct progress *progress);

/* After result_replay(). */
void result_compare_peers(struct result *result, const struct replay_subject *subject,
                          struct progress *progress);
void result_compare_models(struct result *result, const struct replay_subject *subject,
                           struct progress *progress);

/* All of `results` as one. */
struct result *result_total(const GPtrArray *results);
