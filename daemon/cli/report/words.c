#include "cli/report/words.h"

#include "cli/operator/fields.h"
#include "history/forecast.h"

#include <time.h>

struct short_text date_text(double wall_s, bool with_time)
{
    struct short_text out = {""};
    time_t seconds = (time_t)wall_s;
    struct tm date = {};
    gmtime_r(&seconds, &date);
    strftime(out.text, sizeof out.text, with_time ? "%F %R" : "%F", &date);
    return out;
}

struct short_text span_text(double seconds)
{
    struct short_text out = duration_text(seconds);
    if (seconds >= 2 * DAY_S)
        g_snprintf(out.text, sizeof out.text, "%.1f days", seconds / DAY_S);
    return out;
}

char *period_words(const json_t *report)
{
    return g_strdup_printf("%s to %s UTC, of which %s recorded",
                           date_text(number_of(report, "from_s"), true).text,
                           date_text(number_of(report, "to_s"), true).text,
                           span_text(number_of(json_object_get(report, "host"), "covered_s")).text);
}

char *saving_words(const json_t *subject)
{
    return g_strdup(size_of(subject, "mean_saved_bytes").text);
}

char *imagined_words(const json_t *subject)
{
    const json_t *range = json_object_get(subject, "imagined_saving");
    if (!json_is_object(range))
        return nullptr;
    if (bytes_of(range, "low_bytes") == bytes_of(range, "high_bytes"))
        return g_strdup(size_of(range, "low_bytes").text);
    return g_strdup_printf("%s to %s", size_of(range, "low_bytes").text,
                           size_of(range, "high_bytes").text);
}

static G_GNUC_PRINTF(2, 3) void add_clause(GString *words, const char *format, ...)
{
    g_string_append(words, words->len ? ", " : "");
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(words, format, arguments);
    va_end(arguments);
}

static char *unless_empty(GString *words)
{
    return g_string_free(words, words->len == 0);
}

char *harm_words(const json_t *subject)
{
    const json_t *harm = json_object_get(subject, "harm");
    double distresses = number_of(harm, "distresses");
    GString *words = g_string_new(nullptr);
    if (distresses > 0)
        add_clause(words, "in distress %.0f time%s", distresses, distresses > 1 ? "s" : "");
    if (number_of(harm, "squeezed_s") > 0)
        add_clause(words, "squeezed for %s", span_text(number_of(harm, "squeezed_s")).text);
    if (bytes_of(harm, "reread_bytes") > 0)
        add_clause(words, "read up to %s of taken cache again", size_of(harm, "reread_bytes").text);
    return unless_empty(words);
}

char *pattern_words(const json_t *vm)
{
    const json_t *forecast = json_object_get(vm, "forecast");
    GString *words = g_string_new(nullptr);
    if (json_is_number(json_object_get(forecast, "busiest_hour_utc")))
        add_clause(words, "busiest from %02.0f:00 UTC", number_of(forecast, "busiest_hour_utc"));
    if (*text_of(forecast, "busiest_weekday"))
        add_clause(words, "highest on %ss", text_of(forecast, "busiest_weekday"));
    if (bytes_of(forecast, "growth_bytes_per_day") >= MIB)
        add_clause(words, "grows by %s a day", size_of(forecast, "growth_bytes_per_day").text);
    return unless_empty(words);
}

char *cache_words(const json_t *vm)
{
    int64_t size_bytes = bytes_of(json_object_get(vm, "forecast"), "recommended_bytes");
    int64_t lost_bytes = bytes_of(vm, "peak_with_all_cache_bytes") - size_bytes;
    if (size_bytes == UNKNOWN || lost_bytes <= 0)
        return nullptr;
    return g_strdup_printf("that size drops up to %s of cache", size_text(lost_bytes).text);
}

char *recommendation_words(const json_t *vm)
{
    const json_t *forecast = json_object_get(vm, "forecast");
    return g_strconcat(size_of(forecast, "recommended_bytes").text,
                       flag_of(forecast, "provisional") ? "?" : "", nullptr);
}

char *name_words(const json_t *vms, size_t index)
{
    const json_t *vm = json_array_get(vms, index);
    const char *name = text_of(vm, "name");
    bool has_twin =
        (index > 0 && text_is(json_array_get(vms, index - 1), "name", name)) ||
        (index + 1 < json_array_size(vms) && text_is(json_array_get(vms, index + 1), "name", name));
    return has_twin ? g_strdup_printf("%s (%s)", name, text_of(vm, "key")) : g_strdup(name);
}
