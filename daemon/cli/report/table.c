#include "cli/report/table.h"

#include "cli/operator/fields.h"
#include "cli/report/words.h"

const char *table_heading(const json_t *report, enum table_column column)
{
    static const char *const headings[TABLE_COLUMN_COUNT] = {
        "Configured", "Working set", "Recommended", "Saved", "Would save", "Notes"};
    const json_t *host = json_object_get(report, "host");
    bool has_trial = json_is_object(json_object_get(host, "imagined_saving"));
    if (column == TABLE_SAVED && has_trial && bytes_of(host, "mean_saved_bytes") == UNKNOWN)
        return nullptr;
    return column == TABLE_IMAGINED && !has_trial ? nullptr : headings[column];
}

static char *notes(const json_t *vm)
{
    g_autofree char *harm = harm_words(vm);
    g_autofree char *pattern = pattern_words(vm);
    g_autofree char *cache = cache_words(vm);
    const char *parts[] = {flag_of(vm, "gone") ? "not running" : nullptr, harm, pattern, cache};
    GString *text = g_string_new(nullptr);
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        if (parts[i])
            g_string_append_printf(text, "%s%s", text->len ? "; " : "", parts[i]);
    return g_string_free(text, FALSE);
}

char *table_cell(const json_t *vm, enum table_column column)
{
    switch (column) {
    case TABLE_CONFIGURED:
        return g_strdup(size_of(vm, "configured_bytes").text);
    case TABLE_PEAK:
        return g_strdup(size_of(vm, "peak_working_set_bytes").text);
    case TABLE_RECOMMENDED:
        return recommendation_words(vm);
    case TABLE_SAVED:
        return saving_words(vm);
    case TABLE_IMAGINED: {
        char *range = imagined_words(vm);
        return range ? range : g_strdup("-");
    }
    default:
        return notes(vm);
    }
}
