/* Prints a list of at least one struct result. */
#pragma once

#include "cli/replay/result.h"

void report_text(const GPtrArray *results, FILE *out);
void report_json(const GPtrArray *results);
