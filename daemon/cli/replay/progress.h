/* One line on standard error that shows how far the work is, if that is a terminal. */
#pragma once

#include <glib.h>

struct progress {
    guint file; /* from 1 */
    guint file_count;
    bool on_terminal;
    bool visible;
    gint64 next_us;
};

void progress_init(struct progress *progress, guint file_count);
void progress_show(struct progress *progress, const char *activity, double share_done);

/* Before anything else is printed. */
void progress_hide(struct progress *progress);
