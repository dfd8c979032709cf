#include "cli/replay/notes.h"

#include "text/text.h"

static char *describe(const struct trace *trace, enum oddity oddity)
{
    static const struct {
        const char *one;
        const char *many;
        const char *handling;
    } wordings[ODDITY_COUNT] = {
        [ODDITY_GAP] = {"gap in time", "gaps in time", "not filled in"},
        [ODDITY_DUPLICATE] = {"duplicate time", "duplicate times", "each row is a tick of its own"},
        [ODDITY_DISORDER] = {"row out of order", "rows out of order",
                             "sorted by time (--keep-order does not)"},
        [ODDITY_MISSING_VALUE] = {"row with a missing value", "rows with missing values",
                                  "the size is held"},
        [ODDITY_MISSING_MAXIMUM] = {"row without a maximum", "rows without a maximum",
                                    "the last one is kept"},
        [ODDITY_ABOVE_MAXIMUM] = {"row with use above the maximum",
                                  "rows with use above the maximum", "counted as shortfalls"},
        [ODDITY_MAXIMUM_CHANGED] = {"change of the maximum", "changes of the maximum",
                                    "taken as memory hotplug"},
        [ODDITY_TORN_ROW] = {"incomplete last row", "incomplete last rows", "left out"},
        [ODDITY_SUMMARY_ROW] = {"row of totals", "rows of totals", "left out"},
    };
    size_t count = trace->oddities[oddity].count;
    g_autofree char *moment = timestamp_text(trace->oddities[oddity].first_time_s);
    GString *note = g_string_new(nullptr);
    g_string_printf(note, "%zu %s, %s%s %s", count,
                    count == 1 ? wordings[oddity].one : wordings[oddity].many,
                    count == 1 ? "" : "first ",
                    oddity == ODDITY_GAP || oddity >= ODDITY_TORN_ROW ? "after" : "at", moment);
    if (oddity == ODDITY_GAP)
        g_string_append_printf(note, " (up to %s)", duration_text(trace->longest_gap_s).text);
    bool kept = oddity == ODDITY_DISORDER && !trace->in_time_order;
    g_string_append_printf(note, ": %s", kept ? "replayed as written" : wordings[oddity].handling);
    return g_string_free(note, FALSE);
}

/* They could as well be seconds since a boot, so they are not converted unasked. */
static bool times_may_be_days(const struct trace *trace)
{
    return trace->assumed_time_unit && trace->usual_step_s <= 1 &&
           timestamp_is_spreadsheet_day(trace->earliest_s) &&
           timestamp_is_spreadsheet_day(trace->latest_s);
}

GPtrArray *notes_on(const struct result *result)
{
    const struct trace *trace = &result->trace;
    GPtrArray *notes = g_ptr_array_new_with_free_func(g_free);
    if (result->left_alone)
        g_ptr_array_add(notes, g_strconcat("not shrunk, because ", result->left_alone, nullptr));
    if (trace->from_available)
        g_ptr_array_add(notes, g_strdup("use is taken as the VM's size less its available memory"));
    if (trace->use_includes_cache)
        g_ptr_array_add(notes, g_strdup("this use includes page cache, so the guest needs less "
                                        "and the daemon may save more"));
    if (times_may_be_days(trace))
        g_ptr_array_add(notes, g_strdup("times are taken as seconds; if they are a spreadsheet's "
                                        "dates, add --time-unit days"));
    for (enum oddity oddity = 0; oddity < ODDITY_COUNT; oddity++)
        if (trace->oddities[oddity].count > 0)
            g_ptr_array_add(notes, describe(trace, oddity));
    return notes;
}
