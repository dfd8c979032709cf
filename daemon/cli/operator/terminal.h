/* Printable UTF-8 on a terminal: widths, wrapping, colour and sparklines. */
#pragma once

#include <glib.h>

enum tone {
    TONE_PLAIN,
    TONE_HEADING,
    TONE_GOOD,
    TONE_WARNING,
    TONE_BAD,
};

/* Of standard output; INT_MAX if that is no terminal, so that nothing is cut or wrapped. */
int terminal_columns(void);

/* Heeds NO_COLOR. */
bool colour_wanted(void);

int text_columns(const char *text);

/* Appends exactly that many columns: padded, or cut with a mark. */
void append_fitted(GString *out, const char *text, int columns);

/* Breaks it into lines at spaces. The caller frees them with g_strfreev(). */
char **wrap_text(const char *text, int columns);

/* `level` runs from 0 to 7. */
void append_spark(GString *out, int level);

void print_toned(enum tone tone, const char *text);

/* Ends the line, on which `indent` columns are used already, and indents further ones as far. */
void print_wrapped(int indent, const char *text);
