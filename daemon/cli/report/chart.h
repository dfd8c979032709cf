/* A small chart for the page. Its colours come from the page's style sheet. */
#pragma once

#include <jansson.h>
#include <stdio.h>

struct chart_line {
    const char *key; /* of its points in the subject's "chart", and its CSS class */
    const char *label;
};

struct chart {
    const char *title;              /* for screen readers; ours, so not escaped */
    const struct chart_line *lines; /* Later ones lie on top. */
    size_t line_count;
    double recommended_mib; /* drawn as a level, if above 0 */
};

void write_chart(const struct chart *chart, const json_t *report, const json_t *subject, FILE *out);

/* Leaves out the lines for which `subject` has no points. */
void write_legend(const struct chart *chart, const json_t *subject, FILE *out);
