#include "cli/operator/top_screen.h"

#include "cli/operator/fields.h"
#include "cli/operator/overview.h"

#include <curses.h>

#define MOST_SUMMARY_ROWS 7
#define NOTE_ROWS 2
#define FOOTER_ROWS (NOTE_ROWS + 1)
#define LEAST_TREND_COLUMNS 8

bool screen_open(void)
{
    if (!newterm(nullptr, stdout, stdin))
        return false;
    cbreak();
    noecho();
    keypad(stdscr, TRUE);
    curs_set(0);
    if (colour_wanted() && has_colors()) {
        start_color();
        use_default_colors();
        init_pair(TONE_GOOD, COLOR_GREEN, -1);
        init_pair(TONE_WARNING, COLOR_YELLOW, -1);
        init_pair(TONE_BAD, COLOR_RED, -1);
    }
    return true;
}

void screen_close(void)
{
    endwin();
}

static attr_t look_of(enum tone tone)
{
    attr_t weight = tone == TONE_HEADING || tone == TONE_BAD ? A_BOLD : A_NORMAL;
    return weight | (tone >= TONE_GOOD && COLORS > 0 ? COLOR_PAIR(tone) : 0);
}

/* From `column` to the right edge, and never onto the next row. */
static void draw(int row, int column, attr_t look, const char *text)
{
    if (row < 0 || row >= LINES || column >= COLS)
        return;
    g_autoptr(GString) fitted = g_string_new(nullptr);
    append_fitted(fitted, text, COLS - column);
    const char *charset;
    g_get_charset(&charset);
    g_autofree char *local =
        g_convert_with_fallback(fitted->str, -1, charset, "UTF-8", "?", nullptr, nullptr, nullptr);
    attr_set(look, (short)PAIR_NUMBER(look), nullptr);
    mvaddstr(row, column, local ? local : "");
}

static void draw_summary_line(void *context, enum tone tone, const char *title, const char *text)
{
    int *row = context;
    if (*row >= MOST_SUMMARY_ROWS || *row >= LINES / 3)
        return;
    draw(*row, 0, look_of(tone), title);
    draw((*row)++, TITLE_COLUMNS, A_NORMAL, text);
}

/* The whole window in that many columns, each showing the highest of its points. */
static void draw_trend(int row, int column, attr_t look, const char *digits)
{
    int length = (int)strlen(digits);
    int columns = MIN(length, COLS - column);
    g_autoptr(GString) line = g_string_new(nullptr);
    for (int i = 0; i < columns; i++) {
        int level = 0;
        for (int point = i * length / columns; point < (i + 1) * length / columns; point++)
            level = MAX(level, digits[point] - '0');
        append_spark(line, level);
    }
    draw(row, column, look, line->str);
}

/* A null `vm` gives the heading. */
static void draw_row(int row, const json_t *vm, int name_width, attr_t look)
{
    int state_column = name_width + FIGURE_COLUMNS + 2;
    int trend_column = state_column + STATE_COLUMNS + 1;
    g_autoptr(GString) figures = g_string_new(nullptr);
    append_row(figures, vm, name_width);
    draw(row, 0, look, figures->str);
    if (vm) {
        draw(row, state_column, look ? look : look_of(state_tone(vm)), state_word(vm));
        draw_trend(row, trend_column, A_NORMAL, text_of(vm, "trend"));
    } else {
        draw(row, state_column, look, "STATE");
        draw(row, trend_column, look, "TREND");
    }
}

static void draw_table(struct top_view *view, int heading_row)
{
    int count = (int)view->rows->len;
    view->page_rows = MAX(LINES - FOOTER_ROWS - heading_row - 2, 1);
    int first = CLAMP(view->first_shown, view->selected - view->page_rows + 1, view->selected);
    first = MIN(first, count - view->page_rows);
    view->first_shown = first = MAX(first, 0);

    int name_width = name_columns(json_object_get(view->status, "vms"),
                                  COLS - FIGURE_COLUMNS - STATE_COLUMNS - LEAST_TREND_COLUMNS - 3);
    draw_row(heading_row, nullptr, name_width, A_BOLD);
    for (int i = first; i < count && i < first + view->page_rows; i++)
        draw_row(heading_row + 1 + i - first, view->rows->pdata[i], name_width,
                 i == view->selected ? A_REVERSE : A_NORMAL);
}

static void draw_footer(const struct top_view *view)
{
    int count = (int)view->rows->len;
    g_autofree char *note = nullptr;
    if (view->outage)
        note = g_strconcat("No contact, retrying: ", view->outage->message, nullptr);
    else if (count > 0)
        note = g_strconcat(text_of(view->rows->pdata[view->selected], "label"), ": ",
                           text_of(view->rows->pdata[view->selected], "detail"), nullptr);
    else
        note = g_strdup("No VMs found. `aerostat doctor` says where the daemon looks.");
    g_auto(GStrv) lines = wrap_text(note, COLS);
    for (int i = 0; i < NOTE_ROWS && lines[i]; i++)
        draw(LINES - FOOTER_ROWS + i, 0, look_of(view->outage ? TONE_BAD : TONE_PLAIN), lines[i]);

    g_autofree char *keys =
        g_strdup_printf("q quit   s sort (by %s)   arrows, PgUp, PgDn move   %d of %d", view->order,
                        MIN(view->selected + 1, count), count);
    draw(LINES - 1, 0, A_DIM, keys);
}

void screen_draw(struct top_view *view)
{
    erase();
    int row = 0;
    each_summary_line(view->status, draw_summary_line, &row);
    draw_table(view, row + 1);
    draw_footer(view);
    refresh();
}
