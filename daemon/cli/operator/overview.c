#include "cli/operator/overview.h"

#include "cli/operator/fields.h"

#define LEAST_NAME_COLUMNS 8

struct visitor {
    void (*visit)(void *context, enum tone tone, const char *title, const char *text);
    void *context;
};

G_GNUC_PRINTF(4, 5)
static void add_line(struct visitor to, enum tone tone, const char *title, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    to.visit(to.context, tone, title, text);
}

static void add_figures(struct visitor to, const json_t *host, const json_t *totals)
{
    add_line(to, TONE_HEADING, "Host", "%s available of %s, pressure %.1f%%",
             size_of(host, "available_bytes").text, size_of(host, "total_bytes").text,
             number_of(host, "pressure_percent"));
    if (bytes_of(host, "budget_bytes") == UNKNOWN)
        add_line(to, TONE_HEADING, "Budget", "%s resident of %s (auto: keeps %s for the host)",
                 size_of(host, "committed_bytes").text, size_of(host, "capacity_bytes").text,
                 size_of(host, "reserve_bytes").text);
    else
        add_line(to, TONE_HEADING, "Budget", "%s used of %s", size_of(host, "committed_bytes").text,
                 size_of(host, "budget_bytes").text);
    add_line(to, TONE_HEADING, "VMs", "%.0f, sized %s of %s, needing %s", number_of(totals, "vms"),
             size_of(totals, "size_bytes").text, size_of(totals, "configured_bytes").text,
             size_of(totals, "need_bytes").text);
    add_line(to, TONE_HEADING, "Saved", "%s of host memory; the balloons hold %s",
             size_of(totals, "saved_bytes").text, size_of(totals, "ballooned_bytes").text);
}

static void add_shortage(struct visitor to, const json_t *host, const json_t *totals)
{
    const char *limit = bytes_of(host, "budget_bytes") == UNKNOWN ? "the host" : "the budget";
    if (flag_of(host, "needs_exceed_capacity"))
        add_line(to, TONE_BAD, "Short", "the VMs need more than there is: stop or move one");
    else if (flag_of(host, "shortage"))
        add_line(to, TONE_WARNING, "Short", "%s is short of memory; VMs below their wish: %.0f",
                 flag_of(host, "is_cgroup_limit") ? "a cgroup" : limit,
                 number_of(totals, "squeezed_vms"));
}

static void add_dry_run(struct visitor to, const json_t *host, const json_t *totals)
{
    add_line(
        to, TONE_WARNING, "Dry run",
        "no balloon is moved; targets, states and the budget are imagined; it would have freed "
        "about %s%s",
        size_of(totals, "imagined_saved_bytes").text,
        flag_of(host, "shortage") ? ", and memory would be short" : "");
}

static void add_conditions(struct visitor to, const json_t *daemon)
{
    if (!text_is(daemon, "hold", "none"))
        add_line(to, TONE_WARNING, "Hold", "VMs are %s, new ones too, until `aerostat resume`",
                 text_of(daemon, "hold"));
    if (flag_of(daemon, "reload_failed"))
        add_line(to, TONE_BAD, "Reload",
                 "refused, so the old settings hold: run `aerostatd --check`");
}

void each_summary_line(const json_t *status,
                       void (*visit)(void *context, enum tone tone, const char *title,
                                     const char *text),
                       void *context)
{
    struct visitor to = {visit, context};
    const json_t *host = json_object_get(status, "host");
    const json_t *totals = json_object_get(status, "totals");
    const json_t *daemon = json_object_get(status, "daemon");
    add_figures(to, host, totals);
    if (flag_of(daemon, "dry_run"))
        add_dry_run(to, host, totals);
    else
        add_shortage(to, host, totals);
    add_conditions(to, daemon);
    const json_t *troubles = json_object_get(status, "troubles");
    for (size_t i = 0; i < json_array_size(troubles); i++) {
        const json_t *trouble = json_array_get(troubles, i);
        add_line(to, TONE_BAD, "Trouble", "%s: %s", text_of(trouble, "subject"),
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

const char *state_word(const json_t *vm)
{
    return state_is(vm, STATE_MANAGED) && flag_of(vm, "squeezed") ? "squeezed"
                                                                  : text_of(vm, "state");
}

enum tone state_tone(const json_t *vm)
{
    if (state_is(vm, STATE_MANAGED))
        return flag_of(vm, "squeezed") ? TONE_WARNING : TONE_GOOD;
    if (state_is(vm, STATE_DISTRESSED))
        return TONE_BAD;
    bool in_order = state_is(vm, STATE_WARMING_UP) || state_is(vm, STATE_BOOTING) ||
                    state_is(vm, STATE_STOPPING) || state_is(vm, STATE_HANDS_OFF);
    return in_order ? TONE_PLAIN : TONE_WARNING;
}
