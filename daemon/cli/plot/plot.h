/* A chart as SVG. Points are reduced to pixels as they come, so any number take the same memory. */
#pragma once

#include "cli/plot/axis.h"

#include <stdio.h>

enum plot_style {
    PLOT_LINE, /* Lines and areas take their points from left to right. */
    PLOT_DASHED,
    PLOT_AREA,
    PLOT_DOTS,
};

/* Okabe and Ito's colours, which colour-blind readers can tell apart. */
#define PLOT_BLUE "#0072b2"
#define PLOT_SKY "#56b4e9"
#define PLOT_RED "#d55e00"
#define PLOT_GREEN "#009e73"
#define PLOT_ORANGE "#e69f00"
#define PLOT_PINK "#cc79a7"
#define PLOT_GREY "#666666"

struct plot;
struct plot_series;

/* Titles and labels are untrusted text. The axes' titles must outlive the plot. */
struct plot *plot_new(struct axis x, struct axis y);
void plot_free(struct plot *plot);

/* Later series lie on top. One without points is left out of the legend. */
struct plot_series *plot_add_series(struct plot *plot, const char *label, enum plot_style style,
                                    const char *colour);
void plot_add_point(struct plot_series *series, double x, double y);

/* Leaves the next point unjoined to the last. */
void plot_break_line(struct plot_series *series);

void plot_write_svg(const struct plot *plot, const char *title, const char *subtitle, FILE *out);
