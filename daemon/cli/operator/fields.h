/* Reads the daemon's JSON. A missing field is empty, unknown, zero or false. */
#pragma once

#include "control/controller.h"
#include "text/text.h"

#include <jansson.h>

const char *text_of(const json_t *object, const char *key);
int64_t bytes_of(const json_t *object, const char *key);
double number_of(const json_t *object, const char *key);
bool flag_of(const json_t *object, const char *key);

/* "-" if unknown. */
struct short_text size_of(const json_t *object, const char *key);

bool text_is(const json_t *object, const char *key, const char *text);
bool state_is(const json_t *vm, enum guest_state state);

/* Whether another VM in the daemon's sorted list has this one's name. */
bool has_namesake(const json_t *vms, size_t index);

/* What to type for that VM: its name or, where that will not do, its key. */
const char *vm_handle(const json_t *vms, size_t index);
