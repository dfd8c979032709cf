#include "host/khugepaged.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

/* -1 if there is no such file, or no count in it. */
static int read_count(const char *path)
{
    g_autofree char *text = nullptr;
    gint64 count = -1;
    if (g_file_get_contents(path, &text, nullptr, nullptr))
        g_ascii_string_to_signed(g_strstrip(text), 10, 0, G_MAXINT, &count, nullptr);
    return (int)count;
}

/* In place, as a file in /sys cannot be replaced. */
static bool write_count(const char *path, int count, GError **error)
{
    FILE *file = fopen(path, "we");
    if (file) {
        fprintf(file, "%d\n", count);
        if (fclose(file) == 0)
            return true;
    }
    int cause = errno;
    g_set_error(error, G_FILE_ERROR, (int)g_file_error_from_errno(cause), "%s: %s", path,
                g_strerror(cause));
    return false;
}

int khugepaged_stop_refilling(const char *setting_path, const char *saved_path, GError **error)
{
    int former = read_count(setting_path);
    if (former <= 0 || !write_count(saved_path, former, error))
        return KHUGEPAGED_UNCHANGED;
    if (write_count(setting_path, 0, error))
        return former;
    unlink(saved_path);
    return KHUGEPAGED_UNCHANGED;
}

int khugepaged_restore(const char *setting_path, const char *saved_path, GError **error)
{
    int former = read_count(saved_path);
    bool is_still_ours = former > 0 && read_count(setting_path) == 0;
    if (is_still_ours && !write_count(setting_path, former, error))
        return KHUGEPAGED_UNCHANGED;
    unlink(saved_path);
    return is_still_ours ? former : KHUGEPAGED_UNCHANGED;
}
