#include "cli/replay/progress.h"

#include <stdio.h>
#include <unistd.h>

#define REDRAW_US 100000
#define CLEAR_LINE "\r\033[K"

void progress_init(struct progress *progress, guint file_count)
{
    *progress = (struct progress){.file_count = file_count, .on_terminal = isatty(STDERR_FILENO)};
}

void progress_show(struct progress *progress, const char *activity, double share_done)
{
    if (!progress->on_terminal || g_get_monotonic_time() < progress->next_us)
        return;
    progress->next_us = g_get_monotonic_time() + REDRAW_US;
    progress->visible = true;
    fprintf(stderr, CLEAR_LINE "[%u/%u] %s %.0f%%", progress->file, progress->file_count, activity,
            100 * MIN(share_done, 1));
}

void progress_hide(struct progress *progress)
{
    if (progress->visible)
        fputs(CLEAR_LINE, stderr);
    progress->visible = false;
}
