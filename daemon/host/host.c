#include "host/host.h"

#include "host/cgroups.h"
#include "host/kernel_file.h"

#include <glib.h>
#include <string.h>

struct host {
    struct kernel_file meminfo;
    struct kernel_file pressure;
    struct kernel_file arcstats;
    struct kernel_file abdstats;
    struct cgroups *cgroups;
    int64_t total_bytes; /* the last that could be read */
};

struct host *host_new(const char *root)
{
    struct host *host = g_new0(struct host, 1);
    host->meminfo = kernel_file_open(root, "proc/meminfo");
    host->pressure = kernel_file_open(root, "proc/pressure/memory");
    host->arcstats = kernel_file_open(root, "proc/spl/kstat/zfs/arcstats");
    host->abdstats = kernel_file_open(root, "proc/spl/kstat/zfs/abdstats");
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
    kernel_file_close(&host->abdstats);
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

uint64_t host_limit_mask(struct host *host, pid_t pid)
{
    return cgroups_limit_mask(host->cgroups, pid);
}

/* A row is a name, a type and a value. */
static int64_t kstat_bytes(const char *kstats, const char *label)
{
    const char *row = after_label(kstats, label);
    return row ? leading_bytes(strchr(row + strspn(row, " "), ' '), 1) : UNKNOWN;
}

/* What ZFS's cache adds to MemAvailable. It shrinks on demand, but not below c_min.
 *
 * Its scatter buffers are plain pages, which MemAvailable leaves out. The rest is slab, much of
 * which newer versions mark as reclaimable (openzfs/zfs#16385), so that MemAvailable has it
 * already. No counter says how much, so the most that it can be is left out. */
static int64_t reclaimable_arc_bytes(struct host *host, int64_t reclaimable_slab_bytes)
{
    struct kernel_text buffer;
    const char *arcstats = kernel_file_read(&host->arcstats, &buffer);
    int64_t least_bytes = kstat_bytes(arcstats, "c_min ");
    int64_t size_bytes = kstat_bytes(arcstats, "size ");
    if (least_bytes == UNKNOWN || size_bytes == UNKNOWN)
        return 0;

    const char *abdstats = kernel_file_read(&host->abdstats, &buffer);
    int64_t scatter_bytes = max_bytes(kstat_bytes(abdstats, "scatter_data_size "), 0);
    int64_t counted_bytes = clamp_bytes(size_bytes - scatter_bytes, 0, reclaimable_slab_bytes);
    return max_bytes(size_bytes - least_bytes - counted_bytes, 0);
}

/* A huge page that a balloon has emptied in part stays on the kernel's lists, whole, until memory
 * is short. Its freed part is mapped by nobody, and MemAvailable leaves it out. */
static int64_t unsplit_bytes(const char *meminfo)
{
    int64_t listed_bytes = labelled_bytes(meminfo, "Active(anon):", KIB) +
                           labelled_bytes(meminfo, "Inactive(anon):", KIB);
    int64_t used_bytes = labelled_bytes(meminfo, "AnonPages:", KIB) +
                         labelled_bytes(meminfo, "Shmem:", KIB) +
                         labelled_bytes(meminfo, "SwapCached:", KIB);
    return after_label(meminfo, "AnonPages:") ? max_bytes(listed_bytes - used_bytes, 0) : 0;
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
    if (reading.available_bytes != UNKNOWN) {
        int64_t slab_bytes = labelled_bytes(meminfo, "SReclaimable:", KIB);
        reading.available_bytes = min_bytes(reading.available_bytes + unsplit_bytes(meminfo) +
                                                reclaimable_arc_bytes(host, slab_bytes),
                                            reading.total_bytes);
    }
    reading.pressure_percent = pressure_percent(kernel_file_read(&host->pressure, &buffer));
    cgroups_read(host->cgroups, &reading);
    return reading;
}
