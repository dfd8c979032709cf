#include "host/cgroups.h"

#include "host/kernel_file.h"

#include <glib.h>
#include <string.h>
#include <unistd.h>

enum {
    MEMORY_MAX,
    MEMORY_HIGH,
    MEMORY_CURRENT,
    MEMORY_STAT,
    MEMORY_PRESSURE,
    FILE_COUNT
};

struct limit {
    struct kernel_file files[FILE_COUNT];
};

struct member {
    char *cgroup; /* as in /proc/PID/cgroup; NULL if it has none that we can see */
    int additions;
};

struct cgroups {
    char *root;
    GHashTable *members;       /* pid -> struct member */
    GHashTable *member_counts; /* cgroup -> the members in it or below it */
    GHashTable *limits;        /* cgroup -> struct limit, for those with two members or more */
};

static struct limit *limit_new(const char *root, const char *cgroup)
{
    static const char *const names[FILE_COUNT] = {"memory.max", "memory.high", "memory.current",
                                                  "memory.stat", "memory.pressure"};
    g_autofree char *directory = g_strconcat(root, "/sys/fs/cgroup", cgroup, NULL);
    struct limit *limit = g_new(struct limit, 1);
    for (int i = 0; i < FILE_COUNT; i++)
        limit->files[i] = kernel_file_open(directory, names[i]);
    return limit;
}

static void limit_free(void *limit)
{
    for (int i = 0; i < FILE_COUNT; i++)
        kernel_file_close(&((struct limit *)limit)->files[i]);
    g_free(limit);
}

static void member_free(void *member)
{
    g_free(((struct member *)member)->cgroup);
    g_free(member);
}

static void count_in_cgroup(struct cgroups *cgroups, const char *cgroup, int change)
{
    int *count = g_hash_table_lookup(cgroups->member_counts, cgroup);
    if (!count) {
        count = g_new0(int, 1);
        g_hash_table_insert(cgroups->member_counts, g_strdup(cgroup), count);
    }
    *count += change;

    if (*count < 2)
        g_hash_table_remove(cgroups->limits, cgroup);
    else if (!g_hash_table_contains(cgroups->limits, cgroup))
        g_hash_table_insert(cgroups->limits, g_strdup(cgroup), limit_new(cgroups->root, cgroup));
    if (*count == 0)
        g_hash_table_remove(cgroups->member_counts, cgroup);
}

/* The root is "". */
static void count_in_ancestry(struct cgroups *cgroups, const char *cgroup, int change)
{
    if (!cgroup)
        return;
    g_autofree char *ancestor = g_strdup(cgroup);
    for (char *end = ancestor + strlen(ancestor); end; end = strrchr(ancestor, '/')) {
        *end = '\0';
        count_in_cgroup(cgroups, ancestor, change);
    }
}

static char *cgroup_of(const char *root, pid_t pid)
{
    g_autofree char *directory = g_strdup_printf("%s/proc/%d", root, pid);
    struct kernel_text buffer;
    const char *path = after_label(read_kernel_file_once(directory, "cgroup", &buffer), "0::");
    bool outside_our_namespace = path && g_str_has_prefix(path, "/..");
    if (!path || outside_our_namespace)
        return NULL;
    size_t length = strcspn(path, "\n");
    return g_strndup(path, length == strlen("/") ? 0 : length);
}

void cgroups_add_process(struct cgroups *cgroups, pid_t pid)
{
    struct member *member = g_hash_table_lookup(cgroups->members, &pid);
    if (!member) {
        member = g_new0(struct member, 1);
        member->cgroup = cgroup_of(cgroups->root, pid);
        g_hash_table_insert(cgroups->members, g_memdup2(&pid, sizeof pid), member);
        count_in_ancestry(cgroups, member->cgroup, 1);
    }
    member->additions++;
}

void cgroups_remove_process(struct cgroups *cgroups, pid_t pid)
{
    struct member *member = g_hash_table_lookup(cgroups->members, &pid);
    if (!member || --member->additions > 0)
        return;
    count_in_ancestry(cgroups, member->cgroup, -1);
    g_hash_table_remove(cgroups->members, &pid);
}

struct cgroups *cgroups_new(const char *root)
{
    struct cgroups *cgroups = g_new(struct cgroups, 1);
    cgroups->root = g_strdup(root);
    cgroups->members = g_hash_table_new_full(g_int_hash, g_int_equal, g_free, member_free);
    cgroups->member_counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    cgroups->limits = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, limit_free);

    /* A limit on both the daemon and one VM is a container's, and not that VM's own. The root's
     * limit is a container's even before the first VM starts. */
    cgroups_add_process(cgroups, getpid());
    count_in_cgroup(cgroups, "", 2);
    return cgroups;
}

void cgroups_free(struct cgroups *cgroups)
{
    g_hash_table_unref(cgroups->limits);
    g_hash_table_unref(cgroups->member_counts);
    g_hash_table_unref(cgroups->members);
    g_free(cgroups->root);
    g_free(cgroups);
}

static int64_t read_bytes(struct kernel_file *file, int64_t otherwise_bytes)
{
    struct kernel_text buffer;
    int64_t bytes = leading_bytes(kernel_file_read(file, &buffer), 1);
    return bytes == UNKNOWN ? otherwise_bytes : bytes;
}

/* Not the line "file", which includes shared memory such as a guest's RAM. */
static int64_t reclaimable_bytes(struct limit *limit)
{
    struct kernel_text buffer;
    const char *stat = kernel_file_read(&limit->files[MEMORY_STAT], &buffer);
    return labelled_bytes(stat, "inactive_file ", 1) + labelled_bytes(stat, "active_file ", 1) +
           labelled_bytes(stat, "slab_reclaimable ", 1);
}

static void apply_limit(struct limit *limit, struct host_reading *reading)
{
    int64_t limit_bytes = min_bytes(read_bytes(&limit->files[MEMORY_MAX], LARGEST_SIZE_BYTES),
                                    read_bytes(&limit->files[MEMORY_HIGH], LARGEST_SIZE_BYTES));
    if (limit_bytes == LARGEST_SIZE_BYTES)
        return;

    int64_t used_bytes = read_bytes(&limit->files[MEMORY_CURRENT], 0) - reclaimable_bytes(limit);
    int64_t room_bytes = clamp_bytes(limit_bytes - used_bytes, 0, limit_bytes);
    reading->total_bytes = min_bytes(reading->total_bytes, limit_bytes);
    reading->available_bytes = min_bytes(reading->available_bytes, room_bytes);

    struct kernel_text buffer;
    double pressure = pressure_percent(kernel_file_read(&limit->files[MEMORY_PRESSURE], &buffer));
    reading->pressure_percent = MAX(reading->pressure_percent, pressure);
}

void cgroups_limit(struct cgroups *cgroups, struct host_reading *reading)
{
    GHashTableIter each;
    void *limit;
    g_hash_table_iter_init(&each, cgroups->limits);
    while (g_hash_table_iter_next(&each, NULL, &limit))
        apply_limit(limit, reading);
}
