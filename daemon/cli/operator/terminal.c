#include "cli/operator/terminal.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

int terminal_columns(void)
{
    struct winsize size;
    return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : INT_MAX;
}

bool colour_wanted(void)
{
    const char *refusal = g_getenv("NO_COLOR");
    return !(refusal && *refusal) && g_strcmp0(g_getenv("TERM"), "dumb") != 0 &&
           isatty(STDOUT_FILENO);
}

static int character_columns(const char *at)
{
    gunichar character = g_utf8_get_char(at);
    return g_unichar_iszerowidth(character) ? 0 : 1 + g_unichar_iswide(character);
}

int text_columns(const char *text)
{
    int columns = 0;
    for (const char *at = text; *at; at = g_utf8_next_char(at))
        columns += character_columns(at);
    return columns;
}

void append_fitted(GString *out, const char *text, int columns)
{
    bool cut = text_columns(text) > columns;
    int room = cut ? columns - 1 : columns;
    const char *end = text;
    for (; *end && character_columns(end) <= room; end = g_utf8_next_char(end))
        room -= character_columns(end);
    g_string_append_len(out, text, end - text);
    if (cut && columns > 0)
        g_string_append_c(out, '>');
    for (; room > 0; room--)
        g_string_append_c(out, ' ');
}

char **wrap_text(const char *text, int columns)
{
    g_autofree char *copy = g_strdup(text);
    char *last_space = nullptr;
    int used = 0;
    int used_to_last_space = 0;
    for (char *at = copy; *at; at = g_utf8_next_char(at)) {
        used += character_columns(at);
        if (*at == ' ') {
            last_space = at;
            used_to_last_space = used;
        }
        if (used > columns && last_space) {
            *last_space = '\n';
            last_space = nullptr;
            used -= used_to_last_space;
        }
    }
    return g_strsplit(copy, "\n", -1);
}

void append_spark(GString *out, int level)
{
    static const gunichar lowest_block = 0x2581;
    level = CLAMP(level, 0, 7);
    if (g_get_charset(nullptr))
        g_string_append_unichar(out, lowest_block + (gunichar)level);
    else
        g_string_append_c(out, "_.:-=+*#"[level]);
}

void print_toned(enum tone tone, const char *text)
{
    static const char *const codes[] = {
        [TONE_HEADING] = "1", [TONE_GOOD] = "32", [TONE_WARNING] = "33", [TONE_BAD] = "1;31"};
    if (tone != TONE_PLAIN && colour_wanted())
        printf("\033[%sm%s\033[0m", codes[tone], text);
    else
        fputs(text, stdout);
}

void print_wrapped(int indent, const char *text)
{
    g_auto(GStrv) lines = wrap_text(text, terminal_columns() - indent);
    printf("%s\n", lines[0] ? lines[0] : "");
    for (int i = 1; lines[0] && lines[i]; i++)
        printf("%*s%s\n", indent, "", lines[i]);
}
