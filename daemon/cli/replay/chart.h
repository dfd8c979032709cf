/* The plot of one replay: use, target, floor and shortfalls. */
#pragma once

#include "cli/replay/score.h"

struct chart;

struct chart *chart_new(const struct trace *trace);
void chart_free(struct chart *chart);

/* For a row with a value. */
void chart_add(struct chart *chart, const struct step *step, int64_t size_bytes, bool ran_short);

void chart_write(const struct chart *chart, const char *name, const struct score *score, FILE *out);
