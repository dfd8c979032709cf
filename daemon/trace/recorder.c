/* Files are only appended to and deleted, never rewritten: a VM starts a new one when its newest is
 * full, and room is made by deleting whichever file was written to longest ago. */
#include "trace/recorder.h"

#include "control/units.h"
#include "trace/recording_name.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define HEADER "time,used_mib,max_mib\n"
#define FILES_PER_VM 8 /* so that making room costs a VM an eighth of its history */
#define SMALLEST_FULL_FILE_BYTES (4 * KIB)
#define BUFFER_LIMIT_BYTES (4 * MIB) /* for all VMs together */
#define TICKS_PER_ROUND 30           /* each VM is written at least this often */
#define LEAST_VMS_PER_TICK 4

/* One of a recording's files. */
struct part {
    GList by_age;
    char *stem;
    char *vm_key; /* of the VM that writes it; null if none has since the start */
    uint64_t number;
    int64_t size_bytes;
    time_t written_s; /* as found at the start */
};

/* A VM's rows that are not yet written. */
struct backlog {
    char *vm_key;
    char *vm_name;
    GString *rows;
    GError *failure; /* of the last attempt */
};

struct recorder {
    char *directory;
    int64_t limit_bytes;
    int64_t stored_bytes;
    int64_t buffered_bytes;
    GQueue parts;         /* least recently written first */
    GHashTable *newest;   /* stem -> part */
    GQueue waiting;       /* backlogs, in the order of their turns */
    GHashTable *backlogs; /* VM key -> backlog */
};

static gboolean fail_with_errno(GError **error, const char *action, const char *path)
{
    int code = errno;
    g_set_error(error, G_FILE_ERROR, (int)g_file_error_from_errno(code), "cannot %s %s: %s", action,
                path, g_strerror(code));
    return FALSE;
}

static char *part_path(const struct recorder *recorder, const struct part *part)
{
    g_autofree char *name = recording_file_name(part->stem, part->number);
    return g_build_filename(recorder->directory, name, nullptr);
}

static struct part *add_part(struct recorder *recorder, const char *stem, uint64_t number)
{
    struct part *part = g_new(struct part, 1);
    *part = (struct part){.by_age.data = part, .stem = g_strdup(stem), .number = number};
    g_queue_push_tail_link(&recorder->parts, &part->by_age);
    const struct part *newest = g_hash_table_lookup(recorder->newest, stem);
    if (!newest || newest->number < number)
        g_hash_table_replace(recorder->newest, part->stem, part);
    return part;
}

static void set_part_size(struct recorder *recorder, struct part *part, int64_t size_bytes)
{
    recorder->stored_bytes += size_bytes - part->size_bytes;
    part->size_bytes = size_bytes;
}

static void forget_part(struct recorder *recorder, struct part *part)
{
    if (g_hash_table_lookup(recorder->newest, part->stem) == part)
        g_hash_table_remove(recorder->newest, part->stem);
    set_part_size(recorder, part, 0);
    g_queue_unlink(&recorder->parts, &part->by_age);
    g_free(part->stem);
    g_free(part->vm_key);
    g_free(part);
}

static gboolean make_room(struct recorder *recorder, int64_t bytes, GError **error)
{
    while (recorder->parts.head && recorder->stored_bytes + bytes > recorder->limit_bytes) {
        struct part *oldest = g_queue_peek_head(&recorder->parts);
        g_autofree char *path = part_path(recorder, oldest);
        if (unlink(path) < 0 && errno != ENOENT)
            return fail_with_errno(error, "delete", path);
        forget_part(recorder, oldest);
    }
    return TRUE;
}

static int compare_ages(const void *a, const void *b, void *)
{
    const struct part *left = a;
    const struct part *right = b;
    if (left->written_s != right->written_s)
        return left->written_s < right->written_s ? -1 : 1;
    return (left->number > right->number) - (left->number < right->number);
}

static void adopt_earlier_parts(struct recorder *recorder, GDir *listing)
{
    for (const char *name; (name = g_dir_read_name(listing));) {
        uint64_t number;
        struct stat status;
        g_autofree char *stem = recording_split_path(name, &number);
        g_autofree char *path = g_build_filename(recorder->directory, name, nullptr);
        if (!stem || lstat(path, &status) < 0 || !S_ISREG(status.st_mode))
            continue;
        struct part *part = add_part(recorder, stem, number);
        part->written_s = status.st_mtime;
        set_part_size(recorder, part, status.st_size);
    }
    g_queue_sort(&recorder->parts, compare_ages, nullptr);
}

