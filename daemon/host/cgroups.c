#include "host/cgroups.h"

#include "host/kernel_file.h"

#include <glib.h>
#include <string.h>
#include <unistd.h>

#define NO_SLOT (-1)

/* A process can be moved to another cgroup, so each read looks up this many again, in turn. */
#define LOOKUPS_PER_READ 8

enum {
    MEMORY_MAX,
    MEMORY_HIGH,
    MEMORY_CURRENT,
    MEMORY_STAT,
    FILE_COUNT
};

/* Exists while it has a member. */
struct cgroup {
    char *path; /* as in /proc/PID/cgroup, but the root is "" */
    struct cgroup *parent;
    unsigned member_count;     /* in it or below it */
    struct kernel_file *files; /* Null until its limit is first read */
    int slot;                  /* in host_reading.limits */
};

struct member {
    pid_t pid;
    struct cgroup *cgroup; /* Null if it has none that we can see */
    bool is_outside_namespace;
    int additions;
};

struct cgroups {
    char *root;
    GHashTable *by_path; /* of struct cgroup */
    GHashTable *members; /* by pid */
    GQueue lookup_order; /* of struct member */
    struct cgroup *top;
    unsigned outsider_count;
};

static struct cgroup *find_or_add(struct cgroups *cgroups, const char *path, struct cgroup *parent)
{
    struct cgroup *cgroup = g_hash_table_lookup(cgroups->by_path, path);
    if (!cgroup) {
        cgroup = g_new(struct cgroup, 1);
        *cgroup = (struct cgroup){.path = g_strdup(path), .parent = parent, .slot = NO_SLOT};
        g_hash_table_insert(cgroups->by_path, cgroup->path, cgroup);
    }
    return cgroup;
}

static void cgroup_free(void *data)
{
    struct cgroup *cgroup = data;
    for (int i = 0; cgroup->files && i < FILE_COUNT; i++)
        kernel_file_close(&cgroup->files[i]);
    g_free(cgroup->files);
    g_free(cgroup->path);
    g_free(cgroup);
}

/* Counts a member in the cgroup at `path` and in each ancestor. */
static struct cgroup *join(struct cgroups *cgroups, const char *path)
{
    struct cgroup *cgroup = nullptr;
    for (size_t length = 0;; length += 1 + strcspn(path + length + 1, "/")) {
        g_autofree char *ancestor = g_strndup(path, length);
        cgroup = find_or_add(cgroups, ancestor, cgroup);
        cgroup->member_count++;
        if (!path[length])
            return cgroup;
    }
}

static void leave(struct cgroups *cgroups, const struct member *member)
{
    cgroups->outsider_count -= member->is_outside_namespace;
    for (struct cgroup *cgroup = member->cgroup, *parent; cgroup; cgroup = parent) {
        parent = cgroup->parent;
        if (--cgroup->member_count == 0 && cgroup != cgroups->top)
            g_hash_table_remove(cgroups->by_path, cgroup->path);
    }
}

/* Leaves the member where it is if its cgroup cannot be read. */
static void look_up(struct cgroups *cgroups, struct member *member)
{
    g_autofree char *directory = g_strdup_printf("%s/proc/%d", cgroups->root, member->pid);
    struct kernel_text buffer;
    const char *line = after_label(read_kernel_file_once(directory, "cgroup", &buffer), "0::");
    if (!line)
        return;
    size_t length = strcspn(line, "\n");
    g_autofree char *path = g_strndup(line, length == strlen("/") ? 0 : length);

    /* Joins first, so that the cgroups that it stays in keep their slots. */
    struct member before = *member;
    member->is_outside_namespace = g_str_has_prefix(path, "/..");
    member->cgroup = member->is_outside_namespace ? nullptr : join(cgroups, path);
    cgroups->outsider_count += member->is_outside_namespace;
    leave(cgroups, &before);
}

static void look_up_some(struct cgroups *cgroups)
{
    for (unsigned i = 0; i < MIN(cgroups->lookup_order.length, LOOKUPS_PER_READ); i++) {
        GList *link = g_queue_pop_head_link(&cgroups->lookup_order);
        look_up(cgroups, link->data);
        g_queue_push_tail_link(&cgroups->lookup_order, link);
    }
}

void cgroups_add_process(struct cgroups *cgroups, pid_t pid)
{
    struct member *member = g_hash_table_lookup(cgroups->members, &pid);
    if (!member) {
        member = g_new0(struct member, 1);
        member->pid = pid;
        g_hash_table_insert(cgroups->members, &member->pid, member);
        g_queue_push_tail(&cgroups->lookup_order, member);
        look_up(cgroups, member);
    }
    member->additions++;
}

void cgroups_remove_process(struct cgroups *cgroups, pid_t pid)
{
    struct member *member = g_hash_table_lookup(cgroups->members, &pid);
    if (!member || --member->additions > 0)
        return;
    leave(cgroups, member);
    g_queue_remove(&cgroups->lookup_order, member);
    g_hash_table_remove(cgroups->members, &pid);
}

struct cgroups *cgroups_new(const char *root)
{
    struct cgroups *cgroups = g_new0(struct cgroups, 1);
    cgroups->root = g_strdup(root);
    cgroups->by_path = g_hash_table_new_full(g_str_hash, g_str_equal, nullptr, cgroup_free);
    cgroups->members = g_hash_table_new_full(g_int_hash, g_int_equal, nullptr, g_free);
    cgroups->top = find_or_add(cgroups, "", nullptr);

    /* A limit on both the daemon and one VM is shared, and not that VM's own. */
    cgroups_add_process(cgroups, getpid());
    return cgroups;
}

