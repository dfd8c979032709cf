#include "cli/output_file.h"

#include "trace/input.h"

#include <errno.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Null unless it is a regular file. "-" is standard input. */
static char *file_identity(const char *path)
{
    struct stat status;
    int found = strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &status) : stat(path, &status);
    if (found < 0 || !S_ISREG(status.st_mode))
        return nullptr;
    return g_strdup_printf("%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
}

GHashTable *protected_files_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
}

void protect_file(GHashTable *protected_files, const char *path)
{
    char *identity = file_identity(path);
    if (identity)
        g_hash_table_add(protected_files, identity);
}

FILE *output_open(const char *path, GHashTable *protected_files, GError **error)
{
    if (strcmp(path, "-") == 0)
        return stdout;
    g_autofree char *identity = file_identity(path);
    if (identity && g_hash_table_contains(protected_files, identity)) {
        input_fail(error, "will not overwrite %s, which this command also uses", path);
        return nullptr;
    }
    FILE *out = fopen(path, "we");
    if (out)
        protect_file(protected_files, path);
    else
        input_fail(error, "cannot create %s: %s", path, g_strerror(errno));
    return out;
}

bool output_close(FILE *out, const char *path, GError **error)
{
    bool written = fflush(out) == 0 && !ferror(out);
    if (out != stdout && fclose(out) != 0)
        written = false;
    return written || input_fail(error, "cannot write %s: %s", path, g_strerror(errno));
}
