#include "cli/operator/overview.h"

#include "cli/operator/fields.h"

#define LEAST_NAME_COLUMNS 8

struct visitor {
    void (*visit)(void *context, enum tone tone, const char *title, const char *text);
    void *context;
};

G_GNUC_PRINTF(4, 5)
static void say(struct visitor to, enum tone tone, const char *title, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    to.visit(to.context, tone, title, text);
}

static void say_figures(struct visitor to, const json_t *host, const json_t *totals)
{
    say(to, TONE_HEADING, "Host", "%s available of %s, pressure %.1f%%",
        size_of(host, "available_bytes").text, size_of(host, "total_bytes").text,
        number_of(host, "pressure_percent"));
    if (bytes_of(host, "budget_bytes") == UNKNOWN)
        say(to, TONE_HEADING, "Budget", "%s used of %s (auto: keeps %s for the host)",
            size_of(host, "committed_bytes").text, size_of(host, "capacity_bytes").text,
            size_of(host, "reserve_bytes").text);
    else
        say(to, TONE_HEADING, "Budget", "%s used of %s", size_of(host, "committed_bytes").text,
            size_of(host, "budget_bytes").text);
    say(to, TONE_HEADING, "VMs", "%.0f, sized %s of %s, needing %s", number_of(totals, "vms"),
        size_of(totals, "size_bytes").text, size_of(totals, "configured_bytes").text,
        size_of(totals, "need_bytes").text);
    say(to, TONE_HEADING, "Saved", "%s of host memory; the balloons hold %s",
        size_of(totals, "saved_bytes").text, size_of(totals, "ballooned_bytes").text);
}

static void say_conditions(struct visitor to, const json_t *host, const json_t *daemon)
{
    if (flag_of(host, "needs_exceed_capacity"))
        say(to, TONE_BAD, "Short", "the VMs need more than there is: stop or move one");
    else if (flag_of(host, "shortage"))
        say(to, TONE_WARNING, "Short", "the host is short of memory, so VMs give up their surplus");
    if (flag_of(daemon, "dry_run"))
        say(to, TONE_WARNING, "Dry run", "no balloon is moved; targets are what it would ask for");
    if (!text_is(daemon, "hold", "none"))
        say(to, TONE_WARNING, "Hold", "VMs are %s, new ones too, until `aerostat resume`",
            text_of(daemon, "hold"));
    if (flag_of(daemon, "reload_failed"))
        say(to, TONE_BAD, "Reload", "refused, so the old settings hold: run `aerostatd --check`");
}

void each_summary_line(const json_t *status,
                       void (*visit)(void *context, enum tone tone, const char *title,
                                     const char *text),
                       void *context)
{
    struct visitor to = {visit, context};
    const json_t *host = json_object_get(status, "host");
    say_figures(to, host, json_object_get(status, "totals"));
    say_conditions(to, host, json_object_get(status, "daemon"));
    const json_t *troubles = json_object_get(status, "troubles");
    for (size_t i = 0; i < json_array_size(troubles); i++) {
        const json_t *trouble = json_array_get(troubles, i);
        say(to, TONE_BAD, "Trouble", "%s: %s", text_of(trouble, "subject"),
            text_of(trouble, "problem"));
    }
}

int name_columns(const json_t *vms, int most_columns)
{
    int widest = 0;
    for (size_t i = 0; i < json_array_size(vms); i++) {
        int columns = text_columns(text_of(json_array_get(vms, i), "label"));
        widest = MAX(widest, columns);
    }
    widest = MIN(widest, most_columns);
    return MAX(widest, LEAST_NAME_COLUMNS);
}

void append_row(GString *out, const json_t *vm, int name_width)
{
    static const struct {
        const char *heading;
        const char *key;
    } figures[] = {{"SIZE", "size_bytes"},   {"TARGET", "target_bytes"}, {"NEED", "need_bytes"},
                   {"FLOOR", "floor_bytes"}, {"MAX", "ceiling_bytes"},   {"SAVED", "saved_bytes"}};
    append_fitted(out, vm ? text_of(vm, "label") : "VM", name_width);
    for (size_t i = 0; i < G_N_ELEMENTS(figures); i++) {
        char cell[32];
        snprintf(cell, sizeof cell, " %6s",
                 vm ? size_of(vm, figures[i].key).text : figures[i].heading);
        g_string_append(out, cell);
    }
}

enum tone state_tone(const json_t *vm)
{
    if (state_is(vm, STATE_MANAGED))
        return TONE_GOOD;
    if (state_is(vm, STATE_DISTRESSED))
        return TONE_BAD;
    bool in_order = state_is(vm, STATE_WARMING_UP) || state_is(vm, STATE_BOOTING) ||
                    state_is(vm, STATE_STOPPING) || state_is(vm, STATE_HANDS_OFF);
    return in_order ? TONE_PLAIN : TONE_WARNING;
}
