#include "config/value.h"

#include "config/error.h"
#include "config/ini_file.h"
#include "control/units.h"
#include "text/text.h"

#include <event2/util.h>
#include <math.h>
#include <string.h>

#define DIGITS "0123456789"

struct unit {
    const char *const *spellings;
    double factor;
};

#define WORDS(...) ((const char *const[]){__VA_ARGS__, nullptr})

static const struct unit size_units[] = {
    {WORDS("b"), 1},
    {WORDS("k", "kb", "ki", "kib"), KIB},
    {WORDS("m", "mb", "mi", "mib"), MIB},
    {WORDS("g", "gb", "gi", "gib"), GIB},
    {WORDS("t", "tb", "ti", "tib"), 1024 * GIB},
    {nullptr, 0},
};

static const struct unit time_units[] = {
    {WORDS("ms", "msec"), 0.001},
    {WORDS("", "s", "sec", "second", "seconds"), 1},
    {WORDS("m", "min", "minute", "minutes"), 60},
    {WORDS("h", "hour", "hours"), 3600},
    {WORDS("d", "day", "days"), 24 * 3600},
    {nullptr, 0},
};

char *unquote(char *text)
{
    char *start = text;
    char *end = text + strlen(g_strstrip(text));
    while (end - start >= 2 && (*start == '"' || *start == '\'') && end[-1] == *start) {
        start++;
        end--;
    }
    *end = '\0';
    return memmove(text, start, (size_t)(end - start) + 1);
}

/* Returns the unit after a plain decimal number, or null. strtod() alone would also take signs,
 * "nan" and hexadecimal. */
static const char *split_number(const char *word, double *ret_number)
{
    char *end;
    *ret_number = g_ascii_strtod(word, &end);
    size_t length = (size_t)(end - word);
    if (length == 0 || strspn(word, DIGITS ".") == 0 || strspn(word, DIGITS ".e+-") < length)
        return nullptr;
    return end + strspn(end, " \t");
}

static bool apply_unit(const struct unit *units, const char *spelling, double *number)
{
    for (; spelling && units->spellings; units++) {
        if (g_strv_contains(units->spellings, spelling)) {
            *number *= units->factor;
            return true;
        }
    }
    return false;
}

static struct short_text bound_text(const struct setting *setting, double bound)
{
    if (setting->kind == VALUE_SIZE || setting->kind == VALUE_RATE)
        return size_text((int64_t)bound);
    if (setting->kind == VALUE_DURATION)
        return duration_text(bound);
    struct short_text out;
    g_snprintf(out.text, sizeof out.text, "%.10g", bound);
    return out;
}

static bool check_range(const struct setting *setting, double number, GError **error)
{
    if (number >= setting->least && number <= setting->most)
        return true;
    return refuse(error, "must be from %s to %s", bound_text(setting, setting->least).text,
                  bound_text(setting, setting->most).text);
}

/* People copy bare numbers from QEMU and Proxmox (MiB), from libvirt (KiB) and from QMP (bytes). */
static const char *likely_unit(double number)
{
    if (number > 0 && number < 64)
        return "G";
    if (number < 256 * KIB)
        return "M";
    return number < 256 * MIB ? "K" : "B";
}

static bool parse_size(const struct setting *setting, const char *word, struct value *value,
                       GError **error)
{
    bool takes_percent = setting->takes & TAKES_PERCENT;
    const char *unit = split_number(word, &value->number);
    if (g_strcmp0(unit, "") == 0)
        return refuse(error, "a size needs a unit, such as M or G; did you mean %s%s?", word,
                      likely_unit(value->number));

    if (takes_percent && g_strcmp0(unit, "%") == 0) {
        value->form = FORM_PERCENT;
        if (value->number > 100)
            return refuse(error, "must be at most 100%%");
        return value->number > 0 || check_range(setting, 0, error);
    }
    if (!apply_unit(size_units, unit, &value->number))
        return refuse(error, "expected a size such as 600M, 1.5G or 2GiB%s%s",
                      takes_percent ? ", or a percentage" : "",
                      setting->takes & TAKES_AUTO ? ", or auto" : "");
    return check_range(setting, value->number, error);
}

static bool parse_duration(const struct setting *setting, const char *word, struct value *value,
                           GError **error)
{
    if (!apply_unit(time_units, split_number(word, &value->number), &value->number))
        return refuse(error, "expected a time such as 500ms, 90s, 5min or 1h");
    return check_range(setting, value->number, error);
}

static bool parse_number(const struct setting *setting, const char *word, struct value *value,
                         GError **error)
{
    const char *unit = split_number(word, &value->number);
    bool in_ticks = setting->kind == VALUE_TICKS;
    bool plain = unit && (!*unit || (in_ticks && strcmp(unit, "ticks") == 0));
    bool must_be_whole = setting->kind != VALUE_REAL;
    if (!plain || (must_be_whole && value->number != floor(value->number)))
        return refuse(error, "expected a %snumber%s from %s to %s", must_be_whole ? "whole " : "",
                      in_ticks ? " of ticks" : "", bound_text(setting, setting->least).text,
                      bound_text(setting, setting->most).text);
    return check_range(setting, value->number, error);
}

