#include "trace/recording_name.h"

#include "text/text.h"

#include <glib.h>
#include <inttypes.h>
#include <string.h>

#define SUFFIX ".rec.csv"
#define LONGEST_STEM 200 /* leaves room for the number and suffix within NAME_MAX */
#define KEPT_OF_LONG_STEM 120

char *recording_stem(const char *untrusted_vm_name)
{
    g_autofree char *printable = printable_text(untrusted_vm_name);
    gboolean keep_letters = strcmp(printable, untrusted_vm_name) == 0;
    g_autofree char *escaped = g_uri_escape_string(untrusted_vm_name, nullptr, keep_letters);

    if (strlen(escaped) > LONGEST_STEM) {
        g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, escaped, -1);
        *g_utf8_find_prev_char(escaped, escaped + KEPT_OF_LONG_STEM) = '\0';
        char *shortened = g_strconcat(escaped, "+", hash, nullptr);
        g_free(escaped);
        escaped = shortened;
    }
    if (!*escaped)
        return g_strdup("+");
    /* A shell would hide the file, or take it for an option or a home directory. */
    if (strchr(".-~", *escaped))
        return g_strdup_printf("%%%02X%s", (unsigned)*escaped, escaped + 1);
    return g_steal_pointer(&escaped);
}

char *recording_file_name(const char *stem, uint64_t number)
{
    return g_strdup_printf("%s.%06" PRIu64 SUFFIX, stem, number);
}

char *recording_split_path(const char *path, uint64_t *ret_number)
{
    if (!g_str_has_suffix(path, SUFFIX))
        return nullptr;
    g_autofree char *stem = g_strndup(path, strlen(path) - strlen(SUFFIX));
    char *dot = strrchr(stem, '.');
    if (!dot || !g_ascii_string_to_unsigned(dot + 1, 10, 1, INT64_MAX, ret_number, nullptr))
        return nullptr;
    *dot = '\0';
    return g_steal_pointer(&stem);
}