static gboolean create_directory(const char *directory, GError **error)
{
    return g_mkdir_with_parents(directory, 0755) == 0 ||
           fail_with_errno(error, "create", directory);
}

struct recorder *recorder_open(const char *directory, int64_t limit_bytes, GError **error)
{
    if (!create_directory(directory, error))
        return nullptr;
    g_autoptr(GDir) listing = g_dir_open(directory, 0, error);
    if (!listing)
        return nullptr;

    struct recorder *recorder = g_new0(struct recorder, 1);
    recorder->directory = g_strdup(directory);
    recorder->limit_bytes = limit_bytes;
    recorder->newest = g_hash_table_new(g_str_hash, g_str_equal);
    recorder->backlogs = g_hash_table_new(g_str_hash, g_str_equal);
    adopt_earlier_parts(recorder, listing);
    return recorder;
}

gboolean recorder_add(struct recorder *recorder, const struct recorded_row *row)
{
    if (row->need_bytes < 0 || row->maximum_bytes < MIB)
        return TRUE;
    if (recorder->buffered_bytes >= BUFFER_LIMIT_BYTES)
        return FALSE;
    struct backlog *backlog = g_hash_table_lookup(recorder->backlogs, row->vm_key);
    if (!backlog) {
        backlog = g_new(struct backlog, 1);
        *backlog = (struct backlog){.vm_key = g_strdup(row->vm_key),
                                    .vm_name = g_strdup(row->vm_name),
                                    .rows = g_string_new(nullptr)};
        g_hash_table_insert(recorder->backlogs, backlog->vm_key, backlog);
        g_queue_push_tail(&recorder->waiting, backlog);
    }
    char line[80];
    uint64_t time_ms = (uint64_t)(MAX(row->unix_time_s, 0) * 1000);
    int length =
        snprintf(line, sizeof line, "%" PRIu64 ".%03" PRIu64 ",%" PRId64 ",%" PRId64 "\n",
                 time_ms / 1000, time_ms % 1000, row->need_bytes / MIB, row->maximum_bytes / MIB);
    g_string_append_len(backlog->rows, line, length);
    recorder->buffered_bytes += length;
    return TRUE;
}

/* A crash or a full disk may have cut the last row short; the next must not be glued to it. */
static gboolean cut_torn_row(int fd, off_t *size_bytes)
{
    while (*size_bytes > 0) {
        char tail[256];
        off_t start = MAX(*size_bytes - (off_t)sizeof tail, 0);
        ssize_t length = pread(fd, tail, (size_t)(*size_bytes - start), start);
        if (length < 0)
            return FALSE;
        const char *newline = memrchr(tail, '\n', (size_t)length);
        off_t whole_bytes = start + (newline ? newline + 1 - tail : 0);
        if (whole_bytes < *size_bytes && ftruncate(fd, whole_bytes) < 0)
            return FALSE;
        *size_bytes = whole_bytes;
        if (newline)
            break;
    }
    return TRUE;
}

/* All of the rows or none. Sets errno on failure. */
static gboolean append_rows(int fd, const char *rows, off_t *ret_size_bytes)
{
    off_t size_bytes = lseek(fd, 0, SEEK_END);
    if (size_bytes < 0 || !cut_torn_row(fd, &size_bytes))
        return FALSE;
    int written = dprintf(fd, "%s%s", size_bytes == 0 ? HEADER : "", rows);
    if (written < 0) {
        int cause = errno;
        if (ftruncate(fd, size_bytes) == 0)
            errno = cause;
        return FALSE;
    }
    *ret_size_bytes = size_bytes + written;
    return TRUE;
}

/* The first VM of a name records under that name, and any other under NAME@KEY. It finds that
 * recording again after a restart, whichever of them comes first then. */
static char *stem_for(const struct recorder *recorder, const struct backlog *backlog)
{
    g_autofree char *qualified_name = g_strconcat(backlog->vm_name, "@", backlog->vm_key, nullptr);
    g_autofree char *qualified = recording_stem(qualified_name);
    g_autofree char *plain = recording_stem(backlog->vm_name);
    const struct part *newest = g_hash_table_lookup(recorder->newest, plain);
    bool is_taken = newest && newest->vm_key && strcmp(newest->vm_key, backlog->vm_key) != 0;
    if (is_taken || g_hash_table_contains(recorder->newest, qualified))
        return g_steal_pointer(&qualified);
    return g_steal_pointer(&plain);
}

