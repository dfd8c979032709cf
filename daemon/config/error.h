/* How this folder reports a bad configuration. */
#pragma once

#include <glib.h>

/* Sets `error` to printable text, whatever the arguments hold. Returns false. */
bool refuse(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Puts "PLACE: " before the message in `error`. Returns false. */
bool refused_at(GError **error, const char *place);

/* Refuses `word` as an unknown `what`, and names the nearest of the null-terminated `known`. */
bool refuse_unknown(GError **error, const char *what, const char *word, const char *const *known);
