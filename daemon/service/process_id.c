#include "service/process_id.h"

#include "host/host.h"
#include "host/kernel_file.h"

#include <glib.h>
#include <systemd/sd-id128.h>
#include <unistd.h>

/* Fields of /proc/PID/stat, counted from the one after the name. */
#define STATE_FIELD 0
#define START_FIELD 19

struct process_id process_id_read(pid_t pid)
{
    sd_id128_t boot;
    if (pid <= 0 || process_kind(pid) == PROCESS_RELAY || sd_id128_get_boot(&boot) < 0)
        return (struct process_id){};

    g_autofree char *directory = g_strdup_printf("/proc/%d", pid);
    struct kernel_text buffer;
    const char *name_end = g_strrstr(read_kernel_file_once(directory, "stat", &buffer), ") ");
    g_auto(GStrv) fields = g_strsplit(name_end ? name_end + 2 : "", " ", START_FIELD + 2);
    if (g_strv_length(fields) <= START_FIELD || strcmp(fields[STATE_FIELD], "Z") == 0)
        return (struct process_id){};
    return (struct process_id){.boot = (int64_t)(boot.qwords[0] >> 1),
                               .pid = pid,
                               .start_ticks = g_ascii_strtoll(fields[START_FIELD], nullptr, 10)};
}

bool process_id_is_same(const struct process_id *a, const struct process_id *b)
{
    return a->pid > 0 && a->pid == b->pid && a->boot == b->boot && a->start_ticks == b->start_ticks;
}

bool process_id_is_other(const struct process_id *a, const struct process_id *b)
{
    return a->pid > 0 && b->pid > 0 && !process_id_is_same(a, b);
}

bool process_id_is_running(const struct process_id *id)
{
    struct process_id now = process_id_read((pid_t)id->pid);
    return process_id_is_same(id, &now);
}

double process_id_started_s(const struct process_id *id)
{
    return (double)id->start_ticks / (double)sysconf(_SC_CLK_TCK);
}
