/* aerostat explain */
#include "cli/commands.h"
#include "cli/operator/client.h"
#include "cli/operator/fields.h"
#include "cli/operator/overview.h"

#include <math.h>

#define WINDOW_COLUMNS 60
#define REMARK_INDENT 27

static void print_heading(const char *heading)
{
    putchar('\n');
    print_toned(TONE_HEADING, heading);
    putchar('\n');
}

G_GNUC_PRINTF(3, 4)
static void print_figure(const char *name, struct short_text value, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *remark = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    printf("  %-16s%7s  ", name, value.text);
    print_wrapped(REMARK_INDENT, remark);
}

/* What set a size, to follow "sized by". Null for no reason. */
static const char *reason_meaning(const json_t *object)
{
    static const char *const meanings[REASON_COUNT] = {
        [REASON_NEED] = "its need plus headroom",
        [REASON_FORECAST] = "the forecast of its need",
        [REASON_FLOOR] = "its floor",
        [REASON_CEILING] = "its ceiling",
        [REASON_CACHE] = "the page cache that it may be using",
        [REASON_BURST] = "the room kept ahead of a burst of allocation",
        [REASON_DISTRESS] = "relief from distress",
        [REASON_SHORTAGE] = "its share in a shortage",
        [REASON_ROOM] = "the room that the host had again",
        [REASON_REBOOT] = "a boot",
        [REASON_RELEASE] = "a release to its configured size",
        [REASON_MARGIN] = "the margin that it keeps available",
        [REASON_COLD_CACHE] = "taking page cache that seems unused",
        [REASON_TRIM] = "a trim of its cold memory",
        [REASON_TIMED_JOB] = "the room for a job that is due by the clock",
    };
    for (enum reason reason = REASON_NONE + 1; reason < REASON_COUNT; reason++)
        if (text_is(object, "reason", reason_name(reason)))
            return meanings[reason];
    return nullptr;
}

static void print_summary(const json_t *vm)
{
    g_autoptr(GString) sentence = g_string_new(nullptr);
    g_string_printf(sentence, "%s has %s of %s, and ", text_of(vm, "label"),
                    size_of(vm, "size_bytes").text, size_of(vm, "ceiling_bytes").text);
    if (!reason_meaning(vm))
        g_string_append(sentence, "this daemon has not resized it.");
    else if (flag_of(vm, "dry_run"))
        g_string_append_printf(sentence, "but for the dry run would be sized to %s by %s.",
                               size_of(vm, "target_bytes").text, reason_meaning(vm));
    else
        g_string_append_printf(sentence, "was last sized by %s.", reason_meaning(vm));
    print_wrapped(0, sentence->str);
    printf("  Key    %s\n  State  ", text_of(vm, "key"));
    print_wrapped(9, text_of(vm, "detail"));
}

static void print_advisers(const json_t *advisers)
{
    print_heading("Advisers");
    for (size_t i = 0; i < json_array_size(advisers); i++) {
        const json_t *adviser = json_array_get(advisers, i);
        const char *meaning = reason_meaning(adviser);
        print_figure(text_of(adviser, "name"), size_of(adviser, "size_bytes"), "%s%s",
                     flag_of(adviser, "won") ? "won: " : "",
                     meaning ? meaning : "asks for nothing");
    }
}

static void print_timed_jobs(const json_t *jobs)
{
    if (json_array_size(jobs) > 0)
        print_heading("Jobs by the clock");
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        const json_t *job = json_array_get(jobs, i);
        print_figure("rise", size_of(job, "rise_bytes"), "every %s; next in %s",
                     duration_text(number_of(job, "period_s")).text,
                     duration_text(number_of(job, "due_in_s")).text);
    }
}

static void print_effects(const json_t *vm)
{
    print_heading("Savings and harm");
    print_figure("saved", size_of(vm, "saved_bytes"), "freed on the host, and still free");
    print_figure("squeezed", duration_text(number_of(vm, "squeezed_s")),
                 "held below its wish by a shortage");
    print_figure("reread", size_of(vm, "reread_bytes"),
                 "at most: read from disk after losing page cache");
}

static void print_memory(const json_t *vm)
{
    bool is_plugged = bytes_of(json_object_get(vm, "facts"), "pluggable_bytes") > 0;
    print_heading("Memory");
    if (bytes_of(vm, "need_bytes") == UNKNOWN) {
        print_figure("need", size_of(vm, "need_bytes"), "no usable statistics");
    } else {
        print_figure("need", size_of(vm, "need_bytes"), "size less available, as of %s ago",
                     duration_text(number_of(vm, "sample_age_s")).text);
        print_figure("available", size_of(vm, "available_bytes"),
                     "free or reclaimable in the guest");
        print_figure("cache", size_of(vm, "cache_bytes"), "the reclaimable part");
    }
    print_figure("floor", size_of(vm, "floor_bytes"), "never below this");
    print_figure("granted", size_of(vm, "grant_bytes"), "by the budget, with reclaim = %s%s",
                 text_of(vm, "reclaim"), flag_of(vm, "squeezed") ? "; cut by a shortage" : "");
    print_figure("target", size_of(vm, "target_bytes"), "%s",
                 flag_of(vm, "dry_run") ? "imagined"
                 : is_plugged           ? "last asked of its virtio-mem device"
                                        : "last asked of the balloon");
    print_figure("on the host", size_of(vm, "rss_bytes"), "QEMU's RSS");
}

