#include "cli/plot/plot.h"

#include "text/text.h"

#include <glib.h>
#include <math.h>

/* In pixels. */
constexpr int LEFT = 90;
constexpr int TOP = 90;
constexpr int WIDTH = 880;
constexpr int HEIGHT = 380;
constexpr int BOTTOM = TOP + HEIGHT;
constexpr int PAGE_WIDTH = LEFT + WIDTH + 40;
constexpr int PAGE_HEIGHT = BOTTOM + 55;
constexpr int LEGEND_Y = TOP - 14;
constexpr int LETTER_WIDTH = 7;
constexpr int DOT_GRID = 2;
constexpr int DOT_COLUMNS = WIDTH / DOT_GRID + 1;
constexpr int DOT_ROWS = HEIGHT / DOT_GRID + 1;

#define LONGEST_TITLE 90
#define LONGEST_SUBTITLE 135
#define LONGEST_AXIS_TITLE 55
#define LONGEST_LEGEND 24

/* What a line does within one pixel's width. Keeping both extremes keeps every spike. */
struct column {
    bool used;
    bool starts_line;
    double first;
    double top;
    double bottom;
    double last;
};

struct plot_series {
    const struct plot *plot;
    char *label;
    enum plot_style style;
    const char *colour;
    bool has_points;
    bool joined;
    struct column columns[WIDTH + 1];
    bool dots[DOT_COLUMNS][DOT_ROWS];
};

struct plot {
    struct axis x;
    struct axis y;
    GPtrArray *series;
};

static void free_series(void *series)
{
    g_free(((struct plot_series *)series)->label);
    g_free(series);
}

struct plot *plot_new(struct axis x, struct axis y)
{
    struct plot *plot = g_new(struct plot, 1);
    *plot = (struct plot){x, y, g_ptr_array_new_with_free_func(free_series)};
    return plot;
}

void plot_free(struct plot *plot)
{
    g_ptr_array_unref(plot->series);
    g_free(plot);
}

struct plot_series *plot_add_series(struct plot *plot, const char *label, enum plot_style style,
                                    const char *colour)
{
    struct plot_series *series = g_new0(struct plot_series, 1);
    series->plot = plot;
    series->label = g_strdup(label);
    series->style = style;
    series->colour = colour;
    g_ptr_array_add(plot->series, series);
    return series;
}

static double page_y(const struct plot *plot, double y)
{
    return BOTTOM - HEIGHT * axis_position(&plot->y, y);
}

void plot_add_point(struct plot_series *series, double x, double y)
{
    double across = WIDTH * axis_position(&series->plot->x, x);
    double down = page_y(series->plot, y);
    series->has_points = true;
    if (series->style == PLOT_DOTS) {
        series->dots[lround(across / DOT_GRID)][lround((down - TOP) / DOT_GRID)] = true;
        return;
    }
    struct column *column = &series->columns[lround(across)];
    if (!column->used)
        *column = (struct column){true, !series->joined, down, down, down, down};
    column->top = fmin(column->top, down);
    column->bottom = fmax(column->bottom, down);
    column->last = down;
    series->joined = true;
}

void plot_break_line(struct plot_series *series)
{
    series->joined = false;
}

/* Ends an element that the caller has opened as far as its attributes. */
static void write_text(FILE *out, const char *element, const char *untrusted, long most_letters)
{
    g_autofree char *printable = printable_text(untrusted);
    g_autofree char *shortened =
        g_utf8_substring(printable, 0, MIN(g_utf8_strlen(printable, -1), most_letters));
    g_autofree char *escaped = g_markup_escape_text(shortened, -1);
    bool cut = strlen(shortened) < strlen(printable);
    fprintf(out, ">%s%s</%s>\n", escaped, cut ? "\u2026" : "", element);
}

static void write_axes(const struct plot *plot, FILE *out)
{
    struct tick ticks[MOST_TICKS];
    for (size_t i = 0, count = axis_ticks(&plot->x, ticks); i < count; i++) {
        double x = LEFT + WIDTH * axis_position(&plot->x, ticks[i].value);
        fprintf(out, "<path d='M%.1f %dv%d' stroke='#e4e4e4'/>", x, TOP, HEIGHT);
        fprintf(out, "<text x='%.1f' y='%d' text-anchor='middle'>%s</text>\n", x, BOTTOM + 18,
                ticks[i].label);
    }
    for (size_t i = 0, count = axis_ticks(&plot->y, ticks); i < count; i++) {
        double y = page_y(plot, ticks[i].value);
        fprintf(out, "<path d='M%d %.1fh%d' stroke='#e4e4e4'/>", LEFT, y, WIDTH);
        fprintf(out, "<text x='%d' y='%.1f' text-anchor='end'>%s</text>\n", LEFT - 6, y + 4,
                ticks[i].label);
    }
    fprintf(out, "<path d='M%d %dv%dh%d' stroke='#666' fill='none'/>\n", LEFT, TOP, HEIGHT, WIDTH);
    fprintf(out, "<text x='%d' y='%d' text-anchor='middle'", LEFT + WIDTH / 2, BOTTOM + 42);
    write_text(out, "text", plot->x.title, LONGEST_AXIS_TITLE);
    fprintf(out, "<text transform='translate(16 %d) rotate(-90)' text-anchor='middle'",
            TOP + HEIGHT / 2);
    write_text(out, "text", plot->y.title, LONGEST_AXIS_TITLE);
}

