#include "cli/operator/doctor/findings.h"

#include "cli/operator/fields.h"
#include "cli/operator/terminal.h"

static const struct {
    const char *word;
    enum tone tone;
} severities[] = {
    [SEVERITY_NOTE] = {"note", TONE_HEADING},
    [SEVERITY_WARNING] = {"warning", TONE_WARNING},
    [SEVERITY_ERROR] = {"error", TONE_BAD},
};

void add_finding(json_t *findings, enum severity severity, const char *check, const char *subject,
                 const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    json_t *problem = json_vsprintf(format, arguments);
    va_end(arguments);
    json_array_append_new(findings,
                          json_pack("{ss ss ss so? s[]}", "severity", severities[severity].word,
                                    "check", check, "subject", subject, "problem", problem, "fix"));
}

static void add_step(json_t *findings, const char *kind, json_t *text)
{
    json_t *last = json_array_get(findings, json_array_size(findings) - 1);
    json_array_append_new(json_object_get(last, "fix"), json_pack("{so}", kind, text));
}

void add_advice(json_t *findings, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_step(findings, "advice", json_vsprintf(format, arguments));
    va_end(arguments);
}

void add_change(json_t *findings, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_step(findings, "change", json_vsprintf(format, arguments));
    va_end(arguments);
}

size_t count_findings(const json_t *findings, enum severity severity)
{
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(findings); i++)
        count += text_is(json_array_get(findings, i), "severity", severities[severity].word);
    return count;
}

/* Findings that differ only in their subjects and their changes have the same text. */
static char *wording_of(const json_t *finding)
{
    GString *wording = g_string_new(text_of(finding, "problem"));
    const json_t *steps = json_object_get(finding, "fix");
    for (size_t i = 0; i < json_array_size(steps); i++)
        g_string_append_printf(wording, "\n%s", text_of(json_array_get(steps, i), "advice"));
    return g_string_free(wording, FALSE);
}

static const json_t *step_of(const json_t *finding, size_t index)
{
    return json_array_get(json_object_get(finding, "fix"), index);
}

/* Prints each finding's run of changes from step `first` on, unwrapped for pasting, and without
 * repeats. Returns the step that follows the run. */
static size_t print_changes(const json_t *group, size_t first)
{
    g_autoptr(GHashTable) printed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    size_t step = first;
    for (size_t i = 0; i < json_array_size(group); i++) {
        const json_t *finding = json_array_get(group, i);
        g_autoptr(GString) lines = g_string_new("");
        for (step = first; json_object_get(step_of(finding, step), "change"); step++)
            g_string_append_printf(lines, "      %s\n", text_of(step_of(finding, step), "change"));
        if (g_hash_table_add(printed, g_strdup(lines->str)))
            fputs(lines->str, stdout);
    }
    return step;
}

static void print_group(const json_t *group, enum severity severity)
{
    const json_t *first = json_array_get(group, 0);
    g_autoptr(GString) subjects = g_string_new(text_of(first, "subject"));
    for (size_t i = 1; i < json_array_size(group); i++)
        g_string_append_printf(subjects, ", %s", text_of(json_array_get(group, i), "subject"));
    print_toned(severities[severity].tone, severities[severity].word);
    fputs(": ", stdout);
    print_wrapped((int)strlen(severities[severity].word) + 2, subjects->str);
    fputs("  ", stdout);
    print_wrapped(2, text_of(first, "problem"));
    for (size_t step = 0; step_of(first, step);) {
        if (json_object_get(step_of(first, step), "change")) {
            step = print_changes(group, step);
        } else {
            fputs("  ", stdout);
            print_wrapped(2, text_of(step_of(first, step++), "advice"));
        }
    }
    putchar('\n');
}

/* Lists of findings, by their wording. */
static json_t *group_findings(const json_t *findings, enum severity severity)
{
    json_t *groups = json_object();
    for (size_t i = 0; i < json_array_size(findings); i++) {
        json_t *finding = json_array_get(findings, i);
        if (!text_is(finding, "severity", severities[severity].word))
            continue;
        g_autofree char *wording = wording_of(finding);
        if (!json_object_get(groups, wording))
            json_object_set_new_nocheck(groups, wording, json_array());
        json_array_append(json_object_get(groups, wording), finding);
    }
    return groups;
}

/* The worst come last, where they stay on the screen. */
void print_findings(const json_t *findings)
{
    for (enum severity severity = SEVERITY_NOTE; severity <= SEVERITY_ERROR; severity++) {
        json_auto_t *groups = group_findings(findings, severity);
        for (void *each = json_object_iter(groups); each;
             each = json_object_iter_next(groups, each))
            print_group(json_object_iter_value(each), severity);
    }
}

char *shell_word(const char *printable)
{
    size_t plain_length = strspn(printable, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_-.:/");
    return plain_length > 0 && !printable[plain_length] ? g_strdup(printable)
                                                        : g_shell_quote(printable);
}
