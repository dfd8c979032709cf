#include "host/host.h"

#include "host/cgroups.h"
#include "host/kernel_file.h"

#include <glib.h>
#include <string.h>

struct host {
    struct kernel_file meminfo;
    struct kernel_file pressure;
    struct kernel_file arcstats;
    struct cgroups *cgroups;
    int64_t total_bytes; /* the last that could be read */
};

struct host *host_new(const char *root)
{
    struct host *host = g_new0(struct host, 1);
    host->meminfo = kernel_file_open(root, "proc/meminfo");
    host->pressure = kernel_file_open(root, "proc/pressure/memory");
    host->arcstats = kernel_file_open(root, "proc/spl/kstat/zfs/arcstats");
    host->cgroups = cgroups_new(root);
    return host;
}

void host_free(struct host *host)
{
    if (!host)
        return;
    kernel_file_close(&host->meminfo);
    kernel_file_close(&host->pressure);
    kernel_file_close(&host->arcstats);
    cgroups_free(host->cgroups);
    g_free(host);
}

void host_add_process(struct host *host, pid_t pid)
{
    cgroups_add_process(host->cgroups, pid);
}

void host_remove_process(struct host *host, pid_t pid)
{
    cgroups_remove_process(host->cgroups, pid);
}

/* A row is a name, a type and a value. */
static int64_t arc_bytes(const char *arcstats, const char *label)
{
    const char *row = after_label(arcstats, label);
    return row ? leading_bytes(strchr(row + strspn(row, " "), ' '), 1) : UNKNOWN;
}

/* MemAvailable leaves out ZFS's cache, which shrinks on demand, but not below c_min. */
static int64_t reclaimable_arc_bytes(struct host *host)
{
    struct kernel_text buffer;
    const char *arcstats = kernel_file_read(&host->arcstats, &buffer);
    int64_t least_bytes = arc_bytes(arcstats, "c_min ");
    return least_bytes == UNKNOWN ? 0 : max_bytes(arc_bytes(arcstats, "size ") - least_bytes, 0);
}

struct host_reading host_read(struct host *host)
{
    struct kernel_text buffer;
    const char *meminfo = kernel_file_read(&host->meminfo, &buffer);
    int64_t ram_bytes = labelled_bytes(meminfo, "MemTotal:", KIB);
    if (ram_bytes > 0)
        host->total_bytes = max_bytes(ram_bytes - labelled_bytes(meminfo, "Hugetlb:", KIB), 0);

    struct host_reading reading = {
        .total_bytes = host->total_bytes,
        .available_bytes = leading_bytes(after_label(meminfo, "MemAvailable:"), KIB),
    };
    if (reading.available_bytes != UNKNOWN)
        reading.available_bytes =
            min_bytes(reading.available_bytes + reclaimable_arc_bytes(host), reading.total_bytes);
    reading.pressure_percent = pressure_percent(kernel_file_read(&host->pressure, &buffer));
    cgroups_limit(host->cgroups, &reading);
    return reading;
}
