/* One feature: the data and the fitted curve. Several: fitted against observed values. A
 * classifier: its classes over the first two features, or over the only one and a probability. */
#include "cli/fit/table_report.h"

#include "cli/plot/plot.h"

#include <math.h>

#define CURVE_STEPS 440
#define MARGIN_SHARE 0.04
#define BLACK "#000000"

/* Everything is drawn twice: without a plot to find the axes' ranges, then onto the plot. */
struct canvas {
    struct axis x;
    struct axis y;
    struct plot *plot;
    struct plot_series *series;
};

static void begin(struct canvas *canvas, const char *label, enum plot_style style,
                  const char *colour)
{
    if (canvas->plot)
        canvas->series = plot_add_series(canvas->plot, label, style, colour);
}

static void put(struct canvas *canvas, double x, double y)
{
    if (canvas->plot) {
        plot_add_point(canvas->series, x, y);
    } else if (isfinite(x) && isfinite(y)) {
        axis_include(&canvas->x, x);
        axis_include(&canvas->y, y);
    }
}

static double feature(const struct study *study, size_t row, size_t index)
{
    return study_at(study->x, row * study->width + index);
}

static double curve_at(const struct study *study, double x)
{
    double sum = 0;
    for (size_t power = json_array_size(json_object_get(study->answer, "coef")); power > 0; power--)
        sum = (sum + answer_number(study, "coef", power - 1)) * x;
    return sum + json_number_value(json_object_get(study->answer, "intercept"));
}

static void draw_rows(struct canvas *canvas, const struct study *study, bool outliers, double shift)
{
    begin(canvas, outliers ? "outlier" : "data", PLOT_DOTS, outliers ? PLOT_ORANGE : PLOT_SKY);
    for (size_t row = 0; row < study->y->len; row++)
        if (answer_is_outlier(study, row) == outliers)
            put(canvas,
                study->width == 1 ? feature(study, row, 0) + shift : answer_fitted(study, row),
                study_at(study->y, row));
}

static void draw_curve(struct canvas *canvas, const struct study *study)
{
    const GPtrArray *features = study->roles->features;
    const struct column *column = features->len ? features->pdata[0] : nullptr;
    bool dated = column && column->kind == COLUMN_DATES && timestamp_is_date(column->origin_s);
    double shift = dated ? column->origin_s : 0;
    canvas->x.title = dated ? "time (UTC)" : study_feature_name(study, 0);
    canvas->x.kind = dated ? AXIS_TIME : AXIS_NUMBER;
    canvas->y.title = study->roles->target->name;
    draw_rows(canvas, study, false, shift);
    draw_rows(canvas, study, true, shift);

    struct axis span = AXIS_EMPTY;
    for (size_t row = 0; row < study->y->len; row++)
        axis_include(&span, feature(study, row, 0));
    for (size_t query = 0; query < study->queries->len; query++)
        axis_include(&span, study_at(study->queries, query));
    begin(canvas, "fit", PLOT_LINE, PLOT_BLUE);
    for (int step = 0; step <= CURVE_STEPS; step++) {
        double x = span.low + (span.high - span.low) * step / CURVE_STEPS;
        put(canvas, x + shift, curve_at(study, x));
    }
    const json_t *point = json_object_get(study->params, "repulsion_point");
    begin(canvas, "barrier", PLOT_DASHED, PLOT_GREEN);
    if (point) {
        put(canvas, span.low + shift, json_number_value(point));
        put(canvas, span.high + shift, json_number_value(point));
    }
    begin(canvas, "prediction", PLOT_DOTS, PLOT_RED);
    for (size_t query = 0; query < study->queries->len; query++)
        put(canvas, study_at(study->queries, query) + shift,
            answer_number(study, "query_prediction", query));
}

static void draw_against_fitted(struct canvas *canvas, const struct study *study)
{
    canvas->x.title = "fitted value";
    canvas->y.title = study->roles->target->name;
    draw_rows(canvas, study, false, 0);
    draw_rows(canvas, study, true, 0);
    struct axis span = AXIS_EMPTY;
    for (size_t row = 0; row < study->y->len; row++)
        axis_include(&span, answer_fitted(study, row));
    begin(canvas, "perfect fit", PLOT_DASHED, PLOT_BLUE);
    put(canvas, span.low, span.low);
    put(canvas, span.high, span.high);
}

static void put_classified(struct canvas *canvas, const struct study *study, size_t judged)
{
    size_t row = judged * study->judged_stride;
    size_t query = study_query_count(study) + judged;
    put(canvas, feature(study, row, 0),
        study->width > 1 ? feature(study, row, 1)
                         : answer_probability(study, query, study->classes->len - 1));
}

static void draw_classes(struct canvas *canvas, const struct study *study)
{
    static const char *const colours[] = {PLOT_BLUE, PLOT_ORANGE, PLOT_GREEN, PLOT_PINK, PLOT_GREY};
    size_t last = G_N_ELEMENTS(colours) - 1;
    canvas->x.title = study_feature_name(study, 0);
    canvas->y.title =
        study->width > 1 ? study_feature_name(study, 1) : "probability of the last class";
    for (size_t class = 0; class < MIN(study->classes->len, last + 1); class++) {
        bool lumped = class == last && study->classes->len > last + 1;
        begin(canvas, lumped ? "others" : study->classes->pdata[class], PLOT_DOTS, colours[class]);
        for (size_t judged = 0; judged < study->judged_count; judged++)
            if (MIN((size_t)study_at(study->y, judged * study->judged_stride), last) == class)
                put_classified(canvas, study, judged);
    }
    begin(canvas, "misclassified", PLOT_DOTS, BLACK);
    for (size_t judged = 0; judged < study->judged_count; judged++)
        if (answer_fitted(study, judged) != study_at(study->y, judged * study->judged_stride))
            put_classified(canvas, study, judged);
}

void fit_report_plot(const struct study *study, FILE *out)
{
    void (*draw)(struct canvas *, const struct study *) = study->classes      ? draw_classes
                                                          : study->width == 1 ? draw_curve
                                                                              : draw_against_fitted;
    struct canvas canvas = {.x = AXIS_EMPTY, .y = AXIS_EMPTY};
    draw(&canvas, study);
    axis_widen(&canvas.x, MARGIN_SHARE, MARGIN_SHARE);
    axis_widen(&canvas.y, MARGIN_SHARE, MARGIN_SHARE);
    canvas.plot = plot_new(canvas.x, canvas.y);
    draw(&canvas, study);

    g_autofree char *headline = fit_headline(study);
    g_autofree char *quality = fit_quality_text(study);
    plot_write_svg(canvas.plot, headline, quality, out);
    plot_free(canvas.plot);
}
