#include "config/error.h"

#include "text/text.h"

#include <string.h>

/* More than any known word has. Only this much of an unknown one is compared. */
#define LONGEST_WORD 40

bool refuse(GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    g_autofree char *printable = printable_text(message);
    g_set_error_literal(error, g_quark_from_static_string("aerostat-config"), 0, printable);
    return false;
}

bool refused_at(GError **error, const char *place)
{
    g_autofree char *printable = printable_text(place);
    g_prefix_error(error, "%s: ", printable);
    return false;
}

/* Levenshtein's, but a changed letter costs two: so "headroom" is nearest to "min_headroom". */
static size_t edit_distance(const char *typed, const char *known)
{
    size_t length = strnlen(typed, LONGEST_WORD);
    size_t row[LONGEST_WORD + 1];
    for (size_t i = 0; i <= LONGEST_WORD; i++)
        row[i] = i;

    for (; *known; known++) {
        size_t diagonal = row[0]++;
        for (size_t i = 1; i <= length; i++) {
            size_t above = row[i];
            row[i] =
                g_ascii_tolower(typed[i - 1]) == *known ? diagonal : MIN(above, row[i - 1]) + 1;
            diagonal = above;
        }
    }
    return row[length];
}

bool refuse_unknown(GError **error, const char *what, const char *word, const char *const *known)
{
    const char *nearest = "";
    double least = G_MAXDOUBLE;
    for (; *known; known++) {
        double share = (double)edit_distance(word, *known) /
                       (double)(strnlen(word, LONGEST_WORD) + strlen(*known));
        if (share < least) {
            least = share;
            nearest = *known;
        }
    }
    return refuse(error, "unknown %s '%s'; did you mean '%s'?", what, word, nearest);
}