void cgroups_free(struct cgroups *cgroups)
{
    g_queue_clear(&cgroups->lookup_order);
    g_hash_table_unref(cgroups->members);
    g_hash_table_unref(cgroups->by_path);
    g_free(cgroups->root);
    g_free(cgroups);
}

static void open_files(const char *root, struct cgroup *cgroup)
{
    static const char *const names[FILE_COUNT] = {"memory.max", "memory.high", "memory.current",
                                                  "memory.stat"};
    g_autofree char *directory = g_strconcat(root, "/sys/fs/cgroup", cgroup->path, nullptr);
    cgroup->files = g_new(struct kernel_file, FILE_COUNT);
    for (int i = 0; i < FILE_COUNT; i++)
        cgroup->files[i] = kernel_file_open(directory, names[i]);
}

static int64_t read_bytes(struct kernel_file *file, int64_t otherwise_bytes)
{
    struct kernel_text buffer;
    int64_t bytes = leading_bytes(kernel_file_read(file, &buffer), 1);
    return bytes == UNKNOWN ? otherwise_bytes : bytes;
}

/* Not the line "file", which includes shared memory such as a guest's RAM. */
static int64_t reclaimable_bytes(struct cgroup *cgroup)
{
    struct kernel_text buffer;
    const char *stat = kernel_file_read(&cgroup->files[MEMORY_STAT], &buffer);
    /* As on the whole host, the freed parts of huge pages are listed but not mapped. */
    int64_t unsplit_bytes = labelled_bytes(stat, "inactive_anon ", 1) +
                            labelled_bytes(stat, "active_anon ", 1) -
                            labelled_bytes(stat, "anon ", 1) - labelled_bytes(stat, "shmem ", 1) -
                            labelled_bytes(stat, "swapcached ", 1);
    return max_bytes(unsplit_bytes, 0) + labelled_bytes(stat, "inactive_file ", 1) +
           labelled_bytes(stat, "active_file ", 1) + labelled_bytes(stat, "slab_reclaimable ", 1);
}

/* All zeros if it has no limit. */
static struct memory_limit read_limit(const char *root, struct cgroup *cgroup)
{
    if (!cgroup->files)
        open_files(root, cgroup);
    struct kernel_file *files = cgroup->files;
    int64_t limit_bytes = min_bytes(read_bytes(&files[MEMORY_MAX], LARGEST_SIZE_BYTES),
                                    read_bytes(&files[MEMORY_HIGH], LARGEST_SIZE_BYTES));
    if (limit_bytes == LARGEST_SIZE_BYTES)
        return (struct memory_limit){};

    int64_t used_bytes = read_bytes(&files[MEMORY_CURRENT], 0) - reclaimable_bytes(cgroup);
    return (struct memory_limit){limit_bytes,
                                 clamp_bytes(limit_bytes - used_bytes, 0, limit_bytes)};
}

/* The root has a limit only in a container. While no VM is outside it, the container is the host.
 */
static bool is_whole_host(const struct cgroups *cgroups, const struct cgroup *cgroup)
{
    return cgroup == cgroups->top && cgroups->outsider_count == 0;
}

static void narrow_to_container(struct cgroups *cgroups, struct host_reading *reading)
{
    struct memory_limit limit = read_limit(cgroups->root, cgroups->top);
    if (limit.total_bytes == 0)
        return;
    reading->total_bytes = min_bytes(reading->total_bytes, limit.total_bytes);
    reading->available_bytes = min_bytes(reading->available_bytes, limit.available_bytes);
}

static uint64_t slot_bit(const struct cgroup *cgroup)
{
    return cgroup->slot == NO_SLOT ? 0 : UINT64_C(1) << cgroup->slot;
}

static void fill_slot(struct cgroups *cgroups, struct cgroup *cgroup, uint64_t *taken_mask,
                      struct host_reading *reading)
{
    struct memory_limit limit = {};
    if (cgroup->member_count >= 2 && !is_whole_host(cgroups, cgroup))
        limit = read_limit(cgroups->root, cgroup);

    if (limit.total_bytes == 0)
        cgroup->slot = NO_SLOT;
    else if (cgroup->slot == NO_SLOT && *taken_mask != UINT64_MAX)
        cgroup->slot = __builtin_ctzll(~*taken_mask);
    *taken_mask |= slot_bit(cgroup);
    if (cgroup->slot != NO_SLOT)
        reading->limits[cgroup->slot] = limit;
}

void cgroups_read(struct cgroups *cgroups, struct host_reading *reading)
{
    look_up_some(cgroups);
    if (is_whole_host(cgroups, cgroups->top))
        narrow_to_container(cgroups, reading);

    GHashTableIter each;
    void *cgroup;
    uint64_t taken_mask = 0;
    g_hash_table_iter_init(&each, cgroups->by_path);
    while (g_hash_table_iter_next(&each, nullptr, &cgroup))
        taken_mask |= slot_bit(cgroup);
    g_hash_table_iter_init(&each, cgroups->by_path);
    while (g_hash_table_iter_next(&each, nullptr, &cgroup))
        fill_slot(cgroups, cgroup, &taken_mask, reading);
}

uint64_t cgroups_limit_mask(struct cgroups *cgroups, pid_t pid)
{
    const struct member *member = g_hash_table_lookup(cgroups->members, &pid);
    uint64_t mask = 0;
    for (const struct cgroup *each = member ? member->cgroup : nullptr; each; each = each->parent)
        mask |= slot_bit(each);
    return mask;
}