static int64_t highest_between(const json_t *needs, size_t start, size_t end)
{
    int64_t highest_bytes = 0;
    for (size_t i = start; i < end; i++)
        highest_bytes = max_bytes(highest_bytes, json_integer_value(json_array_get(needs, i)));
    return highest_bytes;
}

static void print_window(const json_t *needs, double interval_s)
{
    size_t length = json_array_size(needs);
    int64_t highest_bytes = highest_between(needs, 0, length);
    int64_t lowest_bytes = highest_bytes;
    for (size_t i = 0; i < length; i++)
        lowest_bytes = min_bytes(lowest_bytes, json_integer_value(json_array_get(needs, i)));

    /* A least range, so that a few pages of noise do not look like mountains. */
    int64_t range_bytes = max_bytes(highest_bytes - lowest_bytes, 64 * MIB);
    size_t columns = MIN(length, WINDOW_COLUMNS);
    g_autoptr(GString) line = g_string_new(nullptr);
    for (size_t i = 0; i < columns; i++) {
        int64_t bytes = highest_between(needs, i * length / columns, (i + 1) * length / columns);
        append_spark(line, (int)((bytes - lowest_bytes) * 8 / range_bytes));
    }
    print_heading("Window");
    printf("  need over the last %s (%zu ticks), between %s and %s\n  %s\n",
           duration_text((double)length * interval_s).text, length, size_text(lowest_bytes).text,
           size_text(highest_bytes).text, line->str);
}

static struct short_text change_text(int64_t bytes)
{
    struct short_text out = {"0M"};
    if (llabs(bytes) >= MIB)
        snprintf(out.text, sizeof out.text, "%c%.20s", bytes < 0 ? '-' : '+',
                 size_text(llabs(bytes)).text);
    return out;
}

static void print_fit(const json_t *fit)
{
    print_heading("Fit");
    if (flag_of(fit, "failed")) {
        puts("  The fit failed, so this VM is not shrunk.");
        return;
    }
    int64_t lift_bytes = bytes_of(fit, "forecast_bytes") - bytes_of(fit, "unbarred_bytes");
    print_figure("trend", change_text(llround(number_of(fit, "slope_bytes_per_s") * 60)),
                 "a minute");
    print_figure("plain forecast", size_of(fit, "unbarred_bytes"),
                 "need plus headroom at the next tick");
    print_figure("barrier", change_text(lift_bytes), "%s",
                 llabs(lift_bytes) >= MIB ? "keeps the forecast off the floor" : "has no effect");
    print_figure("wish", size_of(fit, "wish_bytes"), "that, or need plus headroom now if more");
}

static void print_headroom(const json_t *headroom)
{
    print_heading("Headroom");
    print_figure("minimum", size_of(headroom, "minimum_bytes"), "min_headroom");
    print_figure("learned", size_of(headroom, "learned_bytes"), "from its past rises in need");
    print_figure("hot cache", size_of(headroom, "hot_cache_bytes"),
                 "page cache that it may be using");
    if (bytes_of(headroom, "burst_reserve_bytes") > 0)
        print_figure("burst reserve", size_of(headroom, "burst_reserve_bytes"),
                     "for a reaction time of %s",
                     duration_text(number_of(headroom, "reaction_s")).text);
    else
        print_figure("burst reserve", size_of(headroom, "burst_reserve_bytes"), "none needed");
    print_figure("in force", size_of(headroom, "total_bytes"), "the largest of these");
}

static void print_settings(const json_t *settings)
{
    print_heading("Settings that differ from the default");
    bool has_any = false;
    for (size_t i = 0; i < json_array_size(settings); i++) {
        const json_t *setting = json_array_get(settings, i);
        if (flag_of(setting, "is_default"))
            continue;
        has_any = true;
        g_autofree char *line =
            g_strconcat(text_of(setting, "key"), " = ", text_of(setting, "value"), nullptr);
        printf("  %-30s %s\n", line, text_of(setting, "origin"));
    }
    if (!has_any)
        puts("  none");
}

static void print_explanation(const json_t *vm)
{
    print_summary(vm);
    print_advisers(json_object_get(vm, "advisers"));
    print_timed_jobs(json_object_get(vm, "timed_jobs"));
    print_memory(vm);
    print_effects(vm);
    const json_t *window = json_object_get(vm, "window_bytes");
    if (json_array_size(window) > 0) {
        print_window(window, number_of(vm, "interval_s"));
        print_fit(json_object_get(vm, "fit"));
        print_headroom(json_object_get(vm, "headroom"));
    }
    print_settings(json_object_get(vm, "settings"));
}

int command_explain(int argc, char **argv)
{
    const struct usage usage = {
        "Say why a VM has its size: each adviser's figure and which one won, its savings\n"
        "and harm, and its settings. VM is its name, Proxmox id or key.",
        TAKES_A_VM, nullptr};
    g_auto(command_options) options = {};
    if (!options_parse(&options, &usage, argc, argv))
        return EXIT_USAGE;
    return ask_and_print(&options, "explain", print_explanation);
}
