#include "config/ini_file.h"

#include "config/error.h"
#include "text/text.h"

#include <errno.h>
#include <ini.h>
#include <string.h>

#define UTF8_BOM "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"

struct reader {
    const struct ini_visitor *visitor;
    char *label; /* the path, as printable text */
    char *rest;
    int line_number;
    const char *pending_line; /* inih has it, and has not yet handed back its entry */
    GError *error;
};

/* The start of the comment, or else the end. */
static size_t comment_offset(const char *text)
{
    size_t at = strcspn(text, "#;");
    while (text[at] && at > 0 && !g_ascii_isspace(text[at - 1]))
        at += 1 + strcspn(text + at + 1, "#;");
    return at;
}

bool fits_in_file(const char *text)
{
    for (const char *at = text; *at; at++) {
        if (g_ascii_iscntrl(*at) || (*at == ' ' && (at == text || !at[1])))
            return false;
    }
    return !text[comment_offset(text)] && !strstr(text, NO_BREAK_SPACE);
}

/* Text pasted from a web page has them, and they cannot be seen. */
static void replace_no_break_spaces(char *text)
{
    char *out = text;
    for (const char *in = text; *in; in++) {
        if (in[0] == NO_BREAK_SPACE[0] && in[1] == NO_BREAK_SPACE[1]) {
            *out++ = ' ';
            in++;
        } else {
            *out++ = *in;
        }
    }
    *out = '\0';
}

/* The next line, without its comment and without the indentation that makes inih join it to the
 * line before. */
static char *take_line(struct reader *reader)
{
    char *line = reader->rest;
    char *end = line + strcspn(line, "\r\n");
    reader->rest = end + (end[0] != '\0') + (end[0] == '\r' && end[1] == '\n');
    reader->line_number++;
    *end = '\0';

    if (g_str_has_prefix(line, UTF8_BOM))
        line += strlen(UTF8_BOM);
    replace_no_break_spaces(line);
    line[comment_offset(line)] = '\0';
    return g_strstrip(line);
}

/* inih cuts a heading at 49 characters or at a glob's first ']', and hides one without keys. */
static bool visit_heading(struct reader *reader, char *line)
{
    if (!g_str_has_suffix(line, "]"))
        return refuse(&reader->error, "a section's heading must end with ']'");
    line[strlen(line) - 1] = '\0';
    return reader->visitor->heading(reader->visitor->context, g_strstrip(line + 1), &reader->error);
}

static char *next_entry_line(char *buffer, int size, void *context)
{
    struct reader *reader = context;
    /* Newer versions ask, with another buffer, for the rest of a line that filled the first. */
    if (reader->pending_line && reader->pending_line != buffer)
        return nullptr;
    if (reader->pending_line)
        refuse(&reader->error, "expected KEY = VALUE, a [section] or a # comment");

    while (!reader->error && *reader->rest) {
        char *line = take_line(reader);
        if (*line == '[') {
            visit_heading(reader, line);
        } else if (g_strlcpy(buffer, line, (size_t)size) >= (size_t)size) {
            refuse(&reader->error, "the line is too long: a setting may take %d bytes", size - 1);
        } else if (*line) {
            reader->pending_line = buffer;
            return buffer;
        }
    }
    return nullptr;
}

static int visit_entry(void *context, const char *, const char *key, const char *value)
{
    struct reader *reader = context;
    reader->pending_line = nullptr;
    g_autofree char *origin = g_strdup_printf("%s:%d", reader->label, reader->line_number);
    return reader->visitor->entry(reader->visitor->context, key, value, origin, &reader->error);
}

/* Not g_file_get_contents(), which has no limit. */
static bool read_text(const char *path, GString *text, GError **error)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return refuse(error, "%s", g_strerror(errno));

    char block[BUFSIZ];
    while (text->len <= LARGEST_INI_FILE_BYTES && !feof(file) && !ferror(file))
        g_string_append_len(text, block, (gssize)fread(block, 1, sizeof block, file));
    int failure = ferror(file) ? errno : 0;
    fclose(file);

    if (failure)
        return refuse(error, "%s", g_strerror(failure));
    if (text->len > LARGEST_INI_FILE_BYTES)
        return refuse(error, "the file is larger than %s", size_text(LARGEST_INI_FILE_BYTES).text);
    if (strlen(text->str) < text->len)
        return refuse(error, "the file holds NUL bytes; if it is UTF-16, save it as UTF-8");
    return true;
}

bool read_ini_file(const char *path, const struct ini_visitor *visitor, GError **error)
{
    g_autoptr(GString) text = g_string_new(nullptr);
    if (!read_text(path, text, error))
        return refused_at(error, path);

    g_autofree char *label = printable_text(path);
    struct reader reader = {.visitor = visitor, .label = label, .rest = text->str};
    ini_parse_stream(next_entry_line, &reader, visit_entry, &reader);
    if (!reader.error)
        return true;
    g_propagate_prefixed_error(error, reader.error, "%s:%d: ", label, reader.line_number);
    return false;
}
