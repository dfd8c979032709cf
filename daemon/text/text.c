#include "text/text.h"

#include <glib.h>
#include <math.h>
#include <stdio.h>

struct short_text size_text(int64_t bytes)
{
    struct short_text out;
    double mib = (double)bytes / (1024 * 1024);
    if (fabs(mib) < 1023.5)
        snprintf(out.text, sizeof out.text, "%.0fM", mib);
    else if (fabs(mib) < 1023.95 * 1024)
        snprintf(out.text, sizeof out.text, "%.1fG", mib / 1024);
    else
        snprintf(out.text, sizeof out.text, "%.1fT", mib / (1024 * 1024));
    return out;
}

struct short_text size_text_beside(int64_t bytes, int64_t other_bytes)
{
    struct short_text out = size_text(bytes);
    if (bytes != other_bytes && strcmp(out.text, size_text(other_bytes).text) == 0)
        snprintf(out.text, sizeof out.text, "%.0fM", (double)bytes / (1024 * 1024));
    return out;
}

struct short_text duration_text(double seconds)
{
    struct short_text out;
    if (seconds > 0 && seconds < 0.9995)
        snprintf(out.text, sizeof out.text, "%.0fms", seconds * 1000);
    else if (seconds < 119.5)
        snprintf(out.text, sizeof out.text, "%.0fs", seconds);
    else if (seconds < 7170)
        snprintf(out.text, sizeof out.text, "%.0fmin", seconds / 60);
    else
        snprintf(out.text, sizeof out.text, "%.1fh", seconds / 3600);
    return out;
}

char *harm_text(double squeezed_s, int64_t reread_bytes)
{
    return g_strdup_printf("%s below its wish, and at most %s read again from disk",
                           duration_text(squeezed_s).text, size_text(reread_bytes).text);
}

static gboolean is_printable(gunichar character)
{
    GUnicodeType type = g_unichar_type(character);
    return g_unichar_isprint(character) && type != G_UNICODE_LINE_SEPARATOR &&
           type != G_UNICODE_PARAGRAPH_SEPARATOR;
}

char *printable_text(const char *untrusted)
{
    GString *out = g_string_new(nullptr);
    for (const char *at = untrusted; *at;) {
        gunichar character = g_utf8_get_char_validated(at, -1);
        gboolean valid = g_unichar_validate(character);
        if (!valid || (character < 0x80 && !is_printable(character)))
            g_string_append_printf(out, "\\x%02x", (unsigned char)*at);
        else if (!is_printable(character))
            g_string_append_printf(out, "\\u%04x", character);
        else
            g_string_append_unichar(out, character);
        at = valid ? g_utf8_next_char(at) : at + 1;
    }
    return g_string_free(out, FALSE);
}

int append_to_string(const char *bytes, size_t length, void *string)
{
    g_string_append_len(string, bytes, (gssize)length);
    return 0;
}