static struct part *part_to_write(struct recorder *recorder, const struct backlog *backlog,
                                  guint vm_count)
{
    int64_t full_bytes = recorder->limit_bytes / FILES_PER_VM / vm_count;
    full_bytes = max_bytes(full_bytes, SMALLEST_FULL_FILE_BYTES);
    g_autofree char *stem = stem_for(recorder, backlog);
    struct part *part = g_hash_table_lookup(recorder->newest, stem);
    if (!part || part->size_bytes >= full_bytes)
        part = add_part(recorder, stem, part ? part->number + 1 : 1);
    if (!part->vm_key)
        part->vm_key = g_strdup(backlog->vm_key);
    g_queue_unlink(&recorder->parts, &part->by_age);
    g_queue_push_tail_link(&recorder->parts, &part->by_age);
    return part;
}

static const char *newest_rows_within(const GString *rows, int64_t room_bytes)
{
    if ((int64_t)rows->len <= room_bytes)
        return rows->str;
    return strchr(rows->str + rows->len - max_bytes(room_bytes, 0) - 1, '\n') + 1;
}

static gboolean write_backlog(struct recorder *recorder, const struct backlog *backlog,
                              guint vm_count, GError **error)
{
    int64_t header_bytes = sizeof HEADER - 1;
    const char *rows = newest_rows_within(backlog->rows, recorder->limit_bytes - header_bytes);
    if (!*rows)
        return TRUE;
    if (backlog->failure && !create_directory(recorder->directory, error))
        return FALSE;
    if (!make_room(recorder, header_bytes + (int64_t)strlen(rows), error))
        return FALSE;

    struct part *part = part_to_write(recorder, backlog, vm_count);
    g_autofree char *path = part_path(recorder, part);
    int fd = open(path, O_RDWR | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0644);
    if (fd < 0)
        return fail_with_errno(error, "open", path);
    off_t size_bytes = part->size_bytes;
    gboolean written = append_rows(fd, rows, &size_bytes) || fail_with_errno(error, "write", path);
    close(fd);
    set_part_size(recorder, part, size_bytes);
    return written;
}

static void drop_backlog(struct recorder *recorder, struct backlog *backlog)
{
    g_hash_table_remove(recorder->backlogs, backlog->vm_key);
    recorder->buffered_bytes -= (int64_t)backlog->rows->len;
    g_string_free(backlog->rows, TRUE);
    g_clear_error(&backlog->failure);
    g_free(backlog->vm_key);
    g_free(backlog->vm_name);
    g_free(backlog);
}

static void write_next_backlogs(struct recorder *recorder, guint turns)
{
    guint vm_count = recorder->waiting.length;
    for (guint turn = 0; turn < MIN(turns, vm_count); turn++) {
        struct backlog *backlog = g_queue_pop_head(&recorder->waiting);
        GError *failure = nullptr;
        if (write_backlog(recorder, backlog, vm_count, &failure)) {
            drop_backlog(recorder, backlog);
            continue;
        }
        g_clear_error(&backlog->failure);
        backlog->failure = failure;
        g_queue_push_tail(&recorder->waiting, backlog);
    }
}

gboolean recorder_flush(struct recorder *recorder, GError **error)
{
    write_next_backlogs(recorder, recorder->waiting.length / TICKS_PER_ROUND + LEAST_VMS_PER_TICK);
    for (const GList *link = recorder->waiting.head; link; link = link->next) {
        const struct backlog *backlog = link->data;
        if (backlog->failure) {
            g_propagate_error(error, g_error_copy(backlog->failure));
            return FALSE;
        }
    }
    return TRUE;
}

void recorder_close(struct recorder *recorder)
{
    if (!recorder)
        return;
    write_next_backlogs(recorder, G_MAXUINT);
    while (recorder->waiting.head)
        drop_backlog(recorder, g_queue_pop_head(&recorder->waiting));
    while (recorder->parts.head)
        forget_part(recorder, g_queue_peek_head(&recorder->parts));
    g_hash_table_unref(recorder->backlogs);
    g_hash_table_unref(recorder->newest);
    g_free(recorder->directory);
    g_free(recorder);
}
