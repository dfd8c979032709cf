#include "cli/report/highlights.h"

#include "cli/operator/fields.h"
#include "cli/report/words.h"

/* Smaller differences from the configured size are not worth a restart. */
#define WORTHWHILE_SHARE 0.2

const char *topic_heading(enum topic topic)
{
    static const char *const headings[TOPIC_COUNT] = {
        [TOPIC_CEILING] = "Growing toward their ceiling",
        [TOPIC_HARM] = "Harmed",
        [TOPIC_TOO_SMALL] = "Too small",
        [TOPIC_TOO_LARGE] = "Too large",
    };
    return headings[topic];
}

static struct highlight ceiling_highlight(const json_t *vm)
{
    const json_t *forecast = json_object_get(vm, "forecast");
    double reached_s = number_of(forecast, "reaches_ceiling_s");
    if (reached_s <= 0 || flag_of(vm, "gone"))
        return (struct highlight){};
    return (struct highlight){
        .urgency = -reached_s,
        .words = g_strdup_printf(
            "reaches %s about %s, at %s a day", size_of(vm, "ceiling_bytes").text,
            date_text(reached_s, false).text, size_of(forecast, "growth_bytes_per_day").text)};
}

/* Distress outranks any squeeze. */
static struct highlight harm_highlight(const json_t *vm)
{
    const json_t *harm = json_object_get(vm, "harm");
    return (struct highlight){.urgency = number_of(harm, "distresses") * 1e8 +
                                         number_of(harm, "squeezed_s"),
                              .words = harm_words(vm)};
}

/* UNKNOWN for a VM that is gone, or has too little history. */
static int64_t recommended_bytes(const json_t *vm)
{
    return flag_of(vm, "gone") ? UNKNOWN
                               : bytes_of(json_object_get(vm, "forecast"), "recommended_bytes");
}

static struct highlight size_highlight(const json_t *vm, enum topic topic)
{
    double configured_bytes = number_of(vm, "configured_bytes");
    double excess_bytes = configured_bytes - (double)recommended_bytes(vm);
    /* Cache fills whatever room there is, so only need or growth shows that a VM is too small. */
    bool is_tight = number_of(vm, "peak_need_bytes") > (1 - WORTHWHILE_SHARE) * configured_bytes ||
                    number_of(json_object_get(vm, "forecast"), "growth_bytes_per_day") > 0;
    bool applies = topic == TOPIC_TOO_SMALL ? excess_bytes < 0 && is_tight
                                            : excess_bytes >= WORTHWHILE_SHARE * configured_bytes;
    if (recommended_bytes(vm) == UNKNOWN || !applies)
        return (struct highlight){};
    g_autofree char *recommended = recommendation_words(vm);
    return (struct highlight){.urgency = ABS(excess_bytes),
                              .words = g_strdup_printf("has %s, recommended %s",
                                                       size_of(vm, "configured_bytes").text,
                                                       recommended)};
}

static int compare_urgency(const void *left, const void *right)
{
    double first = ((const struct highlight *)left)->urgency;
    double second = ((const struct highlight *)right)->urgency;
    return (first < second) - (first > second);
}

static void clear_highlight(void *highlight)
{
    g_free(((struct highlight *)highlight)->words);
}

GArray *find_highlights(const json_t *vms, enum topic topic)
{
    GArray *highlights = g_array_new(FALSE, FALSE, sizeof(struct highlight));
    g_array_set_clear_func(highlights, clear_highlight);
    for (size_t i = 0; i < json_array_size(vms); i++) {
        const json_t *vm = json_array_get(vms, i);
        struct highlight highlight = topic == TOPIC_CEILING ? ceiling_highlight(vm)
                                     : topic == TOPIC_HARM  ? harm_highlight(vm)
                                                            : size_highlight(vm, topic);
        highlight.vm = i;
        if (highlight.words)
            g_array_append_val(highlights, highlight);
    }
    g_array_sort(highlights, compare_urgency);
    return highlights;
}

static struct headline sizes_headline(const json_t *vms)
{
    double configured_bytes = 0;
    double advised_bytes = 0;
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(vms); i++) {
        const json_t *vm = json_array_get(vms, i);
        if (recommended_bytes(vm) == UNKNOWN)
            continue;
        count++;
        configured_bytes += number_of(vm, "configured_bytes");
        advised_bytes += (double)recommended_bytes(vm);
    }
    if (count == 0)
        return (struct headline){"Recommended", g_strdup("-"),
                                 g_strdup("no VM has a day of history yet"), false};
    return (struct headline){
        "Recommended", g_strdup(size_text((int64_t)MIN(advised_bytes, 1e18)).text),
        g_strdup_printf("in all for %zu VM%s, configured with %s", count, count > 1 ? "s" : "",
                        size_text((int64_t)MIN(configured_bytes, 1e18)).text),
        false};
}

static struct headline harm_headline(const json_t *report)
{
    const json_t *vms = json_object_get(report, "vms");
    g_autoptr(GArray) harmed = find_highlights(vms, TOPIC_HARM);
    const json_t *harm = json_object_get(json_object_get(report, "host"), "harm");
    double short_s = number_of(harm, "squeezed_s");
    return (struct headline){
        "Harmed", g_strdup_printf("%u of %zu", harmed->len, json_array_size(vms)),
        short_s > 0 ? g_strdup_printf("VMs; the host was short for %s", span_text(short_s).text)
                    : g_strdup("VMs; the host was never short"),
        false};
}

static void clear_headline(void *headline)
{
    g_free(((struct headline *)headline)->figure);
    g_free(((struct headline *)headline)->detail);
}

static void add_headline(GArray *headlines, struct headline headline)
{
    g_array_append_val(headlines, headline);
}

GArray *find_headlines(const json_t *report)
{
    GArray *headlines = g_array_new(FALSE, FALSE, sizeof(struct headline));
    g_array_set_clear_func(headlines, clear_headline);
    const json_t *host = json_object_get(report, "host");
    const json_t *trial = json_object_get(host, "imagined_saving");
    bool was_real = json_is_number(json_object_get(json_object_get(host, "harm"), "squeezed_s"));
    if (was_real)
        add_headline(headlines, (struct headline){"Saved", saving_words(host),
                                                  g_strdup("of host memory, on average"), false});
    if (json_is_object(trial))
        add_headline(headlines, (struct headline){
                                    "Would save", imagined_words(host),
                                    g_strdup_printf("imagined, over a dry run of %s",
                                                    span_text(number_of(trial, "covered_s")).text),
                                    true});
    if (was_real)
        add_headline(headlines, harm_headline(report));
    add_headline(headlines, sizes_headline(json_object_get(report, "vms")));
    return headlines;
}
