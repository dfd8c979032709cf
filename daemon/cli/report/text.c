#include "cli/operator/fields.h"
#include "cli/operator/terminal.h"
#include "cli/report/formats.h"
#include "cli/report/highlights.h"
#include "cli/report/table.h"
#include "cli/report/words.h"

#define HEADLINE_COLUMNS 13
#define WIDEST_NAME_COLUMNS 22 /* A longer name gets a line of its own. */
#define NOTE_INDENT 4

static void print_headline(const char *title, const char *text)
{
    print_toned(TONE_HEADING, title);
    printf("%*s", HEADLINE_COLUMNS - text_columns(title), "");
    print_wrapped(HEADLINE_COLUMNS, text);
}

static void print_highlights(const json_t *vms, enum topic topic)
{
    g_autoptr(GArray) highlights = find_highlights(vms, topic);
    if (highlights->len == 0)
        return;
    putchar('\n');
    print_toned(TONE_HEADING, topic_heading(topic));
    putchar('\n');
    for (guint i = 0; i < MIN(highlights->len, MOST_HIGHLIGHTS); i++) {
        const struct highlight *highlight = &g_array_index(highlights, struct highlight, i);
        g_autofree char *name = name_words(vms, highlight->vm);
        g_autofree char *line = g_strdup_printf("%s: %s", name, highlight->words);
        fputs("  ", stdout);
        print_wrapped(2, line);
    }
    if (highlights->len > MOST_HIGHLIGHTS)
        printf("  and %u more\n", highlights->len - MOST_HIGHLIGHTS);
}

/* With a null `vm`, the headings. */
static void append_cells(GString *row, const json_t *report, const json_t *vm)
{
    static const int widths[TABLE_NOTES] = {10, 11, 11, 6, 16};
    for (enum table_column column = 0; column < TABLE_NOTES; column++) {
        const char *heading = table_heading(report, column);
        if (!heading)
            continue;
        g_autofree char *cell = vm ? table_cell(vm, column) : g_ascii_strup(heading, -1);
        g_string_append_printf(row, "  %*s", widths[column], cell);
    }
}

static void print_table(const json_t *report, const json_t *vms)
{
    int width = 2;
    for (size_t i = 0; i < json_array_size(vms); i++)
        width = MAX(width, text_columns(text_of(json_array_get(vms, i), "name")));
    width = MIN(width, WIDEST_NAME_COLUMNS);

    g_autoptr(GString) row = g_string_new(nullptr);
    append_fitted(row, "VM", width);
    append_cells(row, report, nullptr);
    putchar('\n');
    print_toned(TONE_HEADING, row->str);
    putchar('\n');
    for (size_t i = 0; i < json_array_size(vms); i++) {
        const json_t *vm = json_array_get(vms, i);
        g_autofree char *name = name_words(vms, i);
        bool fits = text_columns(name) <= width;
        if (!fits)
            puts(name);
        append_fitted(g_string_truncate(row, 0), fits ? name : "", width);
        append_cells(row, report, vm);
        puts(row->str);
        g_autofree char *notes = table_cell(vm, TABLE_NOTES);
        if (*notes) {
            printf("%*s", NOTE_INDENT, "");
            print_wrapped(NOTE_INDENT, notes);
        }
    }
}

static void print_note(const char *text)
{
    putchar('\n');
    print_wrapped(0, text);
}

void print_report(const json_t *report)
{
    const json_t *vms = json_object_get(report, "vms");
    g_autofree char *period = period_words(report);
    print_headline("Period", period);
    if (json_array_size(vms) == 0) {
        print_note(NOTHING_RECORDED);
        return;
    }
    g_autoptr(GArray) headlines = find_headlines(report);
    for (guint i = 0; i < headlines->len; i++) {
        const struct headline *headline = &g_array_index(headlines, struct headline, i);
        g_autofree char *text = g_strjoin(" ", headline->figure, headline->detail, nullptr);
        print_headline(headline->title, text);
    }
    for (enum topic topic = 0; topic < TOPIC_COUNT; topic++)
        print_highlights(vms, topic);
    print_table(report, vms);
    if (flag_of(report, "has_more_vms"))
        print_note(MORE_VMS_NOTE);
    print_note(RECOMMENDATION_NOTE);
    if (table_heading(report, TABLE_IMAGINED))
        print_note(IMAGINED_NOTE);
}
