/* Steps through the outer objects and arrays of a JSON text, and has jansson parse what is inside
 * a piece at a time. Whole, jansson would hold some 200 bytes for each sample of a trace. */
#pragma once

#include "trace/input.h"

#include <jansson.h>

struct json_walk {
    struct input *input;
    size_t line;
    GError *error; /* Once this is set, every step fails. */
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* The next character that is not white space, without taking it. 0 at the end. */
char json_walk_peek(struct json_walk *walk);

/* Moves to the next item of an object or array; `brackets` is "{}" or "[]". `*count` starts at 0.
 * False once it has closed. */
bool json_walk_next(struct json_walk *walk, const char *brackets, size_t *count);

/* A member's name, with its colon taken. */
json_t *json_walk_key(struct json_walk *walk);

json_t *json_walk_value(struct json_walk *walk);
