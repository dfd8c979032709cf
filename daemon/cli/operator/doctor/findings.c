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

static void print_finding(const json_t *finding, enum severity severity)
{
    print_toned(severities[severity].tone, severities[severity].word);
    printf(": %s\n  ", text_of(finding, "subject"));
    print_wrapped(2, text_of(finding, "problem"));
    const json_t *steps = json_object_get(finding, "fix");
    for (size_t i = 0; i < json_array_size(steps); i++) {
        const json_t *step = json_array_get(steps, i);
        if (json_object_get(step, "change")) {
            printf("      %s\n", text_of(step, "change")); /* unwrapped, for pasting */
        } else {
            fputs("  ", stdout);
            print_wrapped(2, text_of(step, "advice"));
        }
    }
    putchar('\n');
}

/* The worst come last, where they stay on the screen. */
void print_findings(const json_t *findings)
{
    for (enum severity severity = SEVERITY_NOTE; severity <= SEVERITY_ERROR; severity++)
        for (size_t i = 0; i < json_array_size(findings); i++)
            if (text_is(json_array_get(findings, i), "severity", severities[severity].word))
                print_finding(json_array_get(findings, i), severity);
}

char *shell_word(const char *printable)
{
    size_t plain_length = strspn(printable, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_-.:/");
    return plain_length > 0 && !printable[plain_length] ? g_strdup(printable)
                                                        : g_shell_quote(printable);
}
