/* A window that slides over a file's text. Reads pipes too, as it never seeks. */
#pragma once

#include <glib.h>
#include <stdio.h>

/* The longest CSV row or JSON value, and how far ahead a reader can look. */
#define INPUT_REACH_BYTES ((size_t)512 * 1024)

struct input {
    const char *at; /* The reader advances this; all before it is spent. */
    const char *end;
    bool exhausted; /* nothing follows `end` */

    FILE *file;
    char *window;
    GIConv from_utf16; /* Null for UTF-8 */
    char *raw;         /* UTF-16 that awaits conversion */
    size_t raw_bytes;
    double file_bytes; /* 0 if unknown */
    double read_bytes;
};

/* "-" is standard input. */
struct input *input_open(const char *path, GError **error);
void input_close(struct input *input);
typedef struct input Input;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Input, input_close)

/* Afterwards the window holds INPUT_REACH_BYTES, or all that is left. */
bool input_fill(struct input *input, GError **error);

/* The whole lines now in the window, as an input that needs no closing. */
struct input input_preview(const struct input *input);

/* Sets `error` to a fault in what the user gave, made printable, and returns false. */
bool input_fail(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
