/* `aerostat fit --jsonl`: a problem a line in, an answer a line out. */
#include "cli/commands.h"
#include "cli/fit/problem.h"
#include "cli/fit/table.h"
#include "text/text.h"

#include <glib.h>
#include <stdio.h>
#include <string.h>

constexpr int MAX_LINE_BYTES = 64 << 20;
/* A list costs far more memory than its three bytes, so lists have a limit of their own. */
constexpr int MAX_BRACKETS = 2 * PROBLEM_MAX_ROWS + 1000;

struct line {
    GString *text;
    size_t bytes; /* beyond MAX_LINE_BYTES they are counted but not kept */
    size_t brackets;
};

static bool read_line(FILE *in, struct line *line)
{
    g_string_truncate(line->text, 0);
    line->bytes = line->brackets = 0;
    int byte;
    while ((byte = getc_unlocked(in)) != EOF && byte != '\n') {
        line->brackets += byte == '[' || byte == '{';
        if (++line->bytes <= MAX_LINE_BYTES)
            g_string_append_c(line->text, (char)byte);
    }
    return byte != EOF || line->bytes > 0;
}

static json_t *syntax_error(const char *text, const json_error_t *error)
{
    /* Python writes this, and jansson's message would show only its sign. */
    bool infinite =
        error->position > 0 && g_str_has_prefix(text + error->position - 1, "-Infinity");
    g_autofree char *cause =
        printable_text(infinite ? "invalid token near '-Infinity'" : error->text);
    g_autofree char *message = g_strdup_printf("bad JSON at column %d: %s", error->column, cause);
    return problem_error(message);
}

/* Null for a blank line. */
static json_t *answer_line(const struct line *line)
{
    if (line->bytes > MAX_LINE_BYTES)
        return problem_error("the line is too long: the limit is 64 MiB");
    if (line->brackets > MAX_BRACKETS)
        return problem_error("too many rows: the line has over two million lists");
    const char *text = line->text->str;
    if (memchr(text, '\0', line->bytes))
        return problem_error("bad JSON: a NUL byte; if the input is UTF-16, save it as UTF-8");
    if (g_str_has_prefix(text, "\xEF\xBB\xBF"))
        text += strlen("\xEF\xBB\xBF");
    if (text[strspn(text, " \t\r")] == '\0')
        return nullptr;

    json_error_t error;
    json_auto_t *problem = json_loads(
        text, JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL | JSON_REJECT_DUPLICATES, &error);
    return problem ? problem_solve(problem) : syntax_error(text, &error);
}

static int answer_lines(FILE *in, FILE *out)
{
    g_autoptr(GString) text = g_string_new(nullptr);
    struct line line = {.text = text};
    bool answered = false, failed = false;
    while (!ferror(out) && read_line(in, &line)) {
        json_auto_t *answer = answer_line(&line);
        if (!answer)
            continue;
        answered = true;
        failed = failed || json_object_get(answer, "error");
        json_dumpf(answer, out, JSON_COMPACT);
        fputc('\n', out);
        fflush(out); /* The caller may wait for this answer before it sends the next problem. */
    }
    if (ferror(in))
        perror("aerostat fit: cannot read the input");
    else if (!answered)
        fputs("aerostat fit: the input is empty: give one JSON problem a line\n", stderr);
    return answered && !failed && !ferror(in) ? EXIT_OK : EXIT_PROBLEM;
}

int command_fit(int argc, char **argv)
{
    const char *const *words = (const char *const *)argv;
    if (!g_strv_contains(words, "--jsonl"))
        return fit_table_command(argc, argv);
    if (g_strv_contains(words, "--help") || g_strv_contains(words, "-h"))
        return fit_table_command(2, (char *[]){argv[0], (char[]){"--help"}, nullptr});
    if (argc > 2) {
        fputs("aerostat fit: --jsonl takes no other arguments; it reads standard input\n", stderr);
        return EXIT_USAGE;
    }
    return answer_lines(stdin, stdout);
}
