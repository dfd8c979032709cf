/* What `report` and `fits` share. */
#pragma once

#include "cli/operator/options.h"
#include "config/settings.h"

#include <jansson.h>
#include <stdint.h>

/* A size or a time, as the configuration spells it. Says what is wrong before it returns false. */
bool parse_amount(const struct setting *kind, const char *written, int64_t *ret_amount);

/* Takes the request. */
json_t *ask_history(struct options *options, json_t *request, GError **error);

void print_document(const json_t *document);
