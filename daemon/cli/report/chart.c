#include "cli/report/chart.h"

#include "cli/operator/fields.h"
#include "cli/plot/axis.h"

#include <glib.h>

/* In the SVG's own units. */
constexpr int LEFT = 50;
constexpr int TOP = 8;
constexpr int WIDTH = 440;
constexpr int HEIGHT = 130;
constexpr int BOTTOM = TOP + HEIGHT;
constexpr int LABELS_HEIGHT = 20;
constexpr int LABEL_HALF_WIDTH = 34;

#define MOST_GRID_LINES 4

struct frame {
    struct axis time;
    double step_s;
    double top_mib;
};

static const json_t *points_of(const json_t *subject, const struct chart_line *line)
{
    return json_object_get(json_object_get(subject, "chart"), line->key);
}

/* -1 without points. */
static double highest_mib(const json_t *points)
{
    double highest = -1;
    for (size_t i = 0; i < json_array_size(points); i++)
        if (json_is_number(json_array_get(points, i)))
            highest = fmax(highest, json_number_value(json_array_get(points, i)));
    return highest;
}

static double x_of(const struct frame *frame, double wall_s)
{
    return LEFT + WIDTH * axis_position(&frame->time, wall_s);
}

static double y_of(const struct frame *frame, double mib)
{
    return BOTTOM - HEIGHT * mib / frame->top_mib;
}

static void write_grid(const struct frame *frame, FILE *out)
{
    double step_mib = exp2(ceil(log2(frame->top_mib / MOST_GRID_LINES)));
    for (int i = 0; i * step_mib <= frame->top_mib; i++) {
        double y = y_of(frame, i * step_mib);
        fprintf(out, "<path class=grid d=\"M%d %.0fh%d\"/><text class=y x=%d y=%.0f>%s</text>",
                LEFT, y, WIDTH, LEFT - 5, y + 4,
                i ? size_text((int64_t)(i * step_mib) * MIB).text : "0");
    }
    struct tick ticks[MOST_TICKS];
    size_t count = axis_ticks(&frame->time, ticks);
    double free_x = LEFT - LABEL_HALF_WIDTH;
    for (size_t i = 0; i < count; i++) {
        double x = x_of(frame, ticks[i].value);
        if (x - LABEL_HALF_WIDTH < free_x || x + LABEL_HALF_WIDTH > LEFT + WIDTH + TOP)
            continue;
        fprintf(out, "<path class=grid d=\"M%.0f %dv%d\"/><text class=x x=%.0f y=%d>%s</text>", x,
                TOP, HEIGHT + 3, x, BOTTOM + 15, ticks[i].label);
        free_x = x + LABEL_HALF_WIDTH;
    }
}

/* Each point holds for its whole step, and the line breaks where nothing was recorded. */
static void write_line(const struct frame *frame, const char *class, const json_t *points,
                       FILE *out)
{
    fprintf(out, "<path class=%s d=\"", class);
    for (size_t i = 0; i < json_array_size(points); i++) {
        const json_t *point = json_array_get(points, i);
        if (!json_is_number(point))
            continue;
        double start_s = frame->time.low + (double)i * frame->step_s;
        if (i == 0 || !json_is_number(json_array_get(points, i - 1)))
            fprintf(out, "M%.0f ", x_of(frame, start_s));
        else
            fputc('V', out);
        fprintf(out, "%.0fH%.0f", y_of(frame, json_number_value(point)),
                x_of(frame, start_s + frame->step_s));
    }
    fputs("\"/>", out);
}

void write_chart(const struct chart *chart, const json_t *report, const json_t *subject, FILE *out)
{
    struct frame frame = {.step_s = fmax(number_of(report, "step_s"), 1),
                          .top_mib = fmax(chart->recommended_mib, 64)};
    size_t count = json_array_size(points_of(subject, chart->lines));
    double from_s = number_of(report, "from_s");
    frame.time = (struct axis){
        .kind = AXIS_TIME, .low = from_s, .high = from_s + (double)MAX(count, 1) * frame.step_s};
    for (size_t i = 0; i < chart->line_count; i++)
        frame.top_mib = fmax(frame.top_mib, highest_mib(points_of(subject, &chart->lines[i])));
    frame.top_mib *= 1.05;

    fprintf(out, "<svg viewBox=\"0 0 %d %d\" role=img aria-label=\"%s\">", LEFT + WIDTH + TOP,
            BOTTOM + LABELS_HEIGHT, chart->title);
    write_grid(&frame, out);
    for (size_t i = 0; i < chart->line_count; i++)
        write_line(&frame, chart->lines[i].key, points_of(subject, &chart->lines[i]), out);
    if (chart->recommended_mib > 0)
        fprintf(out, "<path class=recommended d=\"M%d %.0fh%d\"/>", LEFT,
                y_of(&frame, chart->recommended_mib), WIDTH);
    fputs("</svg>\n", out);
}

void write_legend(const struct chart *chart, const json_t *subject, FILE *out)
{
    fputs("<p class=legend>", out);
    for (size_t i = 0; i < chart->line_count; i++)
        if (highest_mib(points_of(subject, &chart->lines[i])) >= 0)
            fprintf(out, "<span><i class=%s></i>%s</span> ", chart->lines[i].key,
                    chart->lines[i].label);
    if (chart->recommended_mib > 0)
        fputs("<span><i class=recommended></i>recommended</span>", out);
    fputs("</p>\n", out);
}
