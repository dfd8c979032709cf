#include "host/kernel_file.h"

#include "control/units.h"

#include <fcntl.h>
#include <glib.h>
#include <string.h>
#include <unistd.h>

struct kernel_file kernel_file_open(const char *directory, const char *name)
{
    char *path = g_strconcat(directory, "/", name, nullptr);
    return (struct kernel_file){path, open(path, O_RDONLY | O_CLOEXEC)};
}

void kernel_file_close(struct kernel_file *file)
{
    if (file->fd >= 0)
        close(file->fd);
    g_free(file->path);
}

const char *kernel_file_read(struct kernel_file *file, struct kernel_text *buffer)
{
    /* Files come and go with the ZFS module and with a cgroup's memory controller. */
    if (file->fd < 0)
        file->fd = open(file->path, O_RDONLY | O_CLOEXEC);
    ssize_t length = file->fd < 0 ? 0 : pread(file->fd, buffer->text, sizeof buffer->text - 1, 0);
    if (length < 0) {
        close(file->fd);
        file->fd = -1;
        length = 0;
    }
    buffer->text[length] = '\0';
    return buffer->text;
}

const char *read_kernel_file_once(const char *directory, const char *name,
                                  struct kernel_text *buffer)
{
    struct kernel_file file = kernel_file_open(directory, name);
    kernel_file_read(&file, buffer);
    kernel_file_close(&file);
    return buffer->text;
}

const char *after_label(const char *text, const char *label)
{
    for (const char *at = text; (at = strstr(at, label)); at++) {
        if (at == text || at[-1] == '\n')
            return at + strlen(label);
    }
    return nullptr;
}

int64_t leading_bytes(const char *text, int64_t unit_bytes)
{
    if (!text || !g_ascii_isdigit(text[strspn(text, " \t")]))
        return UNKNOWN;
    return min_bytes(g_ascii_strtoll(text, nullptr, 10), LARGEST_SIZE_BYTES / unit_bytes) *
           unit_bytes;
}

int64_t labelled_bytes(const char *text, const char *label, int64_t unit_bytes)
{
    return max_bytes(leading_bytes(after_label(text, label), unit_bytes), 0);
}

double pressure_percent(const char *text)
{
    const char *some = after_label(text, "some ");
    const char *average = some ? strstr(some, "avg60=") : nullptr;
    return average ? g_ascii_strtod(average + strlen("avg60="), nullptr) : 0;
}
