#include "service/state_file.h"

#include "text/text.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

struct state_file {
    char *directory;
    char *path;
    char *restart_mark_path;
    enum state_verdict verdict; /* on what is at `path` */
};

static const struct {
    const char *suffix;
    const char *complaint;
} verdicts[] = {
    [VERDICT_DAMAGED] = {"damaged", "is damaged"},
    [VERDICT_NEWER] = {"newer", "is from a newer version of aerostat"},
    [VERDICT_UNREADABLE] = {"unreadable", "cannot be read"},
};

G_GNUC_PRINTF(1, 2) static char *sentence(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return printable_text(text);
}

struct state_file *state_file_new(const char *directory)
{
    struct state_file *file = g_atomic_rc_box_new0(struct state_file);
    file->directory = g_strdup(directory);
    file->path = g_build_filename(directory, "state.json", nullptr);
    file->restart_mark_path = g_build_filename(directory, "restarting", nullptr);
    return file;
}

struct state_file *state_file_ref(struct state_file *file)
{
    return g_atomic_rc_box_acquire(file);
}

static void clear_file(void *data)
{
    struct state_file *file = data;
    g_free(file->directory);
    g_free(file->path);
    g_free(file->restart_mark_path);
}

void state_file_unref(struct state_file *file)
{
    g_atomic_rc_box_release_full(file, clear_file);
}

bool state_file_mark_restart(const struct state_file *file)
{
    return g_file_set_contents(file->restart_mark_path, "", 0, nullptr);
}

bool state_file_take_restart_mark(const struct state_file *file)
{
    return unlink(file->restart_mark_path) == 0;
}

/* Says what was done. The verdict is sound afterwards if the path is free. */
static char *set_aside(struct state_file *file)
{
    const char *complaint = verdicts[file->verdict].complaint;
    g_autofree char *aside =
        g_strdup_printf("%s.%s-XXXXXX", file->path, verdicts[file->verdict].suffix);
    int placeholder = g_mkstemp_full(aside, O_WRONLY | O_CLOEXEC, 0600);
    bool moved = placeholder >= 0 && rename(file->path, aside) == 0;
    int failure = errno;
    if (placeholder >= 0)
        close(placeholder);
    if (placeholder >= 0 && !moved)
        unlink(aside);

    if (moved || failure == ENOENT)
        file->verdict = VERDICT_SOUND;
    if (moved)
        return sentence("%s %s, and was set aside as %s", file->path, complaint, aside);
    return sentence("%s %s, and cannot be set aside (%s); nothing is saved until it is moved",
                    file->path, complaint, g_strerror(failure));
}

static enum state_verdict read_snapshot(const char *path, struct state_snapshot *snapshot)
{
    struct stat status;
    if (stat(path, &status) < 0)
        return errno == ENOENT ? VERDICT_SOUND : VERDICT_UNREADABLE;
    if (!S_ISREG(status.st_mode) || status.st_size > LARGEST_STATE_FILE_BYTES)
        return VERDICT_DAMAGED;

    FILE *in = fopen(path, "re");
    if (!in)
        return VERDICT_UNREADABLE;
    enum state_verdict verdict = state_parse(in, snapshot);
    fclose(in);
    return verdict;
}

static char *create_directory(const struct state_file *file)
{
    if (g_mkdir_with_parents(file->directory, 0700) == 0)
        return nullptr;
    return sentence("cannot create %s: %s", file->directory, g_strerror(errno));
}

char *state_file_load(struct state_file *file, bool read_only, struct state_snapshot *snapshot)
{
    file->verdict = read_snapshot(file->path, snapshot);
    char *problem = read_only ? nullptr : create_directory(file);
    if (problem || file->verdict == VERDICT_SOUND)
        return problem;
    if (read_only)
        return sentence("%s %s", file->path, verdicts[file->verdict].complaint);
    return set_aside(file);
}

/* These return 0 or a negative errno. */
static int write_new_file(const char *path, const struct state_snapshot *snapshot)
{
    unlink(path);
    FILE *out = fopen(path, "wxe");
    if (!out)
        return -errno;
    errno = ENOMEM; /* the one failure that sets none */
    int result = state_print(snapshot, out) && fsync(fileno(out)) == 0 ? 0 : -errno;
    return fclose(out) == 0 ? result : -errno;
}

/* Not g_file_set_contents(), which needs the whole text in memory. */
static int replace_file(const char *path, const struct state_snapshot *snapshot)
{
    g_autofree char *draft = g_strconcat(path, ".new", nullptr);
    int result = write_new_file(draft, snapshot);
    if (result == 0 && rename(draft, path) < 0)
        result = -errno;
    if (result < 0)
        unlink(draft);
    return result;
}

char *state_file_save(struct state_file *file, const struct state_snapshot *snapshot)
{
    char *problem = create_directory(file);
    if (problem)
        return problem;
    if (file->verdict != VERDICT_SOUND) {
        problem = set_aside(file);
        if (file->verdict != VERDICT_SOUND)
            return problem;
        g_free(problem);
    }
    int result = replace_file(file->path, snapshot);
    return result == 0 ? nullptr : sentence("cannot write %s: %s", file->path, g_strerror(-result));
}
