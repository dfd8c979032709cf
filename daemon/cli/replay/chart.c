#include "cli/replay/chart.h"

#include "cli/plot/plot.h"
#include "text/text.h"

#include <math.h>

#define SHORTEST_GAP_SHOWN 0.005 /* of the width: many narrower ones would only fray the lines */

enum line {
    LINE_USE,
    LINE_MAXIMUM,
    LINE_FLOOR,
    LINE_TARGET,
    LINE_COUNT,
};

struct chart {
    const struct trace *trace;
    struct plot *plot;
    struct plot_series *lines[LINE_COUNT];
    struct plot_series *shortfalls;
    bool by_time;
    double unit_s;
    double unit_bytes;
    double last_time_s;
    size_t row;
};

static struct axis choose_x_axis(struct chart *chart)
{
    static const struct {
        const char *title;
        double seconds;
    } units[] = {{"days", 86400}, {"hours", 3600}, {"minutes", 60}, {"seconds", 1}};
    const struct trace *trace = chart->trace;
    double span_s = trace->latest_s - trace->earliest_s;
    chart->by_time = trace->in_time_order && span_s > 0;
    chart->unit_s = 1;
    if (!chart->by_time)
        return (struct axis){"row", AXIS_NUMBER, 1, (double)trace->value_count};
    if (timestamp_is_date(trace->earliest_s))
        return (struct axis){"time (UTC)", AXIS_TIME, trace->earliest_s, trace->latest_s};

    size_t i = 0;
    while (i + 1 < G_N_ELEMENTS(units) && span_s < 3 * units[i].seconds)
        i++;
    chart->unit_s = units[i].seconds;
    return (struct axis){units[i].title, AXIS_NUMBER, trace->earliest_s / chart->unit_s,
                         trace->latest_s / chart->unit_s};
}

struct chart *chart_new(const struct trace *trace)
{
    struct chart *chart = g_new0(struct chart, 1);
    chart->trace = trace;
    chart->last_time_s = NAN;
    bool large = trace->highest_bytes >= 2.0 * GIB;
    chart->unit_bytes = large ? GIB : MIB;
    struct axis x = choose_x_axis(chart);
    struct axis y = {large ? "GiB" : "MiB", AXIS_NUMBER, 0,
                     trace->highest_bytes / chart->unit_bytes};
    axis_widen(&x, 0, 0);
    axis_widen(&y, 0, 0.03);

    chart->plot = plot_new(x, y);
    chart->lines[LINE_USE] = plot_add_series(chart->plot, "use", PLOT_AREA, PLOT_SKY);
    chart->lines[LINE_MAXIMUM] = plot_add_series(chart->plot, "maximum", PLOT_DASHED, PLOT_GREY);
    chart->lines[LINE_FLOOR] = plot_add_series(chart->plot, "floor", PLOT_DASHED, PLOT_GREEN);
    chart->lines[LINE_TARGET] = plot_add_series(chart->plot, "target", PLOT_LINE, PLOT_BLUE);
    chart->shortfalls = plot_add_series(chart->plot, "shortfall", PLOT_DOTS, PLOT_RED);
    return chart;
}

void chart_free(struct chart *chart)
{
    plot_free(chart->plot);
    g_free(chart);
}

void chart_add(struct chart *chart, const struct step *step, int64_t size_bytes, bool ran_short)
{
    const struct trace *trace = chart->trace;
    double x = chart->by_time ? step->time_s / chart->unit_s : (double)++chart->row;
    double step_s = step->time_s - chart->last_time_s;
    bool after_gap = chart->by_time && trace_is_gap(trace, step_s) &&
                     step_s > SHORTEST_GAP_SHOWN * (trace->latest_s - trace->earliest_s);
    chart->last_time_s = step->time_s;

    const int64_t values_bytes[LINE_COUNT] = {step->used_bytes, step->maximum_bytes,
                                              step->policy.floor_bytes, size_bytes};
    for (size_t line = 0; line < LINE_COUNT; line++) {
        if (after_gap)
            plot_break_line(chart->lines[line]);
        plot_add_point(chart->lines[line], x, (double)values_bytes[line] / chart->unit_bytes);
    }
    if (ran_short)
        plot_add_point(chart->shortfalls, x, (double)step->used_bytes / chart->unit_bytes);
}

void chart_write(const struct chart *chart, const char *name, const struct score *score, FILE *out)
{
    g_autofree char *summary =
        g_strdup_printf("saved: %s on average (%.1f%%); shortfalls: %zu; resizes: %zu; rows: %zu",
                        size_text((int64_t)score->saved_bytes).text,
                        100 * score_share_of_maximum(score, score->saved_bytes), score->shortfalls,
                        score->resizes, score->rows);
    plot_write_svg(chart->plot, name, summary, out);
}
