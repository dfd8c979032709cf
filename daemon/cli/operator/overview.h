/* What `status` and `top` both show: a few lines on the host, and a row for each VM. */
#pragma once

#include "cli/operator/terminal.h"

#include <jansson.h>

#define TITLE_COLUMNS 8
#define FIGURE_COLUMNS 42
#define STATE_COLUMNS 13

void each_summary_line(const json_t *status,
                       void (*visit)(void *context, enum tone tone, const char *title,
                                     const char *text),
                       void *context);

/* Wide enough for every name, if `most_columns` allows. */
int name_columns(const json_t *vms, int most_columns);

/* The name and the figures, up to the state. A null `vm` gives the heading. */
void append_row(GString *out, const json_t *vm, int name_width);

enum tone state_tone(const json_t *vm);

/* Its state, or "squeezed" for a managed VM that a shortage holds small. */
const char *state_word(const json_t *vm);
