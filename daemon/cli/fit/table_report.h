/* Shows a solved study. */
#pragma once

#include "cli/fit/table_answer.h"

void fit_report_text(const struct study *study, const struct fit_options *options, FILE *out);
void fit_report_json(const struct study *study);
void fit_report_plot(const struct study *study, FILE *out);

/* "ols fit of y on a, b", and "R2 0.98, RMS error 1.2" or the accuracy. The caller frees each. */
char *fit_headline(const struct study *study);
char *fit_quality_text(const struct study *study);