static bool parse_choice(const struct setting *setting, const char *word, struct value *value,
                         GError **error)
{
    for (int i = 0; setting->choices[i]; i++) {
        if (strcmp(word, setting->choices[i]) == 0) {
            value->number = i;
            return true;
        }
    }
    g_autofree char *choices = g_strjoinv(", ", (char **)setting->choices);
    return refuse(error, "expected one of %s", choices);
}

static bool means_off(const char *word)
{
    return g_strv_contains(WORDS("off", "no", "false", "none"), word);
}

static bool means_on(const char *word)
{
    return g_strv_contains(WORDS("on", "yes", "true"), word);
}

static bool parse_switch(const struct setting *setting, const char *word, struct value *value,
                         GError **error)
{
    if (means_on(word) || strcmp(word, "1") == 0)
        value->number = 1;
    else if (!means_off(word) && strcmp(word, "0") != 0)
        return refuse(error, "expected %s",
                      setting->takes & TAKES_AUTO ? "auto, on or off" : "yes or no");
    return true;
}

static bool check_text(const struct setting *setting, const char *word, const char *text,
                       GError **error)
{
    if (means_off(word))
        return refuse(error, "this cannot be turned off");
    if (setting->kind == VALUE_URI && !strstr(word, ":/"))
        return refuse(error, "expected auto, off or a URI such as qemu:///system");
    if (means_on(word) || strcmp(word, "auto") == 0)
        return refuse(error, "expected a name or a path; this is not a switch");
    if (*text == '~')
        return refuse(error, "~ is not expanded; write the whole path");
    if ((double)strlen(text) > setting->most)
        return refuse(error, "longer than %.0f bytes", setting->most);
    if (!fits_in_file(text))
        return refuse(error, "holds a control character, stray blanks or the start of a comment");
    return true;
}

/* libevent takes neither Prometheus's ":PORT" nor a name, and lets a bad or missing port pass. */
static bool parse_address(const char *word, struct value *value, GError **error)
{
    const char *port = strrchr(word, ':');
    if (port && g_ascii_string_to_unsigned(port + 1, 10, 1, G_MAXUINT16, nullptr, nullptr)) {
        g_autofree char *host = g_strndup(word, (size_t)(port - word));
        const char *numeric = !*host ? "0.0.0.0" : host;
        if (strcmp(host, "localhost") == 0)
            numeric = "127.0.0.1";
        g_free(value->text);
        value->text = g_strconcat(numeric, port, nullptr);

        struct sockaddr_storage address;
        int length = sizeof address;
        bool bracketed = g_str_has_suffix(host, "]");
        if ((bracketed || !strchr(host, ':')) && fits_in_file(word) &&
            evutil_parse_sockaddr_port(value->text, (struct sockaddr *)&address, &length) == 0)
            return true;
    }
    return refuse(error, "expected off, or an address and a port, as in 127.0.0.1:9853 or "
                         "[::]:9853");
}

/* `word` is the value in lower case. */
static bool parse_word(const struct setting *setting, char *word, struct value *value,
                       GError **error)
{
    if (setting->takes & TAKES_AUTO && strcmp(word, "auto") == 0) {
        value->form = FORM_AUTO;
        return true;
    }
    if (setting->takes & TAKES_OFF && (!*word || means_off(word))) {
        value->form = FORM_OFF;
        return true;
    }
    if (!*word)
        return refuse(error, "the value is missing; the default is %s", setting->default_text);

    switch (setting->kind) {
    case VALUE_RATE:
        if (g_str_has_suffix(word, "/s"))
            word[strlen(word) - strlen("/s")] = '\0';
        return parse_size(setting, word, value, error);
    case VALUE_SIZE:
        return parse_size(setting, word, value, error);
    case VALUE_DURATION:
        return parse_duration(setting, word, value, error);
    case VALUE_INTEGER:
    case VALUE_TICKS:
    case VALUE_REAL:
        return parse_number(setting, word, value, error);
    case VALUE_CHOICE:
        return parse_choice(setting, word, value, error);
    case VALUE_SWITCH:
        return parse_switch(setting, word, value, error);
    case VALUE_TEXT:
    case VALUE_URI:
        return check_text(setting, word, value->text, error);
    case VALUE_ADDRESS:
        return parse_address(word, value, error);
    }
    g_assert_not_reached();
}

bool parse_value(const struct setting *setting, const char *written, struct value *ret_value,
                 GError **error)
{
    struct value value = {.text = unquote(g_strdup(written))};
    g_autofree char *word = g_ascii_strdown(value.text, -1);
    if (!parse_word(setting, word, &value, error)) {
        g_free(value.text);
        g_autofree char *place = g_strdup_printf("%s = %.200s", setting->name, written);
        return refused_at(error, g_strchomp(place));
    }
    *ret_value = value;
    return true;
}
