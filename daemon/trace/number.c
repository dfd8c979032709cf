#include "trace/number.h"

#include <glib.h>
#include <math.h>
#include <string.h>

#define LONGEST_NUMBER 128
#define DIGITS "0123456789"
#define UNICODE_MINUS "\u2212"

static const char *after_space(const char *text)
{
    static const char *const spaces[] = {" ", "\u00a0", "\u202f"};
    for (size_t i = 0; i < G_N_ELEMENTS(spaces); i++)
        if (*text == *spaces[i] && g_str_has_prefix(text, spaces[i]))
            return text + strlen(spaces[i]);
    return text;
}

/* Where the next three digits start, if `text` is at a thousands separator; else null. */
static const char *next_group(const char *text, char decimal_mark)
{
    bool punctuation = *text == (decimal_mark == '.' ? ',' : '.') || *text == '\'';
    const char *group = punctuation ? text + 1 : after_space(text);
    return group != text && strspn(group, DIGITS) == 3 ? group : nullptr;
}

static const char *copy_digits(const char *text, char **out)
{
    while (g_ascii_isdigit(*text))
        *(*out)++ = *text++;
    return text;
}

static bool is_unit_like(const char *text)
{
    while (g_ascii_isalpha(*text))
        text++;
    return !*text || strcmp(text, "%") == 0;
}

bool number_parse(const char *text, char decimal_mark, struct number *ret_number)
{
    char plain[LONGEST_NUMBER + 1];
    char *out = plain;
    if (strlen(text) > LONGEST_NUMBER)
        return false;
    if (*text == '-' || *text == '+') {
        *out++ = *text++;
    } else if (*text == *UNICODE_MINUS && g_str_has_prefix(text, UNICODE_MINUS)) {
        *out++ = '-';
        text += strlen(UNICODE_MINUS);
    }

    const char *at = copy_digits(text, &out);
    if (at > text && at - text <= 3 && *text != '0')
        for (const char *group; (group = next_group(at, decimal_mark));)
            at = copy_digits(group, &out);
    if (*at == decimal_mark) {
        *out++ = '.';
        at = copy_digits(at + 1, &out);
    }
    if ((*at == 'e' || *at == 'E') && g_ascii_isdigit(at[at[1] == '-' || at[1] == '+' ? 2 : 1])) {
        *out++ = *at++;
        *out++ = *at++;
        at = copy_digits(at, &out);
    }
    *out = '\0';

    char *end;
    *ret_number = (struct number){g_ascii_strtod(plain, &end), after_space(at)};
    return end != plain && !*end && isfinite(ret_number->value) && is_unit_like(ret_number->unit);
}

bool number_is_valid(const char *text)
{
    struct number number;
    return number_parse(text, '.', &number) || number_parse(text, ',', &number);
}

bool number_is_missing(const char *text)
{
    static const char *const words[] = {"",   "-",   "?",    "nan",  "null",
                                        "na", "n/a", "#n/a", "none", "undefined"};
    for (size_t i = 0; i < G_N_ELEMENTS(words) && !g_ascii_isdigit(*text); i++)
        if (g_ascii_strcasecmp(text, words[i]) == 0)
            return true;
    return false;
}

double unit_bytes(const char *word, bool si)
{
    static const char *const spellings[][7] = {
        {"b", "byte", "bytes"},
        {"kb", "kilobytes", "k", "ki", "kib", "kibibytes", "kbytes"},
        {"mb", "megabytes", "m", "mi", "mib", "mebibytes", "mbytes"},
        {"gb", "gigabytes", "g", "gi", "gib", "gibibytes", "gbytes"},
        {"tb", "terabytes", "t", "ti", "tib", "tebibytes", "tbytes"},
    };
    const size_t si_spellings = 2; /* the first of each row */
    char initial = g_ascii_tolower(*word);
    for (size_t power = 0; power < G_N_ELEMENTS(spellings); power++) {
        const char *const *row = spellings[power];
        for (size_t i = 0; initial == **row && i < G_N_ELEMENTS(*spellings) && row[i]; i++)
            if (g_ascii_strcasecmp(word, row[i]) == 0)
                return si && i < si_spellings ? pow(1000, (double)power)
                                              : ldexp(1, 10 * (int)power);
    }
    bool percent = strcmp(word, "%") == 0 || g_ascii_strcasecmp(word, "percent") == 0 ||
                   g_ascii_strcasecmp(word, "pct") == 0;
    return percent ? UNIT_PERCENT : 0;
}

double unit_bytes_in_name(const char *name, bool si)
{
    /* A query's arithmetic may have changed the unit that its metric's name states. */
    if (strpbrk(name, "/*"))
        return 0;
    g_autofree char *bare = g_strndup(name, strcspn(name, "{"));
    if (strchr(bare, '%'))
        return UNIT_PERCENT;
    g_auto(GStrv) words = g_strsplit_set(bare, " _-.,:()[]", -1);
    for (guint i = g_strv_length(words); i-- > 0;) {
        bool could_be_a_label = strlen(words[i]) < 2; /* as in "host-b" */
        if (!could_be_a_label && unit_bytes(words[i], si) != 0)
            return unit_bytes(words[i], si);
    }
    return 0;
}
