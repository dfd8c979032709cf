#include "cli/output_file.h"

#include "trace/input.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_one_of(const char *path, const char *const *inputs)
{
    struct stat output;
    if (stat(path, &output) < 0 || !S_ISREG(output.st_mode))
        return false;
    for (; *inputs; inputs++) {
        struct stat input;
        int found = strcmp(*inputs, "-") == 0 ? fstat(STDIN_FILENO, &input) : stat(*inputs, &input);
        if (found == 0 && input.st_dev == output.st_dev && input.st_ino == output.st_ino)
            return true;
    }
    return false;
}

FILE *output_open(const char *path, const char *const *inputs, GError **error)
{
    if (strcmp(path, "-") == 0)
        return stdout;
    if (is_one_of(path, inputs)) {
        input_fail(error, "will not overwrite %s, which this command also uses", path);
        return NULL;
    }
    FILE *out = fopen(path, "we");
    if (!out)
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
