/* Draws `aerostat top` with ncurses. */
#pragma once

#include <glib.h>
#include <jansson.h>

struct top_view {
    json_t *status;  /* the last that the daemon gave */
    GPtrArray *rows; /* its VMs, in the order shown */
    const char *order;
    GError *outage; /* why the status is old; else null */
    int selected;
    int first_shown; /* Drawing updates these two. */
    int page_rows;
};

/* False if the terminal's type is unknown. */
bool screen_open(void);
void screen_close(void);
void screen_draw(struct top_view *view);
