/* A guest's advisers together: at each level the largest figure wins. */
#pragma once

#include "control/advisers/adviser.h"

struct panel {
    void *states[ADVISER_COUNT];
    struct advice advice; /* each level's winner */
    struct explanation explanation;
    int64_t least_bytes;
};

void panel_init(struct panel *panel);
void panel_clear(struct panel *panel);
void panel_start_afresh(struct panel *panel);
void panel_observe(struct panel *panel, const struct situation *now);
void panel_tick(struct panel *panel, const struct situation *now);
void panel_consult(struct panel *panel, const struct situation *now);

/* The largest figure up to that level; or the first on the way there to reach `enough_bytes`. */
struct figure panel_figure(const struct panel *panel, enum level highest, int64_t enough_bytes);