static void open_path(const struct plot_series *series, FILE *out)
{
    static const char *const attributes[] = {
        [PLOT_LINE] = "fill='none' stroke-width='1.5' stroke-linecap='round'",
        [PLOT_DASHED] = "fill='none' stroke-width='1.2' stroke-dasharray='6 4'",
        [PLOT_AREA] = "fill='currentColor' fill-opacity='0.45' stroke-width='0.6'",
        [PLOT_DOTS] = "stroke-width='5' stroke-linecap='round' stroke-opacity='0.8'",
    };
    fprintf(out, "<path color='%s' stroke='currentColor' stroke-linejoin='round' %s d='",
            series->colour, attributes[series->style]);
}

static void trace_dots(const struct plot_series *series, FILE *out)
{
    for (int x = 0; x < DOT_COLUMNS; x++)
        for (int y = 0; y < DOT_ROWS; y++)
            if (series->dots[x][y])
                fprintf(out, "M%d %dh.1", LEFT + x * DOT_GRID, TOP + y * DOT_GRID);
}

static void trace_line(const struct plot_series *series, FILE *out)
{
    for (int x = 0; x <= WIDTH; x++) {
        const struct column *column = &series->columns[x];
        if (!column->used)
            continue;
        fprintf(out, "%c%d %.1f", column->starts_line ? 'M' : 'L', LEFT + x, column->first);
        if (column->top < column->bottom || column->starts_line)
            fprintf(out, "V%.1fV%.1fV%.1f", column->top, column->bottom, column->last);
    }
}

static void trace_area(const struct plot_series *series, FILE *out)
{
    bool open = false;
    for (int x = 0; x <= WIDTH; x++) {
        const struct column *column = &series->columns[x];
        if (!column->used)
            continue;
        if (open && column->starts_line)
            fprintf(out, "V%dZ", BOTTOM);
        if (column->starts_line)
            fprintf(out, "M%d %d", LEFT + x, BOTTOM);
        fprintf(out, "L%d %.1f", LEFT + x, column->top);
        open = true;
    }
    fprintf(out, "V%dZ", BOTTOM);
}

/* Returns where the next entry goes. */
static long write_legend_entry(const struct plot_series *series, long x, FILE *out)
{
    open_path(series, out);
    if (series->style == PLOT_DOTS)
        fprintf(out, "M%ld %dh.1'/>", x + 12, LEGEND_Y - 4);
    else if (series->style == PLOT_AREA)
        fprintf(out, "M%ld %dh18v10h-18z'/>", x, LEGEND_Y - 9);
    else
        fprintf(out, "M%ld %dh18'/>", x, LEGEND_Y - 4);
    fprintf(out, "<text x='%ld' y='%d'", x + 24, LEGEND_Y);
    write_text(out, "text", series->label, LONGEST_LEGEND);
    return x + 52 + LETTER_WIDTH * (long)MIN(strlen(series->label), LONGEST_LEGEND);
}

void plot_write_svg(const struct plot *plot, const char *title, const char *subtitle, FILE *out)
{
    fprintf(out,
            "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' viewBox='0 0 %d %d' "
            "role='img' font-family='sans-serif' font-size='12' fill='#222'>\n<title",
            PAGE_WIDTH, PAGE_HEIGHT, PAGE_WIDTH, PAGE_HEIGHT);
    write_text(out, "title", title, LONGEST_TITLE);
    fputs("<rect width='100%' height='100%' fill='white'/>\n", out);
    fprintf(out, "<text x='%d' y='28' font-size='16' font-weight='bold'", LEFT);
    write_text(out, "text", title, LONGEST_TITLE);
    fprintf(out, "<text x='%d' y='49'", LEFT);
    write_text(out, "text", subtitle, LONGEST_SUBTITLE);
    write_axes(plot, out);

    long legend_x = LEFT;
    for (guint i = 0; i < plot->series->len; i++) {
        const struct plot_series *series = plot->series->pdata[i];
        if (!series->has_points)
            continue;
        open_path(series, out);
        if (series->style == PLOT_DOTS)
            trace_dots(series, out);
        else if (series->style == PLOT_AREA)
            trace_area(series, out);
        else
            trace_line(series, out);
        fputs("'/>\n", out);
        legend_x = write_legend_entry(series, legend_x, out);
    }
    fputs("</svg>\n", out);
}
