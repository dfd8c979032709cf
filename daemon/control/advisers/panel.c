#include "control/advisers/panel.h"

static const struct adviser_operations *const advisers[ADVISER_COUNT] = {
    [ADVISER_LIFECYCLE] = &lifecycle_adviser, [ADVISER_DEMAND] = &demand_adviser,
    [ADVISER_BURST] = &burst_adviser,         [ADVISER_CACHE] = &cache_adviser,
    [ADVISER_DISTRESS] = &distress_adviser,   [ADVISER_MARGIN] = &margin_adviser,
    [ADVISER_CLOCK] = &clock_adviser,
};

void panel_init(struct panel *panel)
{
    *panel = (struct panel){};
    for (int i = 0; i < ADVISER_COUNT; i++)
        panel->states[i] = g_malloc0(advisers[i]->state_bytes);
}

void panel_clear(struct panel *panel)
{
    for (int i = 0; i < ADVISER_COUNT; i++)
        g_free(panel->states[i]);
}

void panel_start_afresh(struct panel *panel)
{
    for (int i = 0; i < ADVISER_COUNT; i++)
        if (advisers[i]->start_afresh)
            advisers[i]->start_afresh(panel->states[i]);
}

void panel_observe(struct panel *panel, const struct situation *now)
{
    for (int i = 0; i < ADVISER_COUNT && now->reading->is_known; i++)
        if (advisers[i]->observe)
            advisers[i]->observe(panel->states[i], now);
}

void panel_tick(struct panel *panel, const struct situation *now)
{
    for (int i = 0; i < ADVISER_COUNT && now->reading->is_known; i++)
        if (advisers[i]->tick)
            advisers[i]->tick(panel->states[i], now);
}

static void keep_larger(struct figure *kept, struct figure figure)
{
    if (figure.size_bytes > kept->size_bytes)
        *kept = figure;
}

static void hear(struct panel *panel, enum adviser adviser, const struct advice *advice)
{
    struct figure *figures = panel->explanation.figures;
    for (int level = 0; level < LEVEL_COUNT; level++) {
        keep_larger(&panel->advice.at[level], advice->at[level]);
        keep_larger(&figures[adviser], advice->at[level]);
        if (adviser != ADVISER_CACHE && level < LEVEL_CUSHION)
            panel->least_bytes = max_bytes(panel->least_bytes, advice->at[level].size_bytes);
    }
    if (figures[adviser].size_bytes > figures[panel->explanation.winner].size_bytes)
        panel->explanation.winner = adviser;
    if (advice->sample_gap_s > 0)
        panel->advice.sample_gap_s = fmin(panel->advice.sample_gap_s, advice->sample_gap_s);
    panel->advice.coming_bytes += advice->coming_bytes;
    panel->advice.fill_bytes_per_s += advice->fill_bytes_per_s;
    panel->advice.wants_to_be_tested |= advice->wants_to_be_tested;
    panel->advice.is_disturbed |= advice->is_disturbed || advice->at[LEVEL_RELIEF].size_bytes > 0;
    panel->advice.expects_job |= advice->expects_job;
    panel->advice.forbids_shrinking |= advice->forbids_shrinking;
}

void panel_consult(struct panel *panel, const struct situation *now)
{
    panel->advice = (struct advice){.sample_gap_s = INFINITY};
    panel->explanation = (struct explanation){};
    panel->least_bytes = 0;
    for (enum adviser i = 0; i < ADVISER_COUNT; i++) {
        if (i != ADVISER_LIFECYCLE && !now->reading->is_known)
            continue;
        struct advice advice = advisers[i]->advise(panel->states[i], now);
        hear(panel, i, &advice);
    }
}

struct figure panel_figure(const struct panel *panel, enum level highest, int64_t enough_bytes)
{
    struct figure largest = {};
    for (enum level level = 0; level <= highest; level++)
        if (round_up_to_mib(largest.size_bytes) < enough_bytes)
            keep_larger(&largest, panel->advice.at[level]);
    return largest;
}
